"""Texts, as windows of a pretrained encoder's tokens."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from ...nn.backbones.text import TokenRows, token_windows
from ..samples import Samples


@dataclass(frozen=True)
class TextInputs:
    """Texts. One that is longer than the encoder's limit is read in several windows.

    Args:
        column: The heading of the texts in a table.
        tokenizer: The whole tokenizer, as JSON.
        tokens: The most tokens in a window.
        id: The heading of the ids in the training data.
        prompt: What is put before each window.
    """

    column: str
    tokenizer: str = field(repr=False)
    tokens: int
    id: str | None = None
    prompt: str = ""
    holds: ClassVar = "texts"

    @property
    def columns(self) -> list[str]:
        return [self.column]

    def encode(self, samples: Samples) -> Samples:
        windows = token_windows(samples.values, self.tokenizer, self.tokens, self.prompt)
        owners = np.repeat(np.arange(len(samples)), list(map(len, windows)))
        inputs = TokenRows([window for own in windows for window in own])
        return replace(samples, kind=self, inputs=inputs, owners=owners)

    def exported(self, scorer: nn.Module, *, multi_label: bool) -> tuple[nn.Module, Tensor, int]:
        return scorer, self.encode(Samples([""], ["A first text."])).inputs.padded([0]), 2

    def metadata(self) -> dict[str, Any]:
        return {"tokenizer": self.tokenizer, "tokens": self.tokens, "prompt": self.prompt}

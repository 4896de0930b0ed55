"""Texts, for a pretrained encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..._extras import require
from ...io import Table, read_table, read_text
from ...io.files import content_suffix, files_under
from ...nn.backbones.pretrained import PADDING, transformers
from ...samples import SampleLabels
from .items import Items
from .table import row_ids

MAX_TOKENS = 256


@dataclass(frozen=True)
class TextInputs:
    """A table's column of texts, or ``.txt`` files. A long text is read in several windows."""

    column: str
    tokenizer: str = field(repr=False)
    """The whole tokenizer, as JSON."""
    tokens: int
    id: str | None = None

    @classmethod
    def learn(cls, column: str, encoder: str, labels: SampleLabels) -> Self:
        tokenizer = transformers().AutoTokenizer.from_pretrained(encoder, trust_remote_code=False)
        tokens = min(MAX_TOKENS, tokenizer.model_max_length)
        return cls(column, tokenizer.backend_tokenizer.to_str(), tokens, labels.id_heading)

    def labelled(self, data: Path, labels: SampleLabels) -> Items:
        keys, table, *_ = labels.feature_table(data)
        rows = labels.features(np.arange(len(keys)), ids=keys)
        return self.of_texts(labels.ids, table.column(self.column)[rows].tolist())

    def unlabelled(self, paths: Sequence[Path]) -> Items:
        ids, texts = [], []
        for path in files_under(paths, [".txt"]):
            if content_suffix(path) == ".txt":
                ids.append(str(path))
                texts.append(read_text(path))
            else:
                table: Table = read_table(path, key=self.column)
                ids += row_ids(table, self.id, [self.column])
                texts += table.column(self.column).tolist()
        return self.of_texts(ids, texts)

    def of_texts(self, ids: list[str], texts: list[str]) -> Items:
        encodings = self._tokenizer.encode_batch(texts)
        windows = [[whole, *whole.overflowing] for whole in encodings]
        owners = np.repeat(np.arange(len(texts)), list(map(len, windows)))
        tokens = [torch.tensor(window.ids) for own in windows for window in own]
        padded = nn.utils.rnn.pad_sequence(tokens, batch_first=True, padding_value=PADDING)
        return Items(ids, padded, owners)

    def exported(self, scorer: nn.Module, *, multi_label: bool) -> tuple[nn.Module, Tensor, int]:
        return scorer, self.of_texts(["", ""], ["A first text.", "Another."]).inputs, 2

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = require("tokenizers", "Text").Tokenizer.from_str(self.tokenizer)
        tokenizer.no_padding()
        tokenizer.enable_truncation(self.tokens)
        return tokenizer

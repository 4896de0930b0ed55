"""Rows of texts, categories, numbers and dates."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NoReturn

import numpy as np
from torch import nn

from ..._devices import Device
from ...train.columns import ColumnEncoder, Role
from ...train.encoding import encoded
from ..samples import Samples


@dataclass(frozen=True, eq=False)
class ColumnInputs:
    """A table with any mix of columns. The samples' values are a data frame.

    Args:
        roles: For each heading, ``"text"``, ``"category"``, ``"number"`` or ``"date"``.
        id: The heading of the ids in the training data.
        spellings: How each column of dates or numbers was written in the training data.
        encoder: Turns rows into features. Training fits it.
        device: Where its pretrained encoder runs. It is not saved.
    """

    roles: dict[str, Role]
    id: str | None = None
    spellings: dict[str, str] = field(default_factory=dict)
    encoder: ColumnEncoder | None = field(default=None, repr=False)
    device: Device = field(default=None, repr=False)
    holds: ClassVar = "columns"

    @property
    def columns(self) -> list[str]:
        return list(self.roles)

    def encode(self, samples: Samples) -> Samples:
        frame = samples.values
        inputs = frame if self.encoder is None else encoded(self.encoder, frame, self.device)
        return replace(samples, kind=self, inputs=inputs, owners=np.arange(len(samples)))

    def exported(self, scorer: nn.Module, *, multi_label: bool) -> NoReturn:
        raise ValueError(
            "An export takes one tensor, and so cannot hold this model's reading of words, "
            "categories and dates. Serve the model file with torch_onto.load. Only a table of "
            "numbers, or one column of texts under an encoder, can be exported."
        )

    def metadata(self) -> dict[str, Any]:
        return {"roles": self.roles}

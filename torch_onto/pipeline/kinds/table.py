"""Rows of numbers."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ...nn.backbones.tabular import input_dtype
from ..samples import Samples


@dataclass(frozen=True)
class TableInputs:
    """Numeric features. A table's columns are found by heading, so their order does not matter.

    Args:
        width: The number of features.
        columns: Their headings, unless the model was trained on an array.
        id: The heading of the ids in the training data.
    """

    width: int
    columns: list[str] | None = None
    id: str | None = None
    holds: ClassVar = "numbers"

    def encode(self, samples: Samples) -> Samples:
        return replace(samples, kind=self, inputs=samples.values, owners=np.arange(len(samples)))

    def exported(self, scorer: nn.Module, *, multi_label: bool) -> tuple[nn.Module, Tensor, int]:
        return scorer, torch.zeros(2, self.width, dtype=input_dtype(scorer)), 1

    def metadata(self) -> dict[str, Any]:
        return {"columns": self.columns} if self.columns else {}

"""Samples as a model takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from torch import Tensor, nn

from ...samples import SampleLabels


@dataclass(frozen=True)
class Items:
    """One input for each sample, or several for a long recording."""

    ids: list[str]
    inputs: Any
    """A matrix, or anything that gives a tensor for each index."""
    owners: np.ndarray
    """The sample of each input, in rising order."""
    times: np.ndarray | None = None
    """``[inputs, 2]``: the start and end of each window, in seconds."""

    @classmethod
    def one_each(cls, ids: list[str], inputs: Any) -> "Items":
        return cls(ids, inputs, np.arange(len(ids)))

    def rows_of(self, samples: Any) -> np.ndarray:
        return np.flatnonzero(np.isin(self.owners, samples))


class Inputs(Protocol):
    """A kind of input. It is a dataclass of settings, which are saved with the model."""

    def labelled(self, data: Path, labels: SampleLabels) -> Items:
        """The inputs of these samples, in their order."""

    def unlabelled(self, paths: Sequence[Path]) -> Items:
        """Every input in these files or folders."""

    def exported(self, scorer: nn.Module, *, multi_label: bool) -> tuple[nn.Module, Tensor, int]:
        """What to export, an example of its input, and how many leading sizes may vary."""

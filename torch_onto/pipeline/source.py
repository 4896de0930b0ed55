"""Where a user's samples and labels are, and how they become a model's inputs and targets."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..io.files import AUDIO_SUFFIXES, content_suffix
from ..io.grid import read_grid
from ..io.spelling import fold
from ..io.table import MAX_TITLE_LINES
from ..samples import SampleLabels, read_arff, read_labels
from ..taxonomy import Taxonomy
from .kinds import Inputs, Items, TableInputs
from .kinds.table import ARRAYS, numbered_ids, read_array


class Samples(NamedTuple):
    inputs: Inputs
    items: Items
    targets: sp.csr_array
    """A row for each sample."""
    groups: np.ndarray
    """Each sample's named group, or else its recording."""


@dataclass(frozen=True)
class Source:
    """``data`` is a folder of audio, a table, an array or an ARFF file.

    Without ``labels``, they are in ``data`` itself. The other fields are as for ``read_labels``.
    """

    data: Path
    labels: Path | None = None
    id: str | None = None
    label: tuple[str, ...] = ()
    group: str | None = None
    ignore: tuple[str, ...] = ()
    votes: Any = "majority"
    partial: bool = False
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.group and content_suffix(self.labels or self.data) in (*ARRAYS, ".arff"):
            raise ValueError(f"group= needs a table of labels, not {self.labels or self.data}.")
        if self.labels and content_suffix(self.data) == ".arff":
            raise ValueError(f"{self.data} holds its own labels. Leave labels= out.")

    def learn(
        self,
        taxonomy: Taxonomy,
        *,
        text: str | None = None,
        encoder: str | None = None,
        seconds: float | None = None,
    ) -> Samples:
        """Read training data, and settle how a model will read the like of it."""
        if content_suffix(self.data) == ".arff":
            return self._arff(taxonomy, None)
        labels = self._labels(taxonomy, text)
        inputs: Inputs
        if self.data.is_dir():
            from .kinds import AudioInputs

            inputs = AudioInputs.learn(self.data, labels, seconds, encoder)
        elif text is not None and encoder is not None:
            from .kinds import TextInputs

            inputs = TextInputs.learn(text, encoder, labels)
        elif encoder is not None:
            raise ValueError(f"{self.data} is a table. Name its column of texts with text=.")
        else:
            inputs = TableInputs.learn(self.data, labels)
        return self._samples(inputs, labels)

    def read(self, taxonomy: Taxonomy, inputs: Inputs) -> Samples:
        """Read data for a trained model."""
        if content_suffix(self.data) == ".arff":
            return self._arff(taxonomy, inputs)
        if self.data.exists() and self.data.is_dir() != hasattr(inputs, "seconds"):
            wanted = "a file, not a folder" if self.data.is_dir() else "a folder of audio"
            raise ValueError(f"{self.data} is not what this model learned from. Give {wanted}.")
        return self._samples(inputs, self._labels(taxonomy, getattr(inputs, "column", None)))

    def _samples(self, inputs: Inputs, labels: SampleLabels) -> Samples:
        if not (labels.targets.data == 1).any():
            raise ValueError(f"{self.labels or self.data} gives no sample a label.")
        groups = np.array(labels.ids) if labels.groups is None else labels.groups
        return Samples(inputs, inputs.labelled(self.data, labels), labels.targets, groups)

    def _arff(self, taxonomy: Taxonomy, inputs: Any) -> Samples:
        x, y, _, columns = read_arff(self.data, taxonomy)
        own = TableInputs(len(columns), columns)
        if inputs not in (None, own):
            raise ValueError(f"{self.data} has other attributes than the model learned from.")
        items = Items.one_each(numbered_ids(self.data, len(x)), x)
        return Samples(own, items, taxonomy.complete(y), np.arange(len(x)))

    def _labels(self, taxonomy: Taxonomy, text: str | None) -> SampleLabels:
        path = self.labels or self.data
        if not self.data.exists():
            raise FileNotFoundError(f"{self.data} does not exist.")
        if content_suffix(path) in ARRAYS:
            if self.labels is None:
                raise ValueError(f"{path} is an array, which holds no labels. Give labels=.")
            targets = taxonomy.complete(read_array(path), partial=self.partial)
            return SampleLabels(taxonomy, list(map(str, range(targets.shape[0]))), targets)
        in_data = self._ignored_features()
        ignored = [heading for heading in self.ignore if heading not in in_data]
        labels = read_labels(
            path,
            taxonomy,
            id=self.id,
            label=self.label,
            group=self.group,
            ignore=[*ignored, *([text] if text and self.labels is None else [])],
            votes=self.votes,
            partial=self.partial,
            sheet=self.sheet,
            suffixes=AUDIO_SUFFIXES,
        )
        return replace(labels, label_headings=(*labels.label_headings, *in_data))

    def _ignored_features(self) -> list[str]:
        """Those of the ignored columns that are in a table of features apart from the labels."""
        if (
            not (self.ignore and self.labels)
            or self.data.is_dir()
            or content_suffix(self.data) in ARRAYS
        ):
            return []
        cells = {fold(cell) for row in read_grid(self.data).rows[:MAX_TITLE_LINES] for cell in row}
        return [heading for heading in self.ignore if fold(heading) in cells]

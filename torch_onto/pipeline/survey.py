"""What a model makes of the samples that nobody has labelled, and which to label next."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..samples.lookup import Lookup
from ..train.few_labels.unlabelled import worth_labelling
from .predictor import Predictor
from .samples import Samples

MOST_TO_LABEL = 100
_SAMPLES_AT_ONCE = 4096


@dataclass(frozen=True)
class Survey:
    """``predictor`` takes the ``inputs`` of ``samples.unlabelled``, which start with vectors."""

    predictor: Predictor
    samples: Samples
    device: Any = None

    @property
    def summary(self) -> dict[str, Any]:
        labelled, unlabelled = len(self.samples), len(self.samples.unlabelled)
        return {"labelled samples": labelled, "unlabelled samples": unlabelled}

    @property
    def ids(self) -> list[str]:
        return self.samples.unlabelled.ids

    @property
    def answers(self) -> list[list[str]]:
        return self._decided[0]

    @cached_property
    def next_to_label(self) -> list[int]:
        """Unlabelled samples that are each typical of many doubtful ones, the most useful first."""
        rest, channels = self.samples.unlabelled, len(self.predictor.head.scorer.center)
        first_windows = np.unique(rest.owners, return_index=True)[1]
        vectors = rest.inputs[first_windows][:, :channels].toarray()
        return worth_labelling(vectors, 1 - self._decided[1], MOST_TO_LABEL).tolist()

    def label_rows(self) -> list[list[str]]:
        """For each label, how many samples it attracted, and the surest of them."""
        taxonomy, confidences = self.predictor.taxonomy, self._decided[1]
        chosen = taxonomy.encode_sparse(self.answers)
        counts, surest = chosen.sum(axis=0), chosen.multiply(confidences[:, None]).argmax(axis=0)
        texts = self.samples.unlabelled.values
        rows = zip(taxonomy.labels, taxonomy.names, counts, surest, strict=True)
        return [
            ["label", "name", "samples attracted", "the surest of them"],
            *([label, name, str(n), texts[best] if n else ""] for label, name, n, best in rows),
        ]

    def rows_to_label(self, group: str | None) -> list[list[str]]:
        """All samples as a table to train on, with those to label first and "?" for no answer."""
        samples, rest, taxonomy = self.samples, self.samples.unlabelled, self.predictor.taxonomy
        lookup, given = Lookup(taxonomy), taxonomy.implied.lowest(samples.targets == 1).tolil().rows
        labels = np.array(taxonomy.labels, dtype=object)
        cells = [samples.form.cell(lookup, labels[own].tolist()) or "none" for own in given]
        columns = {
            samples.kind.id: [*rest.ids, *samples.ids],
            group: [*rest.groups, *samples.groups],
            samples.kind.column: [*rest.values, *samples.values],
            "label": ["?"] * len(rest) + cells,
        }
        named = {heading: own for heading, own in columns.items() if heading is not None}
        order = dict.fromkeys([*self.next_to_label, *range(len(rest) + len(samples))])
        return [list(named), *([str(own[row]) for own in named.values()] for row in order)]

    @cached_property
    def _decided(self) -> tuple[list[list[str]], np.ndarray]:
        """Each sample's answer, and the probability of its likeliest leaf."""
        rest, answers, confidences = self.samples.unlabelled, [], []
        for part in np.array_split(np.arange(len(rest)), -(-len(rest) // _SAMPLES_AT_ONCE)):
            scores = self.predictor.scores(rest, part, device=self.device)
            answers += self.predictor.decode(scores)
            confidences.append(scores[:, self.predictor.taxonomy.leaves].max(1))
        return answers, np.concatenate(confidences)

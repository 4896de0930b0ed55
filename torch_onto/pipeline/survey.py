"""What a model makes of the samples that nobody has labelled, and which to label next."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..nn import NameScorer
from ..samples.lookup import Lookup
from ..train.few_labels.unlabelled import worth_labelling
from .nearness import comparable, start_of_text
from .predictor import Predictor
from .samples import Samples

MOST_TO_LABEL = 100
_PROJECTED = 128


@dataclass(frozen=True)
class Survey:
    """``predictor`` takes the ``inputs`` of ``samples.unlabelled``."""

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
        rest, scorer = self.samples.unlabelled, self.predictor.head.scorer
        inputs = rest.inputs[np.unique(rest.owners, return_index=True)[1]]
        if isinstance(scorer, NameScorer):
            vectors = inputs[:, : len(scorer.center)].toarray()
        else:  # Words alone are too wide to cluster, and a random projection keeps their distances.
            shape = inputs.shape[1], _PROJECTED
            projection = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
            vectors = comparable(scorer, inputs) @ projection
        return worth_labelling(vectors, 1 - self._decided[1], MOST_TO_LABEL).tolist()

    def label_rows(self) -> list[list[str]]:
        """For each label, how many samples it attracted, and the surest of them."""
        taxonomy, confidences = self.predictor.taxonomy, self._decided[1]
        chosen = taxonomy.encode_sparse(self.answers)
        counts, surest = chosen.sum(axis=0), chosen.multiply(confidences[:, None]).argmax(axis=0)
        texts = [start_of_text(self.samples.unlabelled, row) for row in surest]
        rows = zip(taxonomy.labels, taxonomy.names, counts, texts, strict=True)
        return [
            ["label", "name", "samples attracted", "the surest of them"],
            *([label, name, str(n), text if n else ""] for label, name, n, text in rows),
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
            **_input_columns(rest, samples),
            "label": ["?"] * len(rest) + cells,
        }
        named = {heading: own for heading, own in columns.items() if heading is not None}
        order = dict.fromkeys([*self.next_to_label, *range(len(rest) + len(samples))])
        return [list(named), *([str(own[row]) for own in named.values()] for row in order)]

    @cached_property
    def _decided(self) -> tuple[list[list[str]], np.ndarray]:
        """Each sample's answer, and the probability of its likeliest leaf."""
        rest, answers, confidences = self.samples.unlabelled, [], []
        for scores, _ in self.predictor.scored(rest, None, self.device):
            answers += self.predictor.decode(scores)
            confidences.append(scores[:, self.predictor.taxonomy.leaves].max(1))
        return answers, np.concatenate(confidences)


def _input_columns(first: Samples, second: Samples) -> dict[str, list[Any]]:
    if not isinstance(first.values, pd.DataFrame):
        return {second.kind.column: [*first.values, *second.values]}
    frame = pd.concat([first.values, second.values]).astype(object)
    return frame.where(frame.notna(), "").to_dict("list")

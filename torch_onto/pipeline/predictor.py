"""A trained model with all that it needs to answer."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from .._arrays import pool_rows, to_numpy
from .._devices import Device
from .._messages import option
from ..metrics import Thresholds
from ..nn import Classifier, EncoderWithTerms, TextEncoder
from ..samples import LabelForm
from ..storage import load
from ..taxonomy import Taxonomy
from ..train.batches import Batch
from ..train.columns import ColumnEncoder
from ..train.inference import over_batches
from ..train.split import group_numbers, membership
from . import kinds
from .calibration import LEAST_SAMPLES, Calibration, Candidates, Decided, Trial
from .nearness import Example, Examples, Index, cluster_centres, comparable, stacked, start_of_text
from .samples import Kind, Samples
from .unlabelled import read_inputs

_MOST_AT_ONCE, _CELLS_AT_ONCE = 1024, 2**23
_MOST_CLUSTERED, _NEAREST = 4000, 3


class Answer(NamedTuple):
    """What :meth:`Predictor.answers` gives for one sample."""

    id: str
    labels: list[Any]
    """Its most specific labels, in the form that the training data had."""
    taxonomy_labels: list[str]
    """The same, as the taxonomy has them."""
    confidence: list[float] | None
    """For each of them, the chance that it is right. ``None`` if the model is not calibrated."""
    nearest: list[Example] | None = None
    scores: np.ndarray | None = None
    times: np.ndarray | None = None
    """A window's start and end, in seconds."""


class Scored(NamedTuple):
    """Some samples' probabilities, and the vectors that the head took."""

    scores: np.ndarray
    vectors: Any


@dataclass(frozen=True, eq=False)
class Predictor:
    """What ``torch-onto train`` saves, and what :func:`load` then returns.

    Args:
        model: A classifier with an :class:`~torch_onto.nn.OntologyHead`.
        inputs: How samples become its input.
        thresholds: Where to cut the probabilities of a multi-label model. By default at 0.5.
        form: How to write the answers.
        calibration: What gives each answer its confidence. See :meth:`calibrated`.
        centres: Cluster centres of the training data, by which unfamiliar input is known.
        counts: ``[labels]``: each label's training samples. By default the head's own counts.
        examples: The training samples, for explanations. See :meth:`with_examples`.

    Example:
        >>> from torch_onto import OntologyClassifier
        >>> tax = Taxonomy.from_dict({"animal": ["dog", "cat"]})
        >>> fitted = OntologyClassifier(tax, members=1, shape="exact", pooling=0)
        >>> Predictor.of(fitted.fit([[0.0], [1.0]] * 8, ["dog", "cat"] * 8)).predict([[0.9]])
        [('0', ['cat'])]
    """

    model: Classifier
    inputs: Kind | None = None
    thresholds: Thresholds | None = None
    form: LabelForm = field(default_factory=LabelForm)
    calibration: Calibration | None = field(default=None, repr=False)
    centres: Any = field(default=None, repr=False)
    counts: np.ndarray | None = field(default=None, repr=False)
    examples: Examples | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name in ("thresholds", "calibration"):
            part = getattr(self, name)
            if part is not None and part.taxonomy.labels != self.taxonomy.labels:
                raise ValueError(f"{name}= is for other labels than the model's. Fit it anew.")

    @classmethod
    def of(cls, model: Any) -> "Predictor":
        """Get a predictor for any trained model.

        Args:
            model: A predictor, a fitted ``OntologyClassifier``, or the path of a saved one.

        Returns:
            The predictor itself, or one that shares the estimator's network.
        """
        if isinstance(model, str | os.PathLike):
            model = load(model)
        if isinstance(model, cls):
            return model
        if not hasattr(model, "model_"):
            raise ValueError(
                f"A {type(model).__name__} does not say how to read files. Save it as "
                "Predictor(model, inputs)."
            )
        if isinstance(encoder := getattr(model, "encoder_", None), ColumnEncoder):
            return cls(model.model_, kinds.ColumnInputs(encoder.roles, encoder=encoder))
        if encoder is not None:
            return cls._of_texts(model.model_, encoder)
        columns = list(getattr(model, "feature_names_in_", [])) or None
        return cls(model.model_, kinds.TableInputs(model.n_features_in_, columns))

    @classmethod
    def _of_texts(cls, model: Classifier, encoder: Any) -> "Predictor":
        text = encoder.encoder if isinstance(encoder, EncoderWithTerms) else encoder
        if not isinstance(text, TextEncoder):
            raise ValueError(
                f"The estimator's encoder is a {type(text).__name__}, which only the estimator can "
                "run. Fit it on that encoder's vectors instead."
            )
        whole = Classifier(nn.Sequential(encoder, model.backbone), model.head).eval()
        return cls(whole, kinds.TextInputs("text", text.tokenizer, text.tokens, prompt=text.prompt))

    @property
    def head(self) -> Any:
        """The model's ``OntologyHead``."""
        return self.model.head

    @property
    def taxonomy(self) -> Taxonomy:
        """The labels, in the order of the scores' columns."""
        return self.head.taxonomy

    def read(self, inputs: Any, *, device: Device = None) -> Samples:
        """Read and encode new samples.

        Args:
            inputs: As for :meth:`predict`.
            device: Where a table's texts are encoded. By default on a GPU if there is one.

        Returns:
            The samples, for :meth:`scores` or :meth:`window_scores`.
        """
        kind = self.checked_inputs(device)
        return kind.encode(read_inputs(inputs, kind, self.taxonomy))

    def checked_inputs(self, device: Device = None) -> Kind:
        """``inputs``, or an error if the predictor has none."""
        if self.inputs is None:
            raise ValueError("The model has no settings for reading files. Give it inputs.")
        if isinstance(self.inputs, kinds.ColumnInputs):
            return replace(self.inputs, device=device)
        return self.inputs

    def window_scores(
        self, items: Samples, rows: Any = None, *, device: Device = None
    ) -> np.ndarray:
        """Score each window of a recording or of a long text.

        Args:
            items: What :meth:`read` gave.
            rows: The indices of the windows to score. By default all.
            device: Where to compute. By default on a GPU if there is one.

        Returns:
            Probabilities ``[windows, labels]``.
        """
        return self._of_windows(items, rows, device, with_vectors=False).scores

    def scores(self, items: Samples, samples: Any = None, *, device: Device = None) -> np.ndarray:
        """Score each sample.

        A multi-label model takes each label's maximum over a sample's windows, and a single-label
        model takes the mean.

        Args:
            items: What :meth:`read` gave.
            samples: The indices of the samples to score. By default all.
            device: Where to compute. By default on a GPU if there is one.

        Returns:
            Probabilities ``[samples, labels]``, in rising order of the indices.
        """
        return self._of_samples(items, samples, device, with_vectors=False).scores

    def decode(self, scores: np.ndarray) -> list[list[str]]:
        """Turn probabilities into answers.

        Args:
            scores: Probabilities ``[samples, labels]``.

        Returns:
            Each sample's most specific labels that reach their thresholds, or for a single-label
            model its likeliest label.
        """
        thresholds = self.thresholds if self.head.multi_label else None
        return self.head.decide(scores, thresholds and thresholds.values)

    def predict(
        self, paths: Any, *, precision: float | None = None, device: Device = None
    ) -> list[tuple[str, list[Any]]]:
        """Label new samples.

        Args:
            paths: A file or a folder, or a list of them; or the samples themselves. Those may be a
                data frame, a dict for one sample, a list of such dicts, or a dict of columns. A
                model of numbers also takes a matrix. A model of recordings takes mono waveforms
                at ``inputs.features.sample_rate``. A model of texts takes a list of strings, so
                give it a list of files as ``Path`` objects. A model of images takes paths, bytes,
                PIL images and arrays.
            precision: The share of the answers that must be right, such as 0.95. A sample that the
                model is not sure enough about then gets a label further up, or none.
            device: Where to compute. By default on a GPU if there is one.

        Returns:
            Each sample's id and labels. A sample without an id is known by its line or position.
        """
        found = self.answers(paths, precision=precision, device=device)
        return [(answer.id, answer.labels) for answer in found]

    def answers(
        self,
        inputs: Any,
        *,
        precision: float | None = None,
        explain: bool = False,
        scores: bool = False,
        timeline: bool = False,
        device: Device = None,
    ) -> Iterator[Answer]:
        """Label new samples, a thousand at a time, and say how sure each answer is.

        Args:
            inputs: As for :meth:`predict`.
            precision: As for :meth:`predict`.
            explain: Add the three nearest training samples, which the model must hold.
            scores: Add every label's probability.
            timeline: Answer for each window of a recording, with its times.
            device: Where to compute. By default on a GPU if there is one.

        Returns:
            An answer for each sample, computed as it is asked for.
        """
        kind, cuts = self.checked_inputs(device), self._cuts_at(precision)
        if timeline and kind.holds != "recordings":
            raise ValueError(
                f"{option('timeline', True)} is for recordings, but this model does not take audio."
            )
        if explain and self.examples is None:
            raise ValueError(
                f"{option('explain', True)} shows training samples, but this model holds none. "
                f"Train it with {option('keep_examples', True)}."
            )
        samples = read_inputs(inputs, kind, self.taxonomy)

        def answers_for(part: slice) -> Iterator[Answer]:
            items = kind.encode(_part_of(samples, part))
            if timeline:
                ids = [items.ids[owner] for owner in items.owners]
                items = replace(items, ids=ids, owners=items.windows_of())
            scored = self._of_samples(items, None, device, explain or self.centres is not None)
            if self.calibration is None:
                decided = Decided(self.decode(scored.scores), None)
            else:
                decided = self.calibration.decide(self.candidates(scored), cuts)
            nothing = [None] * len(items)
            return map(
                Answer,
                items.ids,
                [self.form.items(self.taxonomy, labels) for labels in decided.labels],
                decided.labels,
                decided.confidences or nothing,
                self._nearest(scored.vectors) if explain else nothing,
                scored.scores if scores else nothing,
                items.times if timeline else nothing,  # type: ignore[arg-type]
            )

        return (answer for part in self._parts(len(samples)) for answer in answers_for(part))

    def calibrated(
        self,
        inputs: Any,
        y: Any,
        *,
        trained_on: Any = None,
        groups: Any = None,
        device: Device = None,
    ) -> Self:
        """Get a predictor whose answers have a confidence, and that takes ``precision``.

        Args:
            inputs: Samples that the model did not learn from, as for :meth:`predict`.
            y: Their labels, as a matrix or as each sample's labels.
            trained_on: The training samples. With them, input that is unlike them all is known
                as such. Only their cluster centres are kept.
            groups: ``[samples]``: samples that share a value, such as the clips of a recording,
                are not counted as independent evidence.
            device: Where to compute. By default on a GPU if there is one.

        Returns:
            A predictor that shares this one's network.
        """
        items, targets = self._labelled(inputs, y, device)
        if len(items) < LEAST_SAMPLES:
            raise ValueError(
                f"Calibration needs at least {LEAST_SAMPLES} samples, but got {len(items)}."
            )
        own = self
        if trained_on is not None:
            own = self.familiar_with(self.read(trained_on, device=device), None, device)
        items = replace(items, targets=targets, related=group_numbers(groups, len(items)))
        trial = own.trial(items, np.arange(len(items)), device)
        return replace(own, calibration=Calibration.fit(trial, own.taxonomy))

    def with_examples(self, inputs: Any, y: Any, *, device: Device = None) -> Self:
        """Get a predictor that holds some samples, and so can ``explain``.

        Whoever gets the saved model gets their ids, labels, vectors and the start of their texts.

        Args:
            inputs: The training samples, as for :meth:`predict`.
            y: Their labels, as a matrix or as each sample's labels.
            device: Where to compute. By default on a GPU if there is one.

        Returns:
            A predictor that shares this one's network.
        """
        items, targets = self._labelled(inputs, y, device)
        return replace(self, examples=self.examples_of(replace(items, targets=targets), device))

    def examples_of(self, items: Samples, device: Device) -> Examples:
        """Encoded and labelled samples, as a predictor holds them."""
        vectors = stacked([part.vectors for part in self.scored(items, None, device)])
        texts = [start_of_text(items, row) for row in range(len(items))]
        return Examples.of(
            vectors, self.taxonomy.implied.lowest(items.targets == 1), items.ids, texts
        )

    def familiar_with(self, items: Samples, samples: Any, device: Device) -> Self:
        """A predictor that knows the centres and the label counts of these training samples."""
        samples = np.random.default_rng(0).permutation(len(items) if samples is None else samples)
        parts = self.scored(items, np.sort(samples[:_MOST_CLUSTERED]), device)
        counts = None if items.targets is None else (items.targets[samples] == 1).sum(axis=0)
        centres = cluster_centres(stacked([part.vectors for part in parts]))
        return replace(self, centres=centres, counts=counts)

    def scored(self, items: Samples, samples: Any, device: Device) -> Iterator[Scored]:
        """Score encoded samples in parts, so that many labels need little memory."""
        samples = np.arange(len(items)) if samples is None else samples
        return (
            self._of_samples(items, samples[part], device) for part in self._parts(len(samples))
        )

    def trial(self, items: Samples, samples: np.ndarray, device: Device) -> Trial:
        """Try the model on some encoded and labelled samples."""
        parts = list(map(self.candidates, self.scored(items, samples, device)))
        return Trial(Candidates.joined(parts), items.targets[samples], items.related[samples])

    def candidates(self, scored: Scored) -> Candidates:
        """What calibration needs to know about some scored samples."""
        similarity = np.full(len(scored.scores), np.nan)
        if self.centres is not None:
            similarity = self._centre_index.nearest(scored.vectors)[1][:, 0]
        answers = self.decode(scored.scores)
        counts = to_numpy(self.head.pooling.counts if self.counts is None else self.counts)
        return Candidates.of(scored.scores, answers, self.taxonomy, counts, similarity)

    @cached_property
    def _centre_index(self) -> Index:
        return Index(self.centres)

    def _cuts_at(self, precision: float | None) -> np.ndarray | None:
        if precision is None:
            return None
        if self.calibration is None:
            raise ValueError(
                f"{option('precision', precision)} needs a calibrated model, and this one is not. "
                f"Train it with this release on enough labelled samples to hold {LEAST_SAMPLES} "
                "out, or call Predictor.calibrated."
            )
        return self.calibration.cuts_at(precision)

    def _labelled(self, inputs: Any, y: Any, device: Device) -> tuple[Samples, sp.csr_array]:
        items, targets = self.read(inputs, device=device), self.taxonomy.complete(y)
        if len(items) != targets.shape[0]:
            raise ValueError(f"There are {len(items)} samples, but labels for {targets.shape[0]}.")
        return items, targets

    def _nearest(self, vectors: Any) -> Iterator[list[Example]]:
        labels, examples = self.taxonomy.labels, self.examples
        for found in examples.near(vectors, _NEAREST) if examples else ():
            yield [
                Example(id, self.form.items(self.taxonomy, [labels[i] for i in own]), text, near)
                for id, own, text, near in found
            ]

    def _parts(self, count: int) -> Iterator[slice]:
        step = int(np.clip(_CELLS_AT_ONCE // len(self.taxonomy), 1, _MOST_AT_ONCE))
        return (slice(start, start + step) for start in range(0, count, step))

    def _of_samples(
        self, items: Samples, samples: Any, device: Device, with_vectors: bool = True
    ) -> Scored:
        rows = items.windows_of(samples)
        scores, vectors = self._of_windows(items, rows, device, with_vectors)
        kept, owners = np.unique(items.owners[rows], return_inverse=True)
        if len(kept) == len(rows):
            return Scored(scores, vectors)
        reduce = "amax" if self.head.multi_label else "mean"
        scores = pool_rows(torch.from_numpy(scores), owners, reduce).clamp(max=1).numpy()
        means = (membership(owners) / np.bincount(owners)).T.astype(np.float32).tocsr()
        return Scored(scores, means @ vectors if with_vectors else None)

    def _of_windows(self, items: Samples, rows: Any, device: Device, with_vectors: bool) -> Scored:
        """With vectors, ``rows`` must rise."""
        model, parts, order = self.model, [], []

        def of_batch(batch: Batch) -> list[Tensor]:
            h = batch.logits(model.backbone)
            if with_vectors:
                parts.append(comparable(self.head.scorer, h))
            return [model.probabilities(model.head(h))]

        def of_data(data: Any) -> Tensor:
            order.extend(data.rows)
            return over_batches(model, data, of_batch, None, device)[0]

        scores = items.map(of_data, rows)
        return Scored(scores, stacked(parts)[np.argsort(order)] if with_vectors else None)


def _part_of(samples: Samples, part: slice) -> Samples:
    return Samples(samples.ids[part], getattr(samples.values, "iloc", samples.values)[part])

"""A trained model with all that it needs to answer."""

import os
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from .._arrays import pool_rows
from .._devices import Device
from ..metrics import Thresholds
from ..nn import Classifier, EncoderWithTerms, TextEncoder
from ..storage import load
from ..taxonomy import Taxonomy
from ..train import predict
from . import kinds
from .samples import Kind, Samples
from .unlabelled import read_inputs


@dataclass(frozen=True, eq=False)
class Predictor:
    """What ``torch-onto train`` saves, and what :func:`load` then returns.

    Args:
        model: A classifier with an :class:`~torch_onto.nn.OntologyHead`.
        inputs: How samples become its input.
        thresholds: Where to cut the probabilities of a multi-label model. By default at 0.5.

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

    def __post_init__(self) -> None:
        if self.thresholds is not None and self.thresholds.taxonomy.labels != self.taxonomy.labels:
            raise ValueError(
                "The thresholds are for other labels than the model's. Tune them anew."
            )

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
        if (encoder := getattr(model, "encoder_", None)) is not None:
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

    def read(self, inputs: Any) -> Samples:
        """Read and encode new samples.

        Args:
            inputs: As for :meth:`predict`.

        Returns:
            The samples, for :meth:`scores` or :meth:`window_scores`.
        """
        kind = self.checked_inputs()
        return kind.encode(read_inputs(inputs, kind, self.taxonomy))

    def checked_inputs(self) -> Kind:
        """``inputs``, or an error if the predictor has none."""
        if self.inputs is None:
            raise ValueError("The model has no settings for reading files. Give it inputs.")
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
        return items.map(partial(predict, self.model, device=device), rows)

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
        rows = items.windows_of(samples)
        windows = self.window_scores(items, rows, device=device)
        kept, owners = np.unique(items.owners[rows], return_inverse=True)
        if len(kept) == len(rows):
            return windows
        reduce = "amax" if self.head.multi_label else "mean"
        return pool_rows(torch.from_numpy(windows), owners, reduce).clamp(max=1).numpy()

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

    def predict(self, paths: Any, *, device: Device = None) -> list[tuple[str, list[str]]]:
        """Label new samples.

        Args:
            paths: A file or a folder, or a list of them; or the samples themselves. Those may be a
                data frame, a dict for one sample, a list of such dicts, or a dict of columns. A
                model of numbers also takes a matrix. A model of recordings takes mono waveforms
                at ``inputs.features.sample_rate``. A model of texts takes a list of strings, so
                give it a list of files as ``Path`` objects.
            device: Where to compute. By default on a GPU if there is one.

        Returns:
            Each sample's id and labels. A sample without an id is known by its line or position.
        """
        samples = self.read(paths)
        return list(zip(samples.ids, self.decode(self.scores(samples, device=device)), strict=True))

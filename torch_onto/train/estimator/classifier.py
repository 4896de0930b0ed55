"""The head and its recipe, as a scikit-learn estimator."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import nn

from ..._devices import Device
from ...metrics import average_precision
from ...nn import Classifier, NameScorer, WordScorer, refine_new_labels, update_head
from ...nn.alignment import Features, aligned_features
from ...taxonomy import Difference, Taxonomy
from ...text.encoders import load_encoder
from ..batches import Rows
from ..encoding import encoded
from ..few_labels.examples import fit_corrections
from ..few_labels.names import check_usable_names, has_usable_names
from ..few_labels.updating import updated
from ..inference import embed, predict
from ..leaks import as_numbers, unusable_columns
from ..linear import linear_trainer
from ..randomness import own_randomness
from ..related import group_rows
from ..tabular import TabularTrainer
from ..tuning import checked_targets, head_options
from ..words.updating import refined_words
from .inputs import InputForm
from .reading import Targets, read_again, read_targets
from .targets import TargetForm

_CELLS_AT_ONCE = 2**21


class OntologyClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of texts, tables or feature vectors, with many labels, a few or none.

    Texts, and whatever else an ``encoder`` embeds, are scored by a
    :class:`~torch_onto.nn.NameScorer`. Its weights come from the labels' names and graph, and
    labelled and unlabelled samples add to them. A :class:`~torch_onto.nn.WordScorer` adds the
    texts' words and a table's other columns, and alone serves wide sparse matrices. Neither has
    settings.

    Other features get an ensemble of small networks. They need no scaling, and may be NaN.
    If ``shape`` or ``pooling`` is
    ``None``, it is chosen on a held-out fifth of the training data; then all of it is trained on.

    Args:
        taxonomy: The labels. By default it is read from ``y``.
        encoder: Embeds both the samples and the labels' names: a sentence encoder's hub name or
            folder, or any object with ``encode(list)``. For texts, all-MiniLM-L6-v2 by default.
            With ``"none"``, or without the ``encoders`` extra, only their words count.
        members: How many networks to average. Time grows in proportion.
        epochs: For each network. By default 50 or 75, or fewer on large data.
        shape: The network: ``"clean"``, ``"exact"``, ``"noisy"``, ``"sparse"`` or ``"words"``.
        pooling: The strength of the shrinkage towards parents, as for the head.
        multi_label: Whether a sample may have several labels. By default it may, unless every
            training sample lies on exactly one path.
        ignore_leaks: Whether to ignore, with a warning, the columns that count the rows or copy
            the label. See :func:`~torch_onto.train.find_leaks`.
        device: Where to train and predict. By default on a GPU, if there is one.
        random_state: As in scikit-learn.
        verbose: Whether to show progress.

    Attributes:
        model_: The trained ``Classifier``, which is kept on the CPU.
        encoder_: What turns the samples into that model's input, or ``None`` for a matrix.
        shape_: The network that was used, or ``None`` for a linear model.
        added_: The labels that the last :meth:`update` added.
        ignored_features_: The positions of the columns that ``ignore_leaks`` left out.

    Example:
        >>> model = OntologyClassifier(members=1, shape="exact", pooling=0)
        >>> model = model.fit([[0.0], [1.0]] * 8, ["animal > dog", "animal > cat"] * 8)
        >>> model.predict([[0.9]]).tolist(), model.taxonomy_.labels
        (['animal > cat'], ['animal', 'cat', 'dog'])
    """

    added_: list[str]
    ignored_features_: list[int]
    shape_: Any

    def __init__(
        self,
        taxonomy: Taxonomy | None = None,
        *,
        encoder: Any = None,
        members: int = 5,
        epochs: int | None = None,
        shape: str | None = None,
        pooling: float | None = None,
        multi_label: bool | None = None,
        ignore_leaks: bool = True,
        device: Device = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.taxonomy, self.members, self.epochs, self.shape = taxonomy, members, epochs, shape
        self.pooling, self.multi_label, self.ignore_leaks = pooling, multi_label, ignore_leaks
        self.device, self.random_state, self.verbose = device, random_state, verbose
        self.encoder = encoder

    def fit(self, X: Any, y: Any = None, groups: Any = None, *, sample_weight: Any = None) -> Self:
        """Train.

        Args:
            X: Features ``[samples, channels]``, a list of texts, or a data frame with any mix of
                texts, categories, numbers, dates and gaps. With an ``encoder``, a list of whatever
                it takes, or a matrix of its vectors.
            y: One class or path for each sample, a data frame with a column for each level, each
                sample's list of labels, or a matrix or data frame of targets ``[samples, labels]``.
                An entry of ``None`` is a sample that nobody has labelled. The names' model learns
                from those too, and needs no ``y`` at all; the ensemble leaves them out.
            groups: ``[samples]``. A group is held out as a whole, as copies of a row always are.
            sample_weight: ``[samples]``: each sample's weight in the loss.

        Returns:
            This estimator.
        """
        if not isinstance(self.taxonomy, Taxonomy | None):
            raise TypeError(f"taxonomy must be a Taxonomy, not {type(self.taxonomy).__name__}.")
        check_scalar(self.members, "members", Integral, min_val=1)
        if self.epochs is not None:
            check_scalar(self.epochs, "epochs", Integral, min_val=1)
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        given = InputForm.of(X, self.encoder)
        X = self._matrix(X, reset=True) if given.is_matrix else X
        count = X.shape[0] if given.is_matrix else len(X)
        taxonomy, marks, self.form_, is_labelled = self._targets(y, count, groups, given)
        weights = _checked_weights(sample_weight, count)
        rows, rest = _weighed(is_labelled, weights), _weighed(~is_labelled, weights)
        # While the labelling is unfinished, "animal" leaves open which animal it is.
        targets = taxonomy.complete(marks, partial=given.can_use_names and not is_labelled.all())
        has_columns = given.roles or (given.is_matrix and not given.can_use_names)
        self.ignored_features_ = self._leaks(X, targets, rows) if has_columns else []
        encoder, features = given.encode(X, taxonomy, self.ignored_features_, self.device)
        self.encoder_, self.added_ = None if given.is_matrix else encoder, []
        data, ignored = (features, targets), self.ignored_features_ * given.is_matrix
        options = head_options(taxonomy, targets[rows], self.multi_label)
        linear = linear_trainer(
            *data, taxonomy, encoder, options, weights, self.device, ignored, groups
        )
        with own_randomness():
            if linear is None or (self.shape is not None and not given.can_use_names):
                trainer = TabularTrainer(
                    *data, rows, taxonomy, options, weights=weights, ignored=ignored
                )
                self.model_: Any = self._ensemble(trainer, groups)
                return self
            self.model_ = Classifier(nn.Identity(), linear.train(rows, rest)).eval()
        self.shape_ = None
        # The labels that y lacks are answers too. Integers come from scikit-learn's ensembles.
        is_named = self.form_.kind != "matrix" and self.form_.values.dtype.kind not in "iu"
        if self.taxonomy and is_named and given.can_use_names and has_usable_names(taxonomy):
            self.form_ = TargetForm.of_all_labels(taxonomy, one_label=True)
        return self

    @property
    def taxonomy_(self) -> Taxonomy:
        """The fitted model's taxonomy: the one that was given, or that ``y`` gave."""
        return self.model_.head.taxonomy

    @property
    def classes_(self) -> np.ndarray:
        """What each column of :meth:`predict_proba` stands for."""
        form = self._form()
        return np.array(self.taxonomy_.labels) if form.kind == "levels" else form.values

    def predict_proba(self, X: Any) -> np.ndarray:
        """Compute the probability of each of ``classes_``.

        Args:
            X: Samples, in the form that :meth:`fit` had.

        Returns:
            ``[samples, classes]``. If ``fit`` had one class for each sample, the columns are those
            classes and each row sums to 1. If it had a data frame of targets, they are that
            frame's. Otherwise this is :meth:`predict_label_proba`.
        """
        return self._form().columns(self.predict_label_proba(X), self.taxonomy_)

    def predict_label_proba(self, X: Any) -> np.ndarray:
        """Compute the probability of every label. No label is likelier than its parent.

        Args:
            X: Samples, in the form that :meth:`fit` had.

        Returns:
            ``[samples, len(taxonomy_)]``, in the taxonomy's order.
        """
        rows = Rows(self._features(X))
        return predict(self.model_, rows, device=self.device).numpy()

    def predict(self, X: Any) -> Any:
        """Answer in the form that ``y`` had in :meth:`fit`.

        Args:
            X: Samples, in the form that :meth:`fit` had.

        Returns:
            The likeliest class of each sample, or a data frame with the columns of ``y``, or else
            a 0/1 matrix ``[samples, labels]``.
        """
        answers = self._form().answers(self._in_parts(X), self.model_.head)
        if hasattr(answers, "columns") and hasattr(X, "columns"):
            answers.index = X.index
        return answers

    def predict_labels(self, X: Any) -> list[list[str]]:
        """List each sample's most specific labels that have a probability of at least 0.5.

        Args:
            X: Samples, in the form that :meth:`fit` had.

        Returns:
            A list of labels for each sample.
        """
        return [own for part in self._in_parts(X) for own in self.taxonomy_.decode(part)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the micro average precision, without the labels that every sample has.

        Args:
            X: Samples, in the form that :meth:`fit` had.
            y: Their true labels, as for :meth:`fit`.
            sample_weight: ``[samples]``: each sample's weight.

        Returns:
            A score from 0 to 1, where higher is better.
        """
        probabilities, taxonomy = self.predict_label_proba(X), self.taxonomy_
        _, marks, _, is_labelled = read_again(y, taxonomy, self._form())
        targets = checked_targets(taxonomy, marks, len(probabilities), None)
        weights = _checked_weights(sample_weight, len(probabilities))
        if not is_labelled.all():
            weights = is_labelled * (1.0 if weights is None else weights)
        return average_precision(probabilities, targets, sample_weight=weights).micro

    def update(self, taxonomy: Taxonomy, x: Features | None = None) -> Difference:
        """Take a new version of the taxonomy, as :func:`~torch_onto.nn.update_head` does.

        Afterwards ``classes_`` is all the new version's labels, and answers are among those. A
        model that was built from names scores a new label from its name at once.

        Args:
            taxonomy: The new version.
            x: For an ensemble, features of all the labels. If they are as wide as the samples',
                they are taken to come from the same encoder.

        Returns:
            What changed.
        """
        one_label, backbone = self._form().kind != "matrix", self.model_.backbone
        difference = self.taxonomy_.diff(taxonomy)
        if isinstance(self.model_.head.scorer, NameScorer | WordScorer):
            if x is not None:
                raise ValueError("Only the ensemble takes features of the labels. Leave x out.")
            head, encoder = updated(self.model_.head, self._encoder_of_names(), taxonomy)
            self.encoder_ = None if self.encoder_ is None else encoder
        else:
            head = update_head(self.model_.head, taxonomy, self._as_head_input(x, taxonomy)).head
        self.added_ = list(difference.added) or getattr(self, "added_", [])
        self.model_, self.taxonomy = Classifier(backbone, head).eval(), taxonomy
        self.form_ = TargetForm.of_all_labels(taxonomy, one_label=one_label)
        return difference

    def refine(self, X: Any, y: Any) -> Self:
        """Fit the labels that :meth:`update` added to a few examples. No other weight moves.

        Args:
            X: The examples, in the form that :meth:`fit` had.
            y: Their labels or targets.

        Returns:
            This estimator.
        """
        features, head = self._features(X), self.model_.head
        if not isinstance(head.scorer, NameScorer | WordScorer):
            refine_new_labels(head, embed(self.model_, Rows(features), device=self.device), y)
            return self
        is_new = np.isin(head.taxonomy.labels, self.added_)
        if not is_new.any():
            raise ValueError("The model has no new labels to refine. Call update first.")
        targets = checked_targets(head.taxonomy, y, features.shape[0], None)
        if isinstance(head.scorer, WordScorer):
            head.scorer = refined_words(head.scorer, features, targets, is_new)
        else:
            fit_corrections(head, Rows(features, targets), head.taxonomy, only=is_new)
        return self

    def saved_arguments(self) -> dict[str, Any]:
        """Return the arguments with which :func:`~torch_onto.load` builds the estimator again."""
        given = self.get_params(deep=False)
        kinds = {"random_state": int, "encoder": str}  # A file can hold no other.
        dropped = {key: None for key, kind in kinds.items() if not isinstance(given[key], kind)}
        return given | dropped | {"device": None}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_label = True
        return tags

    def _targets(self, y: Any, count: int, groups: Any, given: InputForm) -> Targets:
        if given.can_use_names and _is_blank(y, count):
            return _without_labels(self.taxonomy, count, self.multi_label)
        read = read_targets(y, self.taxonomy)
        checked_targets(read.taxonomy, read.marks, count, groups)
        return read

    def _leaks(self, X: Any, targets: Any, rows: np.ndarray) -> list[int]:
        if not self.ignore_leaks:
            return []
        headings = getattr(X, "columns", getattr(self, "feature_names_in_", None))
        matrix = as_numbers(X)
        if len(rows) < matrix.shape[0]:
            matrix, targets = matrix[rows], targets[rows]
        return unusable_columns(matrix, targets, headings)

    def _in_parts(self, X: Any) -> Iterator[np.ndarray]:
        """The labels' probabilities for some samples at a time, which bounds the memory."""
        features, step = self._features(X), max(1, _CELLS_AT_ONCE // len(self.taxonomy_))
        for start in range(0, features.shape[0], step):
            yield predict(
                self.model_, Rows(features[start : start + step]), device=self.device
            ).numpy()

    def _features(self, X: Any) -> Any:
        check_is_fitted(self)
        encoder = getattr(self, "encoder_", None)  # Model files of version 2 have none.
        return self._matrix(X) if encoder is None else encoded(encoder, X, self.device)

    def _matrix(self, X: Any, *, reset: bool = False) -> Any:
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", ensure_all_finite="allow-nan"
        )

    def _encoder_of_names(self) -> Any:
        has_vectors = self.encoder_ is None and isinstance(self.model_.head.scorer, NameScorer)
        return load_encoder(self.encoder) if has_vectors else self.encoder_

    def _as_head_input(self, x: Features | None, taxonomy: Taxonomy) -> Any:
        """Label features that are as wide as the samples' pass through the ensemble as they do."""
        if x is None:
            return None
        x = aligned_features(x, len(taxonomy), taxonomy.labels, taxonomy.names)
        standardize = self.model_.backbone[0]
        if x.size(1) != standardize.in_channels:
            return x
        center, offset = standardize.center.numpy(), standardize.offset
        center = center if offset is None else center + offset
        return embed(self.model_, Rows((x - x.mean(0)).numpy() + center), device=self.device)

    def _ensemble(self, trainer: TabularTrainer, groups: Any) -> Classifier:
        seed = int(check_random_state(self.random_state).randint(2**31))
        trainer = replace(
            trainer, epochs=self.epochs, seed=seed, progress=self.verbose, device=self.device
        )
        if self.shape is None or self.pooling is None:
            groups = group_rows(trainer.features, trainer.targets, groups)
        self.shape_, pooling = trainer.choose(groups, self.shape, self.pooling)
        return trainer.train(self.shape_, self.members, pooling)

    def _form(self) -> TargetForm:
        check_is_fitted(self)
        if hasattr(self, "form_"):
            return self.form_
        # Model files of version 2 have this flag in place of a form.
        return TargetForm.of_all_labels(self.taxonomy_, one_label=vars(self)["one_label_"])


def _is_blank(y: Any, samples: int) -> bool:
    """Whether nobody has labelled any sample."""
    if isinstance(y, list | tuple) or getattr(y, "ndim", 0) == 1:
        if len(y) != samples:
            raise ValueError(f"There are {samples} samples but {len(y)} entries in y.")
        return bool(pd.Series(list(y), dtype=object).isna().all())
    return y is None


def _without_labels(taxonomy: Taxonomy | None, samples: int, multi_label: bool | None) -> Targets:
    if taxonomy is None:
        raise ValueError("Without y, the labels must come from a taxonomy. Pass taxonomy=.")
    check_usable_names(taxonomy)
    form = TargetForm.of_all_labels(taxonomy, one_label=not multi_label)
    return Targets(taxonomy, [()] * samples, form, np.zeros(samples, dtype=bool))


def _weighed(chosen: np.ndarray, weights: Any) -> np.ndarray:
    """The chosen rows, but for those of weight 0."""
    return np.flatnonzero(chosen if weights is None else chosen * weights)


def _checked_weights(sample_weight: Any, samples: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=float,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (samples,):
        raise ValueError(f"sample_weight must be [{samples}], but is {list(weights.shape)}.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. At least one must be positive.")
    return weights / weights.mean()

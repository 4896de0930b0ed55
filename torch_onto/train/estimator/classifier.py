"""The head and its recipe, as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from ..._devices import Device
from ...metrics import average_precision
from ...nn import Classifier, refine_new_labels, update_head
from ...nn.alignment import Features, aligned_features
from ...taxonomy import Difference, Taxonomy
from ..batches import Rows
from ..inference import embed, predict
from ..leaks import unusable_columns
from ..randomness import own_randomness
from ..related import group_rows
from ..tabular import TabularTrainer
from ..tuning import checked_targets, head_options
from .reading import read_again, read_targets
from .targets import TargetForm


class OntologyClassifier(ClassifierMixin, BaseEstimator):
    """An ensemble of small networks under an :class:`~torch_onto.nn.OntologyHead`.

    Features are dense or sparse, need no scaling, and may be NaN. If ``shape`` or ``pooling`` is
    ``None``, it is chosen on a held-out fifth of the training data; then all of it is trained on.

    Args:
        taxonomy: The labels. By default it is read from ``y``.
        members: How many networks to average. Time grows in proportion.
        epochs: For each network. By default 100, or fewer on large data.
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
        shape_: The network that was used.
        ignored_features_: The positions of the columns that ``ignore_leaks`` left out.

    Example:
        >>> model = OntologyClassifier(members=1, shape="exact", pooling=0)
        >>> model = model.fit([[0.0], [1.0]] * 8, ["animal > dog", "animal > cat"] * 8)
        >>> model.predict([[0.9]]).tolist(), model.taxonomy_.labels
        (['animal > cat'], ['animal', 'cat', 'dog'])
    """

    def __init__(
        self,
        taxonomy: Taxonomy | None = None,
        *,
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

    def fit(self, X: Any, y: Any, groups: Any = None, *, sample_weight: Any = None) -> Self:
        """Train.

        Args:
            X: Features ``[samples, channels]``.
            y: One class or path for each sample, a data frame with a column for each level, each
                sample's list of labels, or a matrix or data frame of targets ``[samples, labels]``.
                A sample whose entry is ``None`` is left out.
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
        features = self._features(X, reset=True)
        taxonomy, marks, form, is_labelled = read_targets(y, self.taxonomy)
        targets = checked_targets(taxonomy, marks, features.shape[0], groups)
        weights = _checked_weights(sample_weight, len(is_labelled))
        rows = np.flatnonzero(is_labelled if weights is None else is_labelled * weights)
        with own_randomness():
            self.model_: Any = self._train(features, targets, rows, taxonomy, groups, weights)
        self.form_ = form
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
            X: Features ``[samples, channels]``.

        Returns:
            ``[samples, classes]``. If ``fit`` had one class for each sample, the columns are those
            classes and each row sums to 1. If it had a data frame of targets, they are that
            frame's. Otherwise this is :meth:`predict_label_proba`.
        """
        return self._form().columns(self.predict_label_proba(X), self.taxonomy_)

    def predict_label_proba(self, X: Any) -> np.ndarray:
        """Compute the probability of every label. No label is likelier than its parent.

        Args:
            X: Features ``[samples, channels]``.

        Returns:
            ``[samples, len(taxonomy_)]``, in the taxonomy's order.
        """
        rows = Rows(self._features(X))
        return predict(self.model_, rows, device=self.device).numpy()

    def predict(self, X: Any) -> Any:
        """Answer in the form that ``y`` had in :meth:`fit`.

        Args:
            X: Features ``[samples, channels]``.

        Returns:
            The likeliest class of each sample, or a data frame with the columns of ``y``, or else
            a 0/1 matrix ``[samples, labels]``.
        """
        answers = self._form().answers(self.predict_label_proba(X), self.model_.head)
        if hasattr(answers, "columns") and hasattr(X, "columns"):
            answers.index = X.index
        return answers

    def predict_labels(self, X: Any) -> list[list[str]]:
        """List each sample's most specific labels that have a probability of at least 0.5.

        Args:
            X: Features ``[samples, channels]``.

        Returns:
            A list of labels for each sample.
        """
        probabilities = self.predict_label_proba(X)
        return self.taxonomy_.decode(probabilities)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the micro average precision, without the labels that every sample has.

        Args:
            X: Features ``[samples, channels]``.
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

        Afterwards ``classes_`` is all the new version's labels, and answers are among those.

        Args:
            taxonomy: The new version.
            x: Features of all its labels. If they are as wide as the samples' features, they are
                taken to come from the same encoder.

        Returns:
            What changed.
        """
        one_label, backbone = self._form().kind != "matrix", self.model_.backbone
        if x is not None:
            x = aligned_features(x, len(taxonomy), taxonomy.labels, taxonomy.names)
            if x.size(1) == self.n_features_in_:
                center, offset = backbone[0].center.numpy(), backbone[0].offset
                center = center if offset is None else center + offset
                x = embed(self.model_, Rows((x - x.mean(0)).numpy() + center), device=self.device)
        head, difference = update_head(self.model_.head, taxonomy, x)
        self.model_, self.taxonomy = Classifier(backbone, head).eval(), taxonomy
        self.form_ = TargetForm.of_all_labels(taxonomy, one_label=one_label)
        return difference

    def refine(self, X: Any, y: Any) -> Self:
        """Fit the labels that :meth:`update` added to a few examples. No other weight moves.

        Args:
            X: The examples' features ``[samples, channels]``.
            y: Their labels or targets.

        Returns:
            This estimator.
        """
        rows = Rows(self._features(X))
        refine_new_labels(self.model_.head, embed(self.model_, rows, device=self.device), y)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_label = True
        return tags

    def _features(self, X: Any, *, reset: bool = False) -> Any:
        if not reset:
            check_is_fitted(self)
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", ensure_all_finite="allow-nan"
        )

    def _train(
        self,
        features: Any,
        targets: Any,
        rows: np.ndarray,
        taxonomy: Taxonomy,
        groups: Any,
        weights: Any,
    ) -> Classifier:
        """Train on ``rows`` of the features and of the completed targets."""
        options = head_options(taxonomy, targets[rows], self.multi_label)
        seed = int(check_random_state(self.random_state).randint(2**31))
        names = getattr(self, "feature_names_in_", None)
        own = (
            (features, targets)
            if len(rows) == features.shape[0]
            else (features[rows], targets[rows])
        )
        self.ignored_features_ = unusable_columns(*own, names) if self.ignore_leaks else []
        trainer = TabularTrainer(
            features,
            targets,
            rows,
            taxonomy,
            options,
            self.epochs,
            seed,
            progress=self.verbose,
            device=self.device,
            weights=weights,
            ignored=self.ignored_features_,
        )
        if self.shape is None or self.pooling is None:
            groups = group_rows(features, targets, groups)
        self.shape_, pooling = trainer.choose(groups, self.shape, self.pooling)
        return trainer.train(self.shape_, self.members, pooling)

    def _form(self) -> TargetForm:
        check_is_fitted(self)
        if hasattr(self, "form_"):
            return self.form_
        # Model files of version 2 have this flag in place of a form.
        return TargetForm.of_all_labels(self.taxonomy_, one_label=vars(self)["one_label_"])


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

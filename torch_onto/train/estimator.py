"""The head and its recipe, as a scikit-learn estimator."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from ..metrics import average_precision
from ..nn import Classifier, refine_new_labels, update_head
from ..nn.alignment import Features, aligned_features
from ..taxonomy import Difference, Taxonomy
from .batches import Rows
from .inference import embed, predict
from .randomness import own_randomness
from .tabular import TabularTrainer
from .tuning import checked_targets, head_options


class OntologyClassifier(ClassifierMixin, BaseEstimator):
    """An ensemble of small networks under an :class:`OntologyHead`, for feature matrices.

    Features are dense or sparse, need no scaling, and may be NaN. Whatever is left at ``None`` is
    chosen from the training data alone, on a held-out fifth; then all of it is trained on.

    Args:
        taxonomy: The labels.
        members: How many networks to average. Time grows in proportion.
        epochs: For each network. By default 100, or fewer on large data.
        shape: The network: ``"clean"``, ``"exact"``, ``"noisy"``, ``"sparse"`` or ``"words"``.
        pooling: As for the head.
        multi_label: By default, unless every sample lies on exactly one path.
        random_state: As in scikit-learn.
        verbose: Show progress.

    Attributes:
        classes_: The labels, in the order of every column.
        model_: The trained ``Classifier``.
        shape_: The network that was used.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog", "cat"]})
        >>> model = OntologyClassifier(tax, members=1, shape="exact", pooling=0)
        >>> model.fit([[0.0], [1.0]] * 8, ["dog", "cat"] * 8).predict([[0.9]]).tolist()
        ['cat']
    """

    def __init__(
        self,
        taxonomy: Taxonomy,
        *,
        members: int = 5,
        epochs: int | None = None,
        shape: str | None = None,
        pooling: float | None = None,
        multi_label: bool | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.taxonomy, self.members, self.epochs, self.shape = taxonomy, members, epochs, shape
        self.pooling, self.multi_label = pooling, multi_label
        self.random_state, self.verbose = random_state, verbose

    def fit(self, X: Any, y: Any, groups: Sequence[Any] | None = None) -> Self:
        """Train. ``y`` is a matrix of targets, each sample's labels, or one label for each.

        Samples of one of ``groups`` are held out together.
        """
        if not isinstance(self.taxonomy, Taxonomy):
            raise TypeError(f"taxonomy must be a Taxonomy, not {type(self.taxonomy).__name__}.")
        check_scalar(self.members, "members", Integral, min_val=1)
        if self.epochs is not None:
            check_scalar(self.epochs, "epochs", Integral, min_val=1)
        features = self._features(X, reset=True)
        targets = checked_targets(self.taxonomy, y, features.shape[0], groups)
        trainer = TabularTrainer(
            features,
            targets,
            np.arange(features.shape[0]),
            self.taxonomy,
            head_options(self.taxonomy, targets, self.multi_label),
            self.epochs,
            int(check_random_state(self.random_state).randint(2**31)),
            progress=self.verbose,
        )
        with own_randomness():
            shape, pooling = trainer.choose(groups, self.shape, self.pooling)
            self.model_: Any = trainer.train(shape, self.members, pooling).cpu()
        self.shape_, self.one_label_ = shape, _is_one_label_each(y)
        return self

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.model_.head.taxonomy.labels)

    def predict_proba(self, X: Any) -> np.ndarray:
        """``[samples, labels]``. No label is likelier than its parent."""
        rows = Rows(self._features(X))
        return predict(self.model_, rows).numpy()

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label if ``fit`` had one for each sample, else a 0/1 matrix."""
        probabilities, head = self.predict_proba(X), self.model_.head
        if head.multi_label and not self.one_label_:
            return (probabilities >= 0.5).astype(int)
        best = head.likeliest(torch.from_numpy(probabilities)).numpy()
        if self.one_label_:
            return self.classes_[best]
        return head.taxonomy.encode_sparse(self.classes_[best]).toarray().astype(int)

    def predict_labels(self, X: Any) -> list[list[str]]:
        """Each sample's most specific labels with a probability of at least 0.5."""
        return self.model_.head.taxonomy.decode(self.predict_proba(X))

    def score(self, X: Any, y: Any) -> float:
        """Micro average precision, without the labels that every sample has."""
        probabilities = self.predict_proba(X)
        return average_precision(probabilities, self.model_.head.taxonomy.complete(y)).micro

    def update(self, taxonomy: Taxonomy, x: Features | None = None) -> Difference:
        """Take a new version of the taxonomy, as :func:`update_head` does, and say what changed.

        ``x`` as wide as the features is taken to come from the same encoder.
        """
        check_is_fitted(self)
        backbone = self.model_.backbone
        if x is not None:
            x = aligned_features(x, len(taxonomy), taxonomy.labels, taxonomy.names)
            if x.size(1) == self.n_features_in_:
                x = embed(self.model_, Rows(x - x.mean(0) + backbone[0].center))
        head, difference = update_head(self.model_.head, taxonomy, x)
        self.model_, self.taxonomy = Classifier(backbone, head).eval(), taxonomy
        return difference

    def refine(self, X: Any, y: Any) -> Self:
        """Fit the labels that :meth:`update` added to a few examples. No other weight moves."""
        rows = Rows(self._features(X))
        refine_new_labels(self.model_.head, embed(self.model_, rows), y)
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


def _is_one_label_each(y: Any) -> bool:
    return not (hasattr(y, "columns") or sp.issparse(y)) and all(isinstance(v, str) for v in y)

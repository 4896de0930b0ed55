"""A classifier head over a whole taxonomy, composed of four parts."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from .._arrays import to_numpy
from ..taxonomy import Taxonomy
from .alignment import Features, bind_labels
from .former_keys import upgrade_state
from .head import Head, input_width
from .levels import LevelTransfers
from .likelihood import MultiLabel, SingleLabel
from .loss import as_tensor
from .pooling import ParentPooling
from .scorers import Graphs, HeadFactory, PerLevel, as_scorer, build_scorer

type Likelihood = MultiLabel | SingleLabel

DEFAULT_POOLING = 0.25


class OntologyHead(Head):
    """A drop-in for ``nn.Linear(in_channels, len(taxonomy))`` that knows the hierarchy.

    It has four parts. Each is a module that also works alone, and that you may pass in built.

    ================  ===================================  =======================================
    attribute         what it does                         by default
    ================  ===================================  =======================================
    ``scorer``        scores the labels                    :class:`LabelLinear`
    ``transfer``      predicts one level from another      fixed :class:`LevelTransfers`
    ``pooling``       shrinks rare labels towards parents  :class:`ParentPooling`
    ``likelihood``    gives the loss and probabilities     :class:`MultiLabel`
    ================  ===================================  =======================================

    Args:
        in_channels: The input's width, or -1 to take it from the first input.
        taxonomy: The labels. Level 0 holds its roots.
        y: The training targets. They give :meth:`set_counts` its counts, and the biases their
            starting values. Without counts there is no shrinkage.
        head: The scorer. A module ``[..., in_channels] -> [..., labels]``, or a list with one for
            each level, is used as it is. A function ``head(in_channels, graph, x)`` is called for
            each graph.
        graph: For a scorer that is built here: one graph, or one for each level. With it or ``x``,
            the default scorer adds a GCN's term. By default it has the taxonomy's edges both ways.
        x: For a scorer that is built here: features of all labels, as for :class:`GCNLabelHead`.
        transfer: ``True`` learns transfers and blends them into the logits. ``"fixed"`` takes them
            from the taxonomy, for ``level=`` alone. ``False`` has none. Or :class:`LevelTransfers`.
        transfer_share: With ``transfer=True``, the transfers' share of a logit. By default 0.25.
        pooling: The strength of the shrinkage in evaluation mode, in examples: 0.25 by default,
            and 0 for none. Or a :class:`ParentPooling`.
        likelihood: A :class:`MultiLabel` or :class:`SingleLabel`, in place of the next three.
        multi_label: Whether a sample has any number of labels, or lies on exactly one path.
        level_weights: As for :class:`MultiLabel`.
        ends: As for :class:`SingleLabel`.
        sharing: The same labels with other edges, along which they share instead. The taxonomy
            still constrains the probabilities. :func:`~torch_onto.compare` uses it for controls.

    Shapes:
        ``[..., in_channels]`` to logits ``[..., len(taxonomy)]``.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car"]})
        >>> y = tax.encode([["dog"], ["cat", "car"]])
        >>> head = OntologyHead(16, tax, y=y)
        >>> logits = head(torch.randn(2, 16))
        >>> head.loss(logits, y).backward()
        >>> head.probabilities(logits).shape
        torch.Size([2, 5])
    """

    scorer: Any

    def __init__(
        self,
        in_channels: int,
        taxonomy: Taxonomy,
        *,
        y: Any = None,
        head: nn.Module | Sequence[nn.Module] | HeadFactory | None = None,
        graph: Graphs | None = None,
        x: Features | None = None,
        transfer: LevelTransfers | bool | Literal["fixed"] | None = "fixed",
        transfer_share: float | None = None,
        pooling: ParentPooling | float | None = DEFAULT_POOLING,
        likelihood: Likelihood | None = None,
        multi_label: bool = True,
        level_weights: Sequence[float] | None = None,
        ends: Sequence[str] = (),
        sharing: Taxonomy | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(taxonomy, Taxonomy):
            raise TypeError(f"taxonomy must be a Taxonomy, but is a {type(taxonomy).__name__}.")
        for part in (sharing, transfer, pooling, likelihood):
            own = getattr(part, "taxonomy", part)
            if isinstance(own, Taxonomy) and own.labels != taxonomy.labels:
                raise ValueError(
                    f"The {type(part).__name__} must have the head's labels, in the same order."
                )
        self.taxonomy, self.out_channels, self._in_channels = taxonomy, len(taxonomy), in_channels
        self._num_levels = int(taxonomy.depths.max()) + 1
        bind_labels(self, taxonomy.labels)
        self.register_load_state_dict_pre_hook(upgrade_state)

        if isinstance(head, nn.Module | Sequence):
            if graph is not None or x is not None:
                raise ValueError("head= is built already, so graph= and x= would have no effect.")
            self.scorer = as_scorer(head, taxonomy)
        else:
            self.scorer = build_scorer(in_channels, taxonomy, graph, x, head)
        self.transfer = _transfers(taxonomy, transfer, transfer_share)
        if not isinstance(pooling, ParentPooling):
            strength = DEFAULT_POOLING if pooling is None else pooling
            pooling = ParentPooling(sharing or taxonomy, strength)
        self.pooling = pooling
        self.likelihood = _likelihood(
            taxonomy, likelihood, multi_label, level_weights, ends, sharing
        )

        targets = None if y is None else _whole_targets(taxonomy, y)
        if targets is not None:
            self.set_counts(targets)
        sets_biases = self.multi_label and not isinstance(head, nn.Module | Sequence)
        self._frequencies = _frequencies(taxonomy, targets) if sets_biases else None
        self._reset_biases()

    @property
    def in_channels(self) -> int:  # type: ignore[override]
        """The input's width, or -1 while it is not known."""
        return max(input_width(self.scorer), self._in_channels)

    @property
    def multi_label(self) -> bool:
        """Whether a sample may have labels on several paths."""
        return not isinstance(self.likelihood, SingleLabel)

    @property
    def down(self) -> Sequence[nn.Module]:
        """The transfer from each level to the next finer one."""
        return [] if self.transfer is None else self.transfer.down

    @property
    def up(self) -> Sequence[nn.Module]:
        """The transfer to each level from the next finer one."""
        return [] if self.transfer is None else self.transfer.up

    @property
    def paper_steps(self) -> list[int]:
        """The ``level`` of each step in the paper's update, the finest first."""
        return list(reversed(range(self._num_levels)))

    def reset_parameters(self) -> None:
        """Give the scorer and the transfers their starting values again. The counts stay."""
        self.scorer.reset_parameters()
        self._reset_biases()
        if self.transfer is not None:
            self.transfer.reset_parameters()

    def set_counts(self, y: Any, *, keep: bool = False) -> None:
        """Count each label's positive examples, which decide how far it shrinks.

        Nothing else changes the counts. Under DDP, call it on every process with the same targets.

        Args:
            y: All training targets: a matrix, a frame, each sample's labels, or class indices.
            keep: Leave the labels that have a count already as they are.
        """
        positives = torch.from_numpy((_whole_targets(self.taxonomy, y) == 1).sum(axis=0))
        self.pooling.set_counts(positives, keep=keep)

    def forward(self, h: Tensor, *, level: int | None = None) -> Tensor:
        """Score every label. In evaluation mode, rare labels shrink towards their parents.

        Args:
            h: ``[..., in_channels]``.
            level: Predict only this level from ``h``, and the others from it by transfer. A head
                without transfers predicts every level from ``h``.

        Returns:
            Logits ``[..., labels]``.
        """
        if level is not None and not 0 <= level < self._num_levels:
            raise ValueError(
                f"level must be from 0 (the roots) to {self._num_levels - 1}, but is {level}."
            )
        if self.transfer is None:
            logits = self.scorer(h)
        elif level is None:
            logits = self.transfer(self.scorer(h), self._within_level)
        else:
            own = self._score_level(h, level, self.transfer)
            return self.transfer.spread(own, level, self._within_level)
        return logits if self.training else self.pooled(logits)

    def pooled(self, logits: Tensor) -> Tensor:
        """Turn the logits of training mode into those of evaluation mode.

        Args:
            logits: ``[..., labels]``.

        Returns:
            ``[..., labels]``. A single-label head shrinks in :meth:`probabilities` instead.
        """
        return self.pooling(logits) if self.multi_label else logits

    def loss(self, logits: Tensor, y: Any, **options: Any) -> Tensor:
        """Compute the likelihood's mean loss. It changes no state.

        Bad targets raise an error on the CPU. On another device, or under ``torch.compile``, they
        make the loss NaN, because an error would make every step wait for the device.

        Args:
            logits: ``[..., labels]``.
            y: Targets of the same shape, from 0 to 1, with -1 or NaN for what is unknown; or a
                frame, which is aligned by name; or integer class indices ``[...]``. An index is a
                column of the logits and implies its ancestors. A negative index is unknown.
            **options: ``weight`` for each label, ``sample_weight`` for each sample, and
                ``label_smoothing``. A multi-label head also takes ``pos_weight``.

        Returns:
            The weighted mean, a scalar in at least float32.
        """
        self.taxonomy.check_width(logits.shape, "logits")
        return self.likelihood.loss(logits, y, **options)

    def loss_mass(self, y: Any, **weights: Any) -> Tensor:
        """Compute how much a batch counts beside others: the divisor of :meth:`loss`.

        Args:
            y: A batch of targets.
            **weights: The same ``weight`` and ``sample_weight`` as the loss was given.

        Returns:
            A scalar.
        """
        return self.likelihood.mass(y, **weights)

    def probabilities(self, logits: Tensor) -> Tensor:
        """Turn logits into probabilities in which no label is likelier than its parent.

        Args:
            logits: ``[..., labels]``.

        Returns:
            ``[..., labels]``, in at least float32.
        """
        self.taxonomy.check_width(logits.shape, "logits")
        return self.likelihood.probabilities(logits, None if self.training else self.pooling)

    def likeliest(self, probabilities: Tensor) -> Tensor:
        """Find the label that is likeliest to be each sample's most specific one.

        Args:
            probabilities: ``[..., labels]``, from :meth:`probabilities`.

        Returns:
            Class indices ``[...]``.
        """
        return (probabilities - self.taxonomy.possible.sum_of_children(probabilities)).argmax(-1)

    def decide(
        self, probabilities: Any, threshold: Any = None, *, one_label: bool = False
    ) -> list[list[str]]:
        """Turn probabilities into answers, as the estimator and the command do.

        Args:
            probabilities: ``[samples, labels]``, as a tensor or an array.
            threshold: One number, or one for each label. Without it, a multi-label head cuts at
                0.5 and a single-label head gives its :meth:`likeliest` label.
            one_label: Give the likeliest label, whatever the likelihood and the threshold.

        Returns:
            Each sample's most specific labels.
        """
        if one_label or (threshold is None and not self.multi_label):
            labels = self.taxonomy.labels
            return [[labels[best]] for best in self.likeliest(as_tensor(probabilities)).tolist()]
        return self.taxonomy.decode(
            probabilities, threshold=0.5 if threshold is None else threshold
        )

    def saved_arguments(self) -> dict[str, Any]:
        """Return the arguments with which :func:`~torch_onto.load` builds the head again."""
        return {
            "in_channels": self.in_channels,
            "taxonomy": self.taxonomy,
            "head": self.scorer,
            "transfer": self.transfer or False,
            "pooling": self.pooling,
            "likelihood": self.likelihood,
        }

    def _within_level(self, logits: Tensor) -> Tensor:
        return logits.sigmoid() if self.multi_label else logits.softmax(-1)

    def _score_level(self, h: Tensor, level: int, transfer: LevelTransfers) -> Tensor:
        if isinstance(self.scorer, PerLevel):
            return self.scorer.parts[level](h)
        return self.scorer(h).index_select(-1, transfer.by_level).split(transfer.sizes, -1)[level]

    @torch.no_grad()
    def _reset_biases(self) -> None:
        if self._frequencies is None:
            return
        logits, parts = torch.from_numpy(self._frequencies).logit(), [(self.scorer, slice(None))]
        if isinstance(self.scorer, PerLevel):
            parts = list(zip(self.scorer.parts, self.taxonomy.levels, strict=True))  # type: ignore[arg-type]
        for part, columns in parts:
            bias = getattr(part, "bias", None)
            if bias is not None and not nn.parameter.is_lazy(bias):
                bias.copy_(logits.to(bias.dtype)[columns])

    def __repr__(self) -> str:
        transfer = self.transfer is not None and (self.transfer.learn or "fixed")
        return (
            f"{type(self).__name__}({self.in_channels}, {self.out_channels}, "
            f"levels={self._num_levels}, pooling={self.pooling.strength:g}, {transfer=})"
        )


def _transfers(taxonomy: Taxonomy, transfer: Any, share: float | None) -> LevelTransfers | None:
    if share is not None:
        if transfer is not True:
            raise ValueError("transfer_share is the share of learned transfers. Add transfer=True.")
        return LevelTransfers(taxonomy, share=share)
    if isinstance(transfer, LevelTransfers):
        return transfer
    if transfer in ("fixed", None):
        return LevelTransfers(taxonomy, learn=False, share=0)
    if transfer not in (True, False):
        raise ValueError(f'transfer must be True, False or "fixed", but is {transfer!r}.')
    return LevelTransfers(taxonomy) if transfer else None


def _likelihood(
    taxonomy: Taxonomy,
    given: Likelihood | None,
    multi_label: bool,
    level_weights: Sequence[float] | None,
    ends: Sequence[str],
    sharing: Taxonomy | None,
) -> Likelihood:
    if given is not None:
        if not multi_label or level_weights is not None or len(ends):
            raise ValueError("likelihood= replaces multi_label=, level_weights= and ends=.")
        return given
    if multi_label:
        return MultiLabel(taxonomy, level_weights)
    if level_weights is not None:
        raise ValueError("A single-label head has one loss. Leave level_weights out.")
    return SingleLabel(taxonomy, ends, sharing)


def _whole_targets(taxonomy: Taxonomy, y: Any) -> sp.csr_array:
    """:meth:`Taxonomy.complete`, also for class indices. Negative ones are left out."""
    is_list_of_indices = isinstance(y, list) and y and isinstance(y[0], int)
    if is_list_of_indices or getattr(y, "ndim", None) == 1:
        indices = to_numpy(y)
        if indices.dtype.kind in "iu":
            if (most := indices.max(initial=0)) >= len(taxonomy):
                raise ValueError(f"A class index must be below {len(taxonomy)}, but one is {most}.")
            y = sp.eye_array(len(taxonomy), format="csr")[indices[indices >= 0]]
    return taxonomy.complete(y)


def _frequencies(taxonomy: Taxonomy, targets: sp.csr_array | None) -> np.ndarray:
    """Each label's frequency. Without targets, a sample has about one label on each level."""
    if targets is None:
        return 1 / np.bincount(taxonomy.depths).clip(2)[taxonomy.depths]
    positives, unknown = (targets == 1).sum(axis=0), (targets < 0).sum(axis=0)
    return (positives + 0.5) / (targets.shape[0] - unknown + 1)

"""A classifier head over a whole taxonomy."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from ..graph import LabelGraph
from ..taxonomy import Taxonomy
from .alignment import Features, bind_labels
from .gcn_head import GCNLabelHead
from .label_heads import Graphs, HeadFactory, label_heads
from .label_linear import LabelLinear
from .levels import Transfers, blend_weights, edges_between_levels, start_from_edges, transfer_pair
from .likelihood import MultiLabel, SingleLabel
from .pooling import ParentPooling, count_positives

type Transfer = bool | Literal["fixed"]

DEFAULT_POOLING = 0.25
_TRANSFER_SHARE = 0.25


class OntologyHead(nn.Module):
    """A drop-in for ``nn.Linear(in_channels, len(taxonomy))`` that knows the hierarchy.

    Each label has its own weights, and a bias that starts from its frequency. In evaluation mode,
    labels with few examples borrow from their parents (:class:`~torch_onto.nn.ParentPooling`).
    With ``head=``, it is the paper's assembly instead: that module on each graph, blended with
    learned transfers between levels.

    Args:
        in_channels: The input's width, or -1 to take it from the first input.
        taxonomy: The labels. Level 0 holds its roots.
        y: The training targets, for each label's count. Without them, :meth:`loss` counts.
        pooling: How many examples a parent's opinion is worth. By default 0.25.
        multi_label: Whether a sample has any number of labels, or lies on exactly one path.
        ends: The inner labels at which such a path may stop, as it does at a leaf.
        graph: One graph over all labels, or one for each level as from
            :meth:`LabelGraph.per_level`. With it or ``x``, a GCN's term joins the labels' own.
        x: Features of all labels, as for :class:`GCNLabelHead`.
        head: ``head(in_channels, graph, x)`` builds the module for one graph, which by default is
            the taxonomy's edges both ways. Or a list of built modules: one, or one for each level.
        transfer: ``True`` learns an :class:`OntologyTransfer` each way between levels. ``"fixed"``
            takes them from the taxonomy, for ``level=`` alone.
        transfer_share: The learned transfers' share of the logits. By default 0.25.
        level_weights: The weight of each level's mean loss. By default every label counts equally.
        sharing: The same labels with other edges, along which they share instead. The taxonomy
            still constrains the probabilities. :func:`~torch_onto.compare` uses it for controls.

    Shapes:
        ``[..., in_channels]`` to logits ``[..., len(taxonomy)]``.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car"]})
        >>> head = OntologyHead(16, tax)
        >>> logits = head(torch.randn(2, 16))
        >>> head.loss(logits, tax.encode([["dog"], ["cat", "car"]])).backward()
        >>> head.probabilities(logits).shape
        torch.Size([2, 5])
    """

    heads: Any
    down: Any
    up: Any
    by_level: Tensor
    by_label: Tensor
    blend: Tensor

    def __init__(
        self,
        in_channels: int,
        taxonomy: Taxonomy,
        *,
        y: Any = None,
        pooling: float | None = None,
        multi_label: bool = True,
        ends: Sequence[str] = (),
        graph: Graphs | None = None,
        x: Features | None = None,
        head: HeadFactory | Sequence[nn.Module] | None = None,
        transfer: Transfer | None = None,
        transfer_share: float | None = None,
        level_weights: Sequence[float] | None = None,
        sharing: Taxonomy | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(taxonomy, Taxonomy):
            raise TypeError(f"taxonomy must be a Taxonomy, but is a {type(taxonomy).__name__}.")
        if sharing is not None and sharing.labels != taxonomy.labels:
            raise ValueError("sharing must have the taxonomy's labels, in the same order.")
        self.taxonomy, self.out_channels, self._in_channels = taxonomy, len(taxonomy), in_channels
        self.multi_label, self.ends, self.sharing = multi_label, list(ends), sharing
        self.level_weights = None if level_weights is None else list(map(float, level_weights))
        self.level_sizes = np.bincount(taxonomy.depths).tolist()
        bind_labels(self, taxonomy.labels)
        self.register_buffer("by_level", torch.from_numpy(taxonomy.depths.argsort(kind="stable")))
        self.register_buffer("by_label", self.by_level.argsort())

        self.heads = nn.ModuleList(label_heads(in_channels, taxonomy, graph, x, head))
        if transfer is None:
            transfer = "fixed" if head is None and transfer_share is None else True
        self._add_transfers(transfer, _TRANSFER_SHARE if transfer_share is None else transfer_share)
        self.likelihood = self._new_likelihood()
        if pooling is None and head is None:
            pooling = DEFAULT_POOLING
        self.pooling = None if pooling is None else ParentPooling(sharing or taxonomy, pooling)
        self._priors = self._label_priors(y) if head is None or y is not None else None
        self._start_from_priors()

    @property
    def in_channels(self) -> int:
        return int(getattr(self.heads[0], "in_channels", self._in_channels))

    @property
    def paper_steps(self) -> list[int]:
        """The ``level`` of each step in the paper's update: the finest first."""
        return list(reversed(range(len(self.level_sizes))))

    def reset_parameters(self) -> None:
        for head in self.heads:
            head.reset_parameters()
        self._start_from_priors()
        self._reset_transfers()
        if self.pooling is not None:
            self.pooling.counts *= self.pooling.is_exact

    def forward(self, h: Tensor, *, level: int | None = None) -> Tensor:
        """Logits for every label.

        With ``level``, only that level is predicted from ``h``, and the others from it by
        transfer. Without transfers, every level is always predicted from ``h``.
        """
        if level is not None and not 0 <= level < len(self.level_sizes):
            raise ValueError(
                f"level must be from 0 (the roots) to {len(self.level_sizes) - 1}, but is {level}."
            )
        transfers = Transfers(self.down, self.up, self.likelihood.within_level)
        if level is not None and self.down:
            logits = transfers.outward(self._of_level(h, level), level)
            return logits.index_select(-1, self.by_label)
        if self.transfer is True and self.down:
            logits = transfers.blended(self._direct(h), self.level_sizes, self.blend)
            logits = logits.index_select(-1, self.by_label)
        elif len(self.heads) == 1:
            logits = self.heads[0](h)
        else:
            logits = self._direct(h).index_select(-1, self.by_label)
        if self.training or self.pooling is None:
            return logits
        return self.likelihood.pooled(logits, self.pooling)

    def loss(self, logits: Tensor, y: Tensor) -> Tensor:
        """The mean loss against targets from :meth:`Taxonomy.encode`. -1 and NaN are unknown.

        Where the logits need gradients, it also counts each label's examples for the pooling.
        """
        self.taxonomy.check_width(logits.shape, "logits")
        y = torch.as_tensor(y, device=logits.device).to_dense()
        loss = self.likelihood.loss(logits, y)
        if self.pooling is not None and logits.requires_grad:
            self.pooling.count(count_positives(y))
        return loss

    def loss_mass(self, y: Tensor) -> Tensor:
        """What :meth:`loss` divides its sum by."""
        return self.likelihood.mass(y)

    def probabilities(self, logits: Tensor) -> Tensor:
        """Turn logits into probabilities in which no label is likelier than its parent."""
        self.taxonomy.check_width(logits.shape, "logits")
        return self.likelihood.probabilities(logits, None if self.training else self.pooling)

    def likeliest(self, probabilities: Tensor) -> Tensor:
        """Each sample's one best answer, as a column: the label likeliest to be its last."""
        parents, children = torch.as_tensor(self.taxonomy.edge_index, device=probabilities.device)
        below = probabilities.gather(-1, children.expand(*probabilities.shape[:-1], -1))
        return probabilities.scatter_add(-1, parents.expand_as(below), -below).argmax(-1)

    def _new_likelihood(self) -> MultiLabel | SingleLabel:
        weights, count = self.level_weights, len(self.level_sizes)
        if weights and not (len(weights) == count and min(weights) >= 0 < sum(weights)):
            raise ValueError(
                f"level_weights needs {count} weights, none negative, but is {weights}."
            )
        if self.multi_label:
            return MultiLabel(self.taxonomy, weights)
        if weights is not None:
            raise ValueError("A single-label head has one loss. Leave level_weights out.")
        return SingleLabel(self.taxonomy, self.ends, self.sharing)

    def _label_priors(self, y: Any) -> np.ndarray:
        """Each label's frequency. Without targets, a sample has about one label on each level."""
        if y is None:
            return 1 / np.array(self.level_sizes).clip(2)[self.taxonomy.depths]
        targets = self.taxonomy.complete(y)
        positives, unknown = (targets == 1).sum(axis=0), (targets < 0).sum(axis=0)
        if self.pooling is not None:
            self.pooling.set_counts(torch.from_numpy(positives))
        return (positives + 0.5) / (targets.shape[0] - unknown + 1)

    @torch.no_grad()
    def _start_from_priors(self) -> None:
        if self._priors is None or not self.multi_label:
            return
        logits = torch.from_numpy(self._priors).logit()
        groups: list[Any] = [slice(None)] if len(self.heads) == 1 else self.taxonomy.levels
        for head, columns in zip(self.heads, groups, strict=True):
            bias = getattr(head, "bias", None)
            if bias is not None and not nn.parameter.is_lazy(bias):
                bias.copy_(logits[columns])

    def _add_transfers(self, transfer: Transfer, share: float) -> None:
        if transfer not in (True, False, "fixed"):
            raise ValueError(f'transfer must be True, False or "fixed", but is {transfer!r}.')
        if not 0 <= share < 1:
            raise ValueError(f"transfer_share must be from 0 to below 1, but is {share}.")
        self.transfer: Transfer = "fixed" if transfer == "fixed" else bool(transfer)
        edges, sizes = edges_between_levels(self.taxonomy) if transfer else [], self.level_sizes
        pairs = [
            transfer_pair(sizes[k], sizes[k + 1], own, dense=self.transfer is True)
            for k, own in enumerate(edges)
        ]
        self.down, self.up = (nn.ModuleList(pair[side] for pair in pairs) for side in (0, 1))
        self._level_edges = edges
        self._reset_transfers()
        for layer in [*self.down, *self.up] if transfer == "fixed" else ():
            layer.fix()
        self.register_buffer("blend", blend_weights(sizes, edges, share))

    def _reset_transfers(self) -> None:
        is_any, fixed = self.taxonomy.multi_parent == "any", self.transfer == "fixed"
        for edges, down, up in zip(self._level_edges, self.down, self.up, strict=True):
            start_from_edges(down, up, edges, is_any=is_any, fixed=fixed)

    def _direct(self, h: Tensor) -> Tensor:
        if len(self.heads) == 1:
            return self.heads[0](h).index_select(-1, self.by_level)
        return torch.cat([head(h) for head in self.heads], dim=-1)

    def _of_level(self, h: Tensor, level: int) -> Tensor:
        if len(self.heads) == 1:
            return self._direct(h).split(self.level_sizes, dim=-1)[level]
        return self.heads[level](h)

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:
        if isinstance(self.heads[0], LabelLinear) and f"{prefix}heads.0.x" in state:
            self._become_gcn(transfer=f"{prefix}down.0.bias" in state)
        super()._load_from_state_dict(state, prefix, *args)

    def _become_gcn(self, *, transfer: bool) -> None:
        """Weights that were stored from ``head=GCNLabelHead`` open in the default head too."""
        warnings.warn(
            "These weights are from OntologyHead(..., head=GCNLabelHead), so the head becomes one. "
            "Build any optimizer after loading them, or pass that argument.",
            stacklevel=2,
        )
        like, graph = self.heads[0].bias, LabelGraph.from_taxonomy(self.taxonomy)
        for index, part in enumerate(self.heads):
            self.heads[index] = part.shared or GCNLabelHead(self.in_channels, graph, bias=False)
            self.heads[index].bias = part.bias
        self.pooling = self._priors = None
        self._add_transfers(transfer, _TRANSFER_SHARE)
        self.to(like).train(self.training)

    def __repr__(self) -> str:
        pooling = None if self.pooling is None else self.pooling.strength
        return (
            f"{type(self).__name__}({self.in_channels}, {self.out_channels}, "
            f"levels={len(self.level_sizes)}, {pooling=}, transfer={self.transfer!r})"
        )

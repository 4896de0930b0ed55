"""The transfers between a taxonomy's neighbouring levels."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..taxonomy import Taxonomy
from .transfer import OntologyTransfer

type Activation = Callable[[Tensor], Tensor]

MAX_DENSE_TRANSFER = 2**14
"""Levels with more pairs of labels than this transfer along taxonomy edges only."""
_SURE_LOGIT = 4.0


class LevelTransfers(nn.Module):
    r"""An :class:`OntologyTransfer` each way between every two neighbouring levels.

    It averages each label's logit :math:`z_c` with what the levels that the label has an edge to
    predict for it:

    .. math:: z'_c = (1 - s)\, z_c + s \operatorname{mean}_{l} T_l(\sigma(z_l))_c

    The transfers start from the taxonomy's edges: a sure child makes its parents all but sure,
    sure parents leave a child possible, and absent parents rule it out.

    Args:
        taxonomy: The labels. Level 0 holds its roots.
        learn: Train the transfers. Otherwise they stay as the taxonomy's edges set them.
        share: :math:`s`, the transfers' share of a logit. At 0, only :meth:`spread` uses them.

    Attributes:
        down: ``down[k]`` predicts level ``k + 1`` from level ``k``.
        up: ``up[k]`` predicts level ``k`` from level ``k + 1``.

    Shapes:
        Logits ``[..., labels]`` to logits ``[..., labels]``, in the taxonomy's order.

    Example:
        >>> transfers = LevelTransfers(Taxonomy.from_dict({"animal": ["dog", "cat"]}))
        >>> transfers.spread(torch.tensor([9.0, -9.0]), level=1).sigmoid().round().tolist()
        [1.0, 1.0, 0.0]
    """

    down: Any
    up: Any
    by_level: Tensor
    by_label: Tensor
    blend: Tensor | None

    def __init__(self, taxonomy: Taxonomy, *, learn: bool = True, share: float = 0.25) -> None:
        super().__init__()
        if not 0 <= share < 1:
            raise ValueError(f"The transfers' share must be from 0 to below 1, but is {share}.")
        self.taxonomy, self.learn, self.share = taxonomy, learn, share
        self.sizes = np.bincount(taxonomy.depths).tolist()
        self._edges = _edges_between_levels(taxonomy)
        self.down, self.up = nn.ModuleList(), nn.ModuleList()
        for above, below, edges in zip(self.sizes, self.sizes[1:], self._edges, strict=False):
            dense = learn and above * below <= MAX_DENSE_TRANSFER
            self.down.append(OntologyTransfer(above, below, edge_index=None if dense else edges))
            self.up.append(
                OntologyTransfer(below, above, edge_index=None if dense else edges[::-1])
            )
        for layer in () if learn else (*self.down, *self.up):
            layer.fix()
        order = taxonomy.depths.argsort(kind="stable")
        self.register_buffer("by_level", torch.tensor(order))
        self.register_buffer("by_label", torch.tensor(order.argsort()))
        self.register_buffer("blend", self._blend_weights() if share else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Set the transfers to what the taxonomy's edges say."""
        # A child that is any one of its parents needs only one, and says less about each.
        is_any, whole = self.taxonomy.multi_parent == "any", 2 * _SURE_LOGIT
        for edges, down, up in zip(self._edges, self.down, self.up, strict=True):
            parents, children = edges
            shared = whole / np.bincount(children)[children]
            log_odds = np.zeros(down.out_channels)
            if not self.learn:  # It cannot learn that siblings split their parent between them.
                log_odds[children] = -np.log((np.bincount(parents)[parents] - 1).clip(1))
            down.reset_to_edges(edges, whole if is_any else shared, log_odds - whole)
            up.reset_to_edges(edges[::-1], shared if is_any else whole, -_SURE_LOGIT)

    def forward(self, logits: Tensor, act: Activation = torch.sigmoid) -> Tensor:
        """Blend each logit with the transfers from the neighbouring levels.

        Args:
            logits: ``[..., labels]``.
            act: Turns one level's logits into the probabilities that a transfer takes.

        Returns:
            Logits ``[..., labels]``.
        """
        if self.blend is None:
            return logits
        direct = logits.index_select(-1, self.by_level)
        parts = direct.split(self.sizes, dim=-1)
        inputs = [act(part) for part in parts]
        # The first level has nothing above it and the last nothing below: their weight is 0.
        above = torch.cat([parts[0], *(down(inputs[k]) for k, down in enumerate(self.down))], -1)
        below = torch.cat([*(up(inputs[k + 1]) for k, up in enumerate(self.up)), parts[-1]], -1)
        blended = self.blend[0] * direct + self.blend[1] * above + self.blend[2] * below
        return blended.to(logits.dtype).index_select(-1, self.by_label)

    def spread(self, logits: Tensor, level: int, act: Activation = torch.sigmoid) -> Tensor:
        """Predict all levels from one, as each step of the paper's update does.

        Args:
            logits: ``[..., labels of that level]``.
            level: The level that the logits are for.
            act: Turns one level's logits into the probabilities that a transfer takes.

        Returns:
            Logits ``[..., labels]``.
        """
        parts = [logits]
        for up in reversed(list(self.up)[:level]):
            parts.insert(0, up(act(parts[0])))
        for down in list(self.down)[level:]:
            parts.append(down(act(parts[-1])))
        return torch.cat(parts, dim=-1).index_select(-1, self.by_label)

    def _blend_weights(self) -> Tensor:
        """``[3, labels]``: the weights of the direct logit, and of those from above and below."""
        linked = torch.zeros(2, sum(self.sizes))
        by_level = linked.split(self.sizes, dim=1)
        for level, (parents, children) in enumerate(self._edges):
            by_level[level + 1][0, children] = 1
            by_level[level][1, parents] = 1
        transfers = self.share * linked / linked.sum(0).clamp(min=1)
        return torch.cat([1 - transfers.sum(0, keepdim=True), transfers])

    def __repr__(self) -> str:
        return f"{type(self).__name__}(levels={len(self.sizes)}, learn={self.learn})"


def _edges_between_levels(taxonomy: Taxonomy) -> list[np.ndarray]:
    """For each level but the last, its edges to the next, as positions within the two levels."""
    depths, sizes = taxonomy.depths, np.bincount(taxonomy.depths)
    position = depths.argsort(kind="stable").argsort() - (sizes.cumsum() - sizes)[depths]
    upper, lower = depths[taxonomy.edge_index]
    return [
        position[taxonomy.edge_index[:, (upper == level) & (lower == level + 1)]]
        for level in range(len(sizes) - 1)
    ]

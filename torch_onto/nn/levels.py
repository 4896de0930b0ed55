"""The transfers between a taxonomy's neighbouring levels."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..taxonomy import Taxonomy
from .transfer import OntologyTransfer

MAX_DENSE_TRANSFER = 2**14
"""Levels with more pairs of labels than this transfer along taxonomy edges only."""
_SURE_LOGIT = torch.tensor(4.0)


class Transfers(NamedTuple):
    """Each level's transfers down and up. Logits here are in the order of the levels."""

    down: Any
    up: Any
    within_level: Any
    """Turns one level's logits into the probabilities that a transfer takes."""

    def outward(self, logits: Tensor, level: int) -> Tensor:
        """One step of the paper's update: all levels from this one."""
        parts = [logits]
        for up in reversed(list(self.up)[:level]):
            parts.insert(0, up(self.within_level(parts[0])))
        for down in list(self.down)[level:]:
            parts.append(down(self.within_level(parts[-1])))
        return torch.cat(parts, dim=-1)

    def blended(self, direct: Tensor, sizes: list[int], weights: Tensor) -> Tensor:
        """Each direct logit, averaged by :func:`blend_weights` with its neighbours' transfers."""
        parts = direct.split(sizes, dim=-1)
        inputs = [self.within_level(part) for part in parts]
        # The first level has nothing above it and the last nothing below: their weight is 0.
        above = torch.cat([parts[0], *(down(inputs[k]) for k, down in enumerate(self.down))], -1)
        below = torch.cat([*(up(inputs[k + 1]) for k, up in enumerate(self.up)), parts[-1]], -1)
        return (weights[0] * direct + weights[1] * above + weights[2] * below).to(direct.dtype)


def edges_between_levels(taxonomy: Taxonomy) -> list[Tensor]:
    """For each level but the last, its edges to the next, as positions within the two levels."""
    depths, sizes = taxonomy.depths, np.bincount(taxonomy.depths)
    position = depths.argsort(kind="stable").argsort() - (sizes.cumsum() - sizes)[depths]
    upper, lower = depths[taxonomy.edge_index]
    return [
        torch.from_numpy(position[taxonomy.edge_index[:, (upper == level) & (lower == level + 1)]])
        for level in range(len(sizes) - 1)
    ]


def transfer_pair(
    above: int, below: int, edges: Tensor, *, dense: bool
) -> tuple[OntologyTransfer, OntologyTransfer]:
    """The transfers down and up between two levels of these sizes."""
    if dense and above * below <= MAX_DENSE_TRANSFER:
        return OntologyTransfer(above, below), OntologyTransfer(below, above)
    return (
        OntologyTransfer(above, below, edge_index=edges),
        OntologyTransfer(below, above, edge_index=edges.flip(0)),
    )


def start_from_edges(
    down: OntologyTransfer, up: OntologyTransfer, edges: Tensor, *, is_any: bool, fixed: bool
) -> None:
    """Set the transfers to what the taxonomy says.

    One sure child makes its parents all but sure. Sure parents leave a child at even odds, and
    absent ones rule it out. Where a child is any one of its parents, one of them is enough for it,
    and it says less about each.
    """
    parents, children = edges
    whole = 2 * _SURE_LOGIT
    shared = whole / children.bincount()[children]
    odds = torch.zeros(down.out_channels)
    if fixed:  # It cannot learn that siblings split their parent between them.
        odds[children] = -(parents.bincount()[parents] - 1).clamp(min=1).log()
    down.reset_to_edges(edges, whole if is_any else shared, odds - whole)
    up.reset_to_edges(edges.flip(0), shared if is_any else whole, -_SURE_LOGIT)


def blend_weights(sizes: list[int], edges: list[Tensor], share: float) -> Tensor:
    """``[3, labels]``: the weights of the direct logit, and of the transfers from above and below.

    A label blends only with the levels that it has an edge to: a shallow leaf learns nothing from
    the level below it.
    """
    linked = torch.zeros(2, sum(sizes))
    by_level = linked.split(sizes, dim=1)
    for level, (parents, children) in enumerate(edges):
        by_level[level + 1][0, children] = 1
        by_level[level][1, parents] = 1
    transfers = share * linked / linked.sum(0).clamp(min=1)
    return torch.cat([1 - transfers.sum(0, keepdim=True), transfers])

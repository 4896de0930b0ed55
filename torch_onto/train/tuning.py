"""The head's settings, from the training data."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from .._arrays import split_targets, to_numpy
from ..metrics import average_precision
from ..nn import Classifier, OntologyHead
from ..nn.ontology_head import DEFAULT_POOLING
from ..taxonomy import Taxonomy
from .batches import subset
from .inference import own_logits
from .loop import fit
from .recipe import Recipe

POOLINGS = (DEFAULT_POOLING, 1e-9, 1.0, 4.0)
"""In order of preference, where held-out data cannot tell them apart. At 1e-9, only the labels
without examples shrink."""


def head_options(
    taxonomy: Taxonomy, targets: sp.csr_array, multi_label: bool | None = None
) -> dict[str, Any]:
    """``multi_label`` and ``ends``. Samples are single-label if each lies on exactly one path."""
    lowest = taxonomy.implied.lowest(targets == 1)
    if multi_label is None:
        multi_label = bool((np.diff(lowest.indptr) != 1).any())
    if multi_label:
        return {"multi_label": True}
    # A sample whose children are unknown may still be any of them.
    stops = lowest > (targets < 0) @ taxonomy.parent_matrix
    inner = np.setdiff1d(stops.indices, taxonomy.leaves)
    return {"multi_label": False, "ends": np.array(taxonomy.labels)[inner].tolist()}


@torch.no_grad()
def pooled_probabilities(
    logits: Tensor, taxonomy: Taxonomy, poolings: Any, **options: Any
) -> list[Tensor]:
    """For each strength, what a head with these options makes of its labels' own logits."""
    head = OntologyHead(1, taxonomy, transfer=False, **options).eval()
    results = []
    for head.pooling.strength in poolings:
        results.append(head.probabilities(head.pooled(logits)))
    return results


def best_pooling(
    logits: Tensor, held_out: Any, taxonomy: Taxonomy, poolings: Any = POOLINGS, **options: Any
) -> tuple[float, Tensor]:
    """The best strength on held-out targets, and the probabilities that it gives."""
    candidates = pooled_probabilities(logits, taxonomy, poolings, **options)
    best = int(np.argmax([held_out_score(probabilities, held_out) for probabilities in candidates]))
    return poolings[best], candidates[best]


def fit_backbone(
    backbone: nn.Module,
    inputs: Any,
    targets: sp.csr_array,
    rows: tuple[Any, Any],
    taxonomy: Taxonomy,
    options: dict[str, Any],
    recipe: Recipe,
    **fit_options: Any,
) -> Classifier:
    """Train under a default head on ``rows[0]``. ``rows[1]`` choose the epoch and the shrinkage."""
    options = options | {"y": targets[rows[0]]}
    head: Any = OntologyHead(-1, taxonomy, **options)
    model = Classifier(backbone, head)
    train, held_out = (subset(inputs, targets, own) for own in rows)
    fit(model, train, held_out, recipe=recipe, **fit_options)
    logits = own_logits(model, held_out, device=fit_options.get("device"))
    head.pooling.strength, _ = best_pooling(logits, targets[rows[1]], taxonomy, **options)
    return model


def squared_errors(probabilities: Tensor, y: Any) -> np.ndarray:
    """Each sample's Brier score. On few samples it ranks networks more surely than precision."""
    present, known = split_targets(to_numpy(y))
    return np.square(to_numpy(probabilities) - present).sum(axis=1, where=known)


def held_out_score(probabilities: Any, y: Any) -> float:
    """Micro and macro average precision in one figure. Micro counts more, being less noisy."""
    try:
        score = average_precision(probabilities, y)
    except ValueError:  # So few samples that no label has both a positive and a negative.
        return 0.0
    return score.micro**0.75 * score.macro**0.25


def checked_targets(taxonomy: Taxonomy, y: Any, samples: int, groups: Any) -> sp.csr_array:
    targets = taxonomy.complete(y)
    if targets.shape[0] != samples:
        raise ValueError(f"There are {samples} samples but {targets.shape[0]} rows of targets.")
    if groups is not None and len(groups) != samples:
        raise ValueError(f"There are {samples} samples but {len(groups)} entries in groups.")
    if not (targets.data == 1).any():
        raise ValueError("No sample has a label, so there is nothing to learn.")
    return targets

"""A linear support vector machine for each label, by dual coordinate descent (Hsieh et al., 2008).

It minimizes what liblinear does, with the squared hinge loss. A block of labels is solved in one
pass over the rows, so that each nonzero is read once for all of them.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import scipy.sparse as sp
import torch

from ..._compiled import compiled

COST = 2.0
"""liblinear's C, for rows of length 1."""
BIAS_SCALE = 0.1
"""The prior variance of a bias around -1, beside a weight's around 0."""
_EPOCHS, _EPOCHS_PER_FULL_PASS, _BLOCK, _LEAST_WEIGHT = 5, 3, 32, 0.02
_TOLERANCE = 0.2
"""A margin that is off by less is left alone, which keeps most rows out of most labels."""
_SIGNS = np.array([-1, 1, 0], dtype=np.int8)
"""For a target of 0, of 1, and of -1, which is unknown."""
_MOST_VISITS, _LEAST_NEGATIVES = 1e9, 2000


def fit_svms(
    x: sp.csr_array,
    targets: sp.csr_array,
    parents: sp.csr_array,
    weights: np.ndarray,
) -> tuple[sp.csr_array, np.ndarray]:
    """Weights ``[features, labels]``, without those near 0, and biases ``[labels]``.

    On large data a block has all its positives, but only a sample of the negatives: half of them
    under the same ``parents``, and half from anywhere. Time then grows with the nonzeros plus the
    labels, not with their product.
    """
    labels = targets.shape[1]
    last_parents = parents.multiply(np.arange(labels) + 1).max(axis=1).toarray()
    by_parent, count = np.argsort(last_parents, stable=True), -(-labels // _BLOCK)
    negatives = max(_LEAST_NEGATIVES, int(_MOST_VISITS * x.shape[0] / max(x.nnz, 1) / count))
    solve = partial(_solve, x, targets.tocsc(), parents, COST * weights, negatives)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        found, biases = zip(*pool.map(solve, np.array_split(by_parent, count)), strict=True)
    order = np.argsort(by_parent)
    return sp.vstack(found, format="csr")[order].T.tocsr(), np.concatenate(biases)[order]


def _solve(
    x: sp.csr_array,
    targets: sp.csc_array,
    parents: sp.csr_array,
    costs: np.ndarray,
    negatives: int,
    block: np.ndarray,
) -> tuple[sp.csr_array, np.ndarray]:
    rng, rows, own = np.random.default_rng(0), np.arange(x.shape[0]), targets[:, block]
    if len(rows) > 2 * negatives:
        near = np.unique(targets[:, np.unique(parents[block].indices)].indices)
        drawn = [rng.choice(some, min(len(some), negatives // 2), False) for some in (near, rows)]
        rows = np.unique(np.concatenate([(own == 1).indices, *drawn]))
    # Every block is padded to one width, which fills the processor's vectors.
    signs = np.zeros((len(rows), _BLOCK), dtype=np.int8)
    signs[:, : len(block)] = _SIGNS[own.tocsr()[rows].toarray().astype(np.int8)]
    weight = np.zeros((x.shape[1], _BLOCK), dtype=np.float32)
    bias, duals = np.full(_BLOCK, -1, dtype=np.float32), np.zeros(signs.shape, np.float32)
    for epoch in range(_EPOCHS):
        # Most rows are far from every margin, so only some passes look at them.
        is_full = epoch % _EPOCHS_PER_FULL_PASS == 0
        order = rng.permutation(len(rows) if is_full else np.flatnonzero(duals.any(axis=1)))
        _epoch(x.indptr, x.indices, x.data, rows, order, signs, costs, duals, weight, bias)
    features, columns = np.divmod(np.flatnonzero(np.abs(weight) >= _LEAST_WEIGHT), _BLOCK)
    places = columns.astype(np.int32), features.astype(np.int32)
    found = sp.csr_array((weight[features, columns], places), (len(block), x.shape[1]))
    return found, bias[: len(block)]


@compiled
def _epoch(
    ptr: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    order: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    duals: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
) -> None:
    labels = weight.shape[1]
    scores, steps = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    for place in order:
        row = rows[place]
        slack = np.float32(0.5 / costs[row])
        curvature, moves = slack + np.float32(BIAS_SCALE), 0
        for label in range(labels):
            scores[label] = bias[label]
        for entry in range(ptr[row], ptr[row + 1]):
            value, feature = values[entry], np.uint32(features[entry])
            curvature += value * value
            for label in range(labels):
                scores[label] += value * weight[feature, label]
        for label in range(labels):
            sign, dual = signs[place, label], duals[place, label]
            gradient = sign * scores[label] - abs(sign) + slack * dual
            gradient *= abs(gradient) > _TOLERANCE
            duals[place, label] = max(dual - gradient / curvature, 0)
            steps[label] = sign * (duals[place, label] - dual)
            bias[label] += BIAS_SCALE * steps[label]
            moves += steps[label] != 0
        for entry in range(ptr[row], ptr[row + 1] if moves else 0):
            value, feature = values[entry], np.uint32(features[entry])
            for label in range(labels):
                weight[feature, label] += value * steps[label]

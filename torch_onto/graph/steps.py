"""From counts to a normalized adjacency matrix, one equation at a time.

Each function takes a square matrix (tensor, array or sparse) and returns a SciPy CSR array in
which row i lists what label i receives.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._arrays import to_csr


def conditional_probability(counts: Any) -> sp.csr_array:
    """``P[i, j] = counts[i, j] / counts[j, j]``: the share of j's samples that also have i."""
    matrix = square_csr(counts)
    totals = matrix.diagonal().astype(float)[matrix.indices]
    if (matrix.data > totals).any():
        raise ValueError(
            "The diagonal must hold each label's own count, which no pair's count can exceed. "
            "Use count_cooccurrence(y)."
        )
    # A division, because 7 / 10 is the float 0.7 and 7 * (1 / 10) is not.
    matrix.data = np.divide(matrix.data, totals, out=totals)
    return matrix


def binarize(probability: Any, tau: float = 0.2) -> sp.csr_array:
    """Equation 2: 1 where ``P[i, j] >= tau``. Labels that never met stay unconnected."""
    if not 0 <= tau <= 1:
        raise ValueError(f"tau is a probability, from 0 to 1, but is {tau}.")
    matrix = square_csr(probability)
    matrix.data = matrix.data >= float(tau)  # A Python float takes on the matrix's precision.
    matrix.eliminate_zeros()
    return matrix.astype(float)


def reweight(adjacency: Any, p: float = 0.2) -> sp.csr_array:
    """Equation 3: a label keeps ``1 - p``, and its neighbours share ``p`` by their weights.

    As printed, the equation lacks the factor ``A[i, j]`` and would connect every pair.
    """
    if not 0 <= p < 1:
        raise ValueError(f"p must be at least 0 and below 1, so a label hears itself, but is {p}.")
    neighbours = _without_self_loops(adjacency)
    shares = sp.diags_array(p * _reciprocal(neighbours.sum(axis=1))) @ neighbours
    return (shares + (1 - p) * sp.eye_array(shares.shape[0])).tocsr()


def normalize(adjacency: Any) -> sp.csr_array:
    """``D^-1/2 A D^-1/2``, with ``D`` the row sums. No self-loops are added."""
    matrix = square_csr(adjacency).astype(float)
    scale = sp.diags_array(np.sqrt(_reciprocal(matrix.sum(axis=1))))
    return (scale @ matrix @ scale).tocsr()


def ml_gcn_normalize(adjacency: Any, p: float = 0.25) -> sp.csr_array:
    """What ML-GCN's released code does in place of :func:`reweight` and :func:`normalize`.

    A label keeps 1 rather than ``1 - p``, and ``D`` sums what it sends rather than receives.
    """
    if not 0 <= p <= 1:
        raise ValueError(f"p must be from 0 to 1, but is {p}.")
    neighbours = _without_self_loops(adjacency)
    shares = sp.diags_array(p / (neighbours.sum(axis=1) + 1e-6)) @ neighbours
    return normalize((shares + sp.eye_array(shares.shape[0])).T).T.tocsr()


def square_csr(values: Any) -> sp.csr_array:
    """Copy a square matrix of finite weights, none negative, to CSR."""
    matrix = to_csr(values)
    if matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise ValueError(f"Expected a [labels, labels] matrix, but got {list(matrix.shape)}.")
    if matrix.nnz and not (matrix.data.min() >= 0 and matrix.data.max() < np.inf):
        entry = np.flatnonzero(~np.isfinite(matrix.data) | (matrix.data < 0))[0]
        raise ValueError(
            f"Weights must be finite and not negative, but cell "
            f"[{matrix.tocoo().row[entry]}, {matrix.indices[entry]}] is {matrix.data[entry]:g}."
        )
    return matrix


def _without_self_loops(adjacency: Any) -> sp.csr_array:
    matrix = square_csr(adjacency).astype(float)
    return matrix - sp.diags_array(matrix.diagonal())


def _reciprocal(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)

"""From counts to a normalized adjacency matrix, one equation at a time.

Each function takes a square matrix (tensor, array or sparse) and returns a SciPy CSR array in
which row i lists what label i receives.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._arrays import to_csr


def conditional_probability(counts: Any) -> sp.csr_array:
    r"""Compute the share of label j's samples that also have label i.

    .. math:: P_{ij} = N_{ij} / N_{jj}

    Args:
        counts: :math:`N`, of shape ``[labels, labels]``, as from :func:`count_cooccurrence`.

    Returns:
        :math:`P`, as a CSR array.
    """
    matrix = checked_matrix(counts)
    totals = matrix.diagonal()[matrix.indices].astype(float)
    if (matrix.data > totals).any():
        raise ValueError(
            "The diagonal must hold each label's own count, which no pair's count can exceed. "
            "Use count_cooccurrence(y)."
        )
    # A division, because 7 / 10 is the float 0.7 and 7 * (1 / 10) is not.
    matrix.data = matrix.data / totals
    return matrix


def binarize(probability: Any, tau: float = 0.2) -> sp.csr_array:
    r"""Keep the likely pairs (the audio paper's equation 2).

    .. math:: A_{ij} = 1 \text{ if } P_{ij} \ge \tau \text{ and } P_{ij} > 0 \text{, else } 0

    Args:
        probability: :math:`P`, of shape ``[labels, labels]``.
        tau: The threshold :math:`\tau`, from 0 to 1.

    Returns:
        :math:`A`, as a CSR array.
    """
    if not 0 <= tau <= 1:
        raise ValueError(f"tau is a probability, from 0 to 1, but is {tau}.")
    matrix = checked_matrix(probability)
    matrix.data = 1.0 * (matrix.data >= float(tau))  # A Python float takes the data's precision.
    matrix.eliminate_zeros()
    return matrix


def reweight(adjacency: Any, p: float = 0.2) -> sp.csr_array:
    r"""Let a label keep ``1 - p``, and its neighbours share ``p`` (equation 3).

    .. math:: A'_{ii} = 1 - p, \qquad A'_{ij} = p\, A_{ij} \Big/ \sum_{k \ne i} A_{ik}

    As printed, the equation lacks the factor :math:`A_{ij}` and would connect every pair.

    Args:
        adjacency: :math:`A`, of shape ``[labels, labels]``. Its diagonal is ignored.
        p: The neighbours' share, from 0 to below 1.

    Returns:
        :math:`A'`, as a CSR array.
    """
    if not 0 <= p < 1:
        raise ValueError(f"p must be from 0 to below 1, so a label keeps a share, but is {p}.")
    return _shared(adjacency, neighbours=p, own=1 - p)


def normalize(adjacency: Any) -> sp.csr_array:
    r"""Normalize by the row sums :math:`D`. No self-loops are added.

    .. math:: \hat A = D^{-1/2} A D^{-1/2}

    Args:
        adjacency: :math:`A`, of shape ``[labels, labels]``.

    Returns:
        :math:`\hat A`, as a CSR array.
    """
    matrix = checked_matrix(adjacency).astype(float)
    scale = matrix.sum(axis=1) ** 0.5
    np.divide(1, scale, out=scale, where=scale > 0)
    matrix.data = scale[_rows(matrix)] * matrix.data * scale[matrix.indices]
    matrix.eliminate_zeros()
    return matrix


def ml_gcn_normalize(adjacency: Any, p: float = 0.25) -> sp.csr_array:
    """What ML-GCN's released code does in place of :func:`reweight` and :func:`normalize`.

    A label keeps 1 rather than ``1 - p``, and ``D`` sums what it sends rather than receives.
    """
    if not 0 <= p <= 1:
        raise ValueError(f"p must be from 0 to 1, but is {p}.")
    return normalize(_shared(adjacency, neighbours=p, own=1, guard=1e-6).T).T.tocsr()


def checked_matrix(values: Any) -> sp.csr_array:
    """Copy any square matrix of finite weights, none negative."""
    matrix = to_csr(values)
    if matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise ValueError(f"Expected a [labels, labels] matrix, but got {list(matrix.shape)}.")
    for entry in np.flatnonzero(~np.isfinite(matrix.data) | (matrix.data < 0))[:1]:
        raise ValueError(
            f"Weights must be finite and not negative, but cell "
            f"[{_rows(matrix)[entry]}, {matrix.indices[entry]}] is {matrix.data[entry]:g}."
        )
    return matrix


def _shared(adjacency: Any, neighbours: float, own: float, guard: float = 0) -> sp.csr_array:
    others = checked_matrix(adjacency).astype(float)
    others.data[_rows(others) == others.indices] = 0
    others.eliminate_zeros()
    others.data *= neighbours / (others.sum(axis=1)[_rows(others)] + guard)
    return others + own * sp.eye_array(others.shape[0], format="csr")


def _rows(matrix: sp.csr_array) -> np.ndarray:
    return np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))

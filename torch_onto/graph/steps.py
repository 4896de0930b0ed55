"""From counts to a normalized adjacency matrix, one equation at a time.

Each function takes a square matrix (tensor, array or sparse) and returns a SciPy CSR array in
which row i lists what label i receives.
"""

from typing import Any

import scipy.sparse as sp

from .entries import Entries


def conditional_probability(counts: Any) -> sp.csr_array:
    """``P[i, j] = counts[i, j] / counts[j, j]``: the share of j's samples that also have i."""
    return Entries.of(counts).conditional_probability().to_csr()


def binarize(probability: Any, tau: float = 0.2) -> sp.csr_array:
    """Equation 2: 1 where ``P[i, j] >= tau``. Labels that never met stay unconnected."""
    return Entries.of(probability).binarize(tau).to_csr()


def reweight(adjacency: Any, p: float = 0.2) -> sp.csr_array:
    """Equation 3: a label keeps ``1 - p``, and its neighbours share ``p`` by their weights.

    As printed, the equation lacks the factor ``A[i, j]`` and would connect every pair.
    """
    return Entries.of(adjacency).reweight(p).to_csr()


def normalize(adjacency: Any) -> sp.csr_array:
    """``D^-1/2 A D^-1/2``, with ``D`` the row sums. No self-loops are added."""
    return Entries.of(adjacency).normalize().to_csr()

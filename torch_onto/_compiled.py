"""For the few loops that arrays cannot express."""

import numba

# Sums may be reordered, so that they vectorize, but infinity keeps its meaning.
compiled = numba.njit(
    nogil=True, cache=True, fastmath={"reassoc", "contract", "nsz", "arcp"}, error_model="numpy"
)
"""Compiles a function on first use. It then runs without Python's lock, so threads help."""

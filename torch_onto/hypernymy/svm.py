"""Many SVMs on overlapping subsets of one data set.

scikit-learn's solver always starts from zero. Folds share most of their rows, so this solves the
same dual problem by sequential minimal optimization, starting each fold from the solution for all
rows. The problem is convex, so where it starts leaves no trace in where it ends.

With ``beta = y * alpha`` and ``gradient = y - gram @ beta``, the problem is to maximize
``y @ beta - beta @ gram @ beta / 2`` subject to ``sum(beta) = 0`` and ``0 <= y * beta <= C``.
"""

import numpy as np

from .._compiled import compiled

TOLERANCE = 1e-4
"""On the optimality conditions: a tenth of ``SVC``'s default."""
_BARRED, _FLATTEST = 1e15, 1e-6


def rbf_gram(features: np.ndarray, gamma: float) -> np.ndarray:
    """The kernel matrix in float32, built in place."""
    scaled = ((features - features.mean(0)) * np.sqrt(gamma)).astype(np.float32)
    squares = np.einsum("ij,ij->i", scaled, scaled)
    gram = scaled @ (2 * scaled.T)
    gram -= squares
    gram -= squares[:, None]
    np.fill_diagonal(gram, 0)
    return np.exp(gram, out=gram)


class SharedGramSvm:
    """An RBF SVM that can be refitted on any subset of the rows, from several threads."""

    def __init__(self, gram: np.ndarray, y: np.ndarray, C: float) -> None:
        self.gram, self.signs, self.C = gram, np.where(y, 1.0, -1.0), C
        self.beta, self.gradient = np.zeros(len(y)), self.signs.copy()
        self._solve(self.beta, self.gradient, np.ones(len(y), dtype=bool))

    def decisions(self, train: np.ndarray) -> np.ndarray:
        """Every row's decision value after a fit on the rows of the mask ``train``."""
        beta, gradient = self._feasible(train), self.gradient.copy()
        _move(self.gram, gradient, beta - self.beta)
        bias = self._solve(beta, gradient, train)
        return self.signs - gradient + bias

    def _feasible(self, train: np.ndarray) -> np.ndarray:
        """Drop the other rows, and restore the balance where that costs least."""
        beta = np.where(train, self.beta, 0)
        sign = np.sign(beta.sum())
        heavy = np.flatnonzero(sign * beta > 0)
        heavy = heavy[np.argsort(sign * self.gradient[heavy])]
        beta[heavy] = sign * np.clip(
            np.abs(beta[heavy]).cumsum() - abs(beta.sum()), 0, np.abs(beta[heavy])
        )
        return beta

    def _solve(self, beta: np.ndarray, gradient: np.ndarray, train: np.ndarray) -> float:
        bound = self.C * self.signs * train
        low, high = np.minimum(bound, 0), np.maximum(bound, 0)
        _optimize(self.gram, beta, gradient, low, high)
        free = (low < beta) & (beta < high)
        if free.any():
            return gradient[free].mean()
        return (gradient[beta < high].max() + gradient[beta > low].min()) / 2


@compiled
def _move(gram: np.ndarray, gradient: np.ndarray, change: np.ndarray) -> None:
    for row in np.flatnonzero(change):
        for k in range(len(gradient)):
            gradient[k] -= change[row] * gram[row, k]


@compiled
def _optimize(
    gram: np.ndarray, beta: np.ndarray, gradient: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    """Move two rows at a time: the one that most wants to rise, and its most useful partner."""
    single = np.float32
    slope, keys = gradient.astype(single), np.empty(len(beta), dtype=single)
    # Offsets rather than branches keep out the rows that cannot move, so the loops vectorize.
    rise, fall = (single(_BARRED) * (beta >= high)), (single(_BARRED) * (beta <= low))
    while True:
        for k in range(len(keys)):
            keys[k] = slope[k] - rise[k]
        i = _argmax(keys)
        top, row = keys[i], gram[i]
        for k in range(len(keys)):
            gap = top - slope[k] - fall[k]
            gain = gap * gap / max(single(1) - row[k], single(_FLATTEST))
            keys[k] = gain if gap > single(TOLERANCE) else single(0)
        j = _argmax(keys)
        if keys[j] == 0:
            gradient[:] = slope
            return
        room_up, room_down = high[i] - beta[i], beta[j] - low[j]
        step = min((top - slope[j]) / (2 * max(1 - row[j], _FLATTEST)), room_up, room_down)
        beta[i] = high[i] if step == room_up else beta[i] + step
        beta[j] = low[j] if step == room_down else beta[j] - step
        for k in (i, j):
            rise[k], fall[k] = _BARRED * (beta[k] >= high[k]), _BARRED * (beta[k] <= low[k])
        other, change = gram[j], single(step)
        for k in range(len(slope)):
            slope[k] -= change * (row[k] - other[k])


@compiled
def _argmax(values: np.ndarray) -> int:
    """Several times faster than a running maximum of floats, which does not vectorize."""
    bits, top = values.view(np.int32), np.int32(-(2**31))
    for k in range(len(bits)):
        top = max(top, _in_order(bits[k]))
    wanted = _in_order(top)
    for start in range(0, len(bits), 64):
        part, found = bits[start : start + 64], False
        for k in range(len(part)):
            found |= part[k] == wanted
        if found:
            return start + int(np.argmax(values[start : start + 64]))
    return 0


@compiled
def _in_order(bits: np.int32) -> np.int32:
    """A float's bits as an integer that sorts as the float does, and the reverse."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))

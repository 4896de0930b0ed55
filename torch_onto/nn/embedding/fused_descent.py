"""The embedding's sampled loss, its gradient and the update in one compiled loop.

On a CPU, batched tensors spend most of their time moving rows to and from memory. Here each
triple's rows stay in the cache from the forward pass to the update. A test holds a step equal to
``loss``, ``backward`` and :class:`RowAdagrad` on a batch of one.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from ..._compiled import compiled
from .row_adagrad import INITIAL_SQUARES
from .triple_loader import TripleLoader

_NEGLIGIBLE = 1e-4
"""A negative with a lower probability is not worth a write to memory."""
_TRIPLES_WORTH_A_THREAD = 100_000


def fused_epochs(
    tables: list[np.ndarray], loader: TripleLoader, lr: float, epochs: int, dynamic: bool
) -> Iterator[tuple[int, float]]:
    """Train the input and output tables in place, and yield each batch's epoch and summed loss.

    Threads write to the tables without locks, as word2vec's do, so only one gives the same result
    twice.
    """
    squares = np.full((2, len(tables[0])), INITIAL_SQUARES, dtype=np.float32)
    threads = min(torch.get_num_threads(), len(loader.triples) // _TRIPLES_WORTH_A_THREAD + 1)

    def train(plan: tuple[np.ndarray, int]) -> float:
        return descend(*tables, squares, np.float32(lr), dynamic, *loader.arrays(*plan))

    with ThreadPoolExecutor(threads) as pool:
        for epoch in range(epochs):
            yield from ((epoch, loss) for loss in pool.map(train, loader.plan()))


@compiled
def descend(
    weight: np.ndarray,
    output_weight: np.ndarray,
    squares: np.ndarray,
    lr: float,
    dynamic: bool,
    hypernym: np.ndarray,
    hyponym: np.ndarray,
    context: np.ndarray,
    ptr: np.ndarray,
    negatives: np.ndarray,
    log_chances: np.ndarray,
) -> float:
    """Take a step for each triple, and return the sum of their losses.

    ``squares`` is ``[2, terms]``: Adagrad's accumulators for the rows of the two tables.
    """
    single, width = np.float32, weight.shape[1]
    h, grad = np.empty(width, single), np.empty(width, single)
    terms, scores = (
        np.empty(negatives.shape[1] + 1, np.int64),
        np.empty(negatives.shape[1] + 1, single),
    )
    total = 0.0
    for row in range(len(hypernym)):
        length = ptr[row + 1] - ptr[row]
        own_share = single(1 / (1 + (min(length, 1) if dynamic else length)))
        word_share = single((1 - own_share) / max(length, 1))
        h[:] = 0
        _add(h, own_share, weight[hyponym[row]])
        for k in range(ptr[row], ptr[row + 1]):
            _add(h, word_share, weight[context[k]])

        terms[0], scores[0], count = hypernym[row], _dot(h, output_weight[hypernym[row]]), 1
        top = scores[0]
        for k in range(negatives.shape[1]):
            if log_chances[row, k] < np.inf:
                terms[count] = negatives[row, k]
                scores[count] = _dot(h, output_weight[negatives[row, k]]) - log_chances[row, k]
                top, count = max(top, scores[count]), count + 1
        true_score, denominator = scores[0] - top, single(0)
        for k in range(count):
            scores[k] = np.exp(scores[k] - top)
            denominator += scores[k]
        total += np.log(denominator) - true_score

        grad[:] = 0
        size = _dot(h, h)
        for k in range(count):
            error = scores[k] / denominator - single(k == 0)
            if abs(error) > _NEGLIGIBLE:
                _add(grad, error, output_weight[terms[k]])
                _add(output_weight[terms[k]], _step(squares[1], terms[k], error, size, lr), h)
        size = _dot(grad, grad)
        _add(weight[hyponym[row]], _step(squares[0], hyponym[row], own_share, size, lr), grad)
        for k in range(ptr[row], ptr[row + 1]):
            _add(weight[context[k]], _step(squares[0], context[k], word_share, size, lr), grad)
    return total


@compiled
def _step(squares: np.ndarray, row: int, share: float, size: float, lr: float) -> np.float32:
    """The multiple to add of a vector whose squared length is ``size``, and gradient ``share``."""
    squares[row] += share * share * size
    return np.float32(-lr * share / np.sqrt(squares[row]))


@compiled
def _dot(one: np.ndarray, other: np.ndarray) -> np.float32:
    total = np.float32(0)
    for k in range(len(one)):
        total += one[k] * other[k]
    return total


@compiled
def _add(target: np.ndarray, multiple: np.float32, vector: np.ndarray) -> None:
    for k in range(len(target)):
        target[k] += multiple * vector[k]

"""Vectors for words and terms from plain co-occurrence."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

MAX_WORDS = 100_000_000
"""Only this much of a text is counted, which bounds the memory."""
MIN_COUNT = 5

_CHANNELS, _CHANNELS_OF_A_WINDOW = 256, 200
_NEAR_CONTEXTS, _WIDE_CONTEXTS, _FUNCTION_WORDS = 5000, 20_000, 100
_ROWS_FACTORIZED = 30_000


class WordStatistics(NamedTuple):
    """The words that a text has at least ``MIN_COUNT`` times, the commonest first."""

    ids: np.ndarray
    counts: np.ndarray
    vectors: np.ndarray
    """``[words, channels]``, of length 1, with the channels in order of their variance."""


def word_statistics(text: np.ndarray) -> WordStatistics | None:
    """Factorize the positive pointwise mutual information of a text, which is given as word ids.

    Two windows are used. The two words on each side, by position, show what kind of thing a word
    is. The four content words on each side show its topic.
    """
    counts = np.bincount(text)
    ids = np.argsort(-counts, kind="stable")
    text, size = np.argsort(ids).astype(np.int32)[text], int((counts >= MIN_COUNT).sum())
    if size < 2:
        return None
    near = [_ppmi(text, [offset], size, _NEAR_CONTEXTS) for offset in (-2, -1, 1, 2)]
    content = text[text >= min(_FUNCTION_WORDS, size // 20)]
    wide = _ppmi(content, (-4, -3, -2, -1, 1, 2, 3, 4), size, _WIDE_CONTEXTS)
    vectors = np.hstack([_factorized(sp.hstack(near, "csr")), _factorized(wide)])
    vectors = normalize(vectors - vectors.mean(0))
    axes = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, ::-1][:, :_CHANNELS]
    ids = ids[:size]
    return WordStatistics(ids, counts[ids], normalize(vectors @ axes).astype(np.float16))


def _ppmi(text: np.ndarray, offsets: Iterable[int], size: int, contexts: int) -> sp.csr_array:
    """``[size, contexts]``, for the contexts that stand at these offsets from a word."""
    shape = size, min(size, contexts)
    counts = sp.csr_array(shape, dtype=np.float32)
    for offset in offsets:
        first, second = text[: -abs(offset)], text[abs(offset) :]
        word, context = (first, second) if offset > 0 else (second, first)
        kept = (word < shape[0]) & (context < shape[1])
        ones = np.ones(kept.sum(), np.float32)
        counts += sp.csr_array((ones, (word[kept], context[kept])), shape=shape)
    # The power keeps rare contexts from dominating (Levy, Goldberg and Dagan, 2015).
    of_context, of_word = counts.sum(0) ** 0.75, np.repeat(counts.sum(1), np.diff(counts.indptr))
    expected = of_word * of_context[counts.indices] / of_context.sum()
    counts.data = np.log(counts.data / expected).clip(0)
    counts.eliminate_zeros()
    return counts


def _factorized(matrix: sp.csr_array) -> np.ndarray:
    matrix, channels = normalize(matrix), min(_CHANNELS_OF_A_WINDOW, *matrix.shape)
    _, scales, axes = randomized_svd(matrix[:_ROWS_FACTORIZED], channels, n_iter=2, random_state=0)
    return normalize(matrix @ axes.T / np.sqrt(scales.clip(1e-3)))

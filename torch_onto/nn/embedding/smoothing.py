"""Better input vectors for terms about which the known pairs say little or nothing."""

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from ...text.triples import Triples

_HYPONYMS_SHARE, _TEXT_SHARE = 0.3, 0.2


def smoothed(weight: np.ndarray, triples: Triples) -> tuple[np.ndarray, np.ndarray]:
    """Each term's weighted mean of up to three vectors, and the mask of terms that have any.

    They are its own, if it was trained as a hyponym; the mean of its hyponyms'; and the one that
    a ridge regression predicts from its co-occurrence vector.
    """
    size, ends = len(weight), triples.pair_ids()
    hyponyms = sp.csr_array((np.ones(len(ends), np.float32), tuple(ends.T)), shape=(size, size))
    is_hyponym = hyponyms.sum(0) > 0
    total = weight * is_hyponym[:, None] + _HYPONYMS_SHARE * (normalize(hyponyms, "l1") @ weight)
    shares = is_hyponym + _HYPONYMS_SHARE * (hyponyms.sum(1) > 0)
    if (words := triples.words) is not None and (known := is_hyponym[words.ids]).any():
        x, trust = words.vectors.astype(np.float32), np.log(words.counts[known]) ** 2
        ridge = Ridge().fit(x[known], weight[words.ids[known]], trust / trust.mean())
        total[words.ids] += _TEXT_SHARE * ridge.predict(x).reshape(len(x), -1)
        shares[words.ids] += _TEXT_SHARE
    has_vector = shares > 0
    total[has_vector] /= shares[has_vector, None]
    return total, has_vector

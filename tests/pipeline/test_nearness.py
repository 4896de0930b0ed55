import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from torch_onto.pipeline.nearness import Index, cluster_centres


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_the_nearest_unit_vectors_are_scikit_learns(form):
    rng = np.random.default_rng(0)
    words = rng.random((130, 200)) * (rng.random((130, 200)) < 0.03)
    known, new = np.split(normalize(np.hstack([rng.normal(size=(130, 4)), words])), [100])
    distances, expected = NearestNeighbors(metric="cosine").fit(known).kneighbors(new, 3)
    rows, similarities = Index(form(known)).nearest(form(new), 3)
    np.testing.assert_array_equal(rows, expected)
    np.testing.assert_allclose(similarities, 1 - distances)


def test_an_empty_or_a_huge_vector_is_like_nothing():
    similarities = Index(np.eye(2)).nearest(np.array([[0.0, 0], [100, 0], [1, 0]]))[1]
    np.testing.assert_allclose(similarities[:, 0], [0, 0.02, 1], atol=1e-3)


def test_no_centre_gives_a_sample_away():
    centres = cluster_centres(sp.eye_array(200, format="csr"))
    assert (centres != 0).sum(axis=1).min() >= 5

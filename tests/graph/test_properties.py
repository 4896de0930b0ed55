import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from torch_onto import LabelGraph
from torch_onto.graph import binarize, conditional_probability, count_cooccurrence, reweight

targets = arrays(
    np.int8,
    array_shapes(min_dims=2, max_dims=2, max_side=12),
    elements=st.sampled_from([0, 0, 1, -1]),
    fill=st.nothing(),
)
taus = st.sampled_from([0, 0.2, 0.5, 1]) | st.floats(0, 1)
shares = st.floats(0, 0.999, allow_subnormal=False)
forms = st.sampled_from(["paper", "ml-gcn"])


def dense(y, **options):
    return LabelGraph.from_cooccurrence(y, **options).to_scipy().toarray()


def neighbours(y, tau):
    present = (y == 1).astype(int)
    counts = present.T @ present
    linked = (counts / np.maximum(present.sum(0), 1) >= tau) & (counts > 0)
    return linked & ~np.eye(len(counts), dtype=bool)


@given(targets, taus, shares)
def test_the_papers_form_is_its_dense_equations(y, tau, p):
    linked = neighbours(y, tau)
    a = p * linked / np.maximum(linked.sum(1, keepdims=True), 1) + (1 - p) * np.eye(len(linked))
    d = np.diag(a.sum(1) ** -0.5)
    np.testing.assert_allclose(dense(y, tau=tau, p=p), d @ a @ d, atol=1e-12)


@given(targets, taus)
def test_ml_gcns_form_is_its_dense_equations(y, tau):
    b = neighbours(y, tau).T
    a = 0.25 * b / (b.sum(0, keepdims=True) + 1e-6) + np.eye(len(b))
    d = np.diag(a.sum(1) ** -0.5)
    np.testing.assert_allclose(dense(y, tau=tau, form="ml-gcn"), d @ a.T @ d, atol=1e-12)


@given(targets, taus, shares)
def test_reweighted_rows_sum_to_one_where_a_label_has_neighbours(y, tau, p):
    rows = reweight(binarize(conditional_probability(count_cooccurrence(y)), tau), p).sum(axis=1)
    np.testing.assert_allclose(rows, np.where(neighbours(y, tau).any(1), 1, 1 - p))


@given(targets, taus, shares, forms)
def test_values_are_finite_and_the_spectral_radius_is_at_most_one(y, tau, p, form):
    matrix = dense(y, tau=tau, p=p, form=form)
    assert np.isfinite(matrix).all()
    assert (matrix.diagonal() > 0).all()
    assert np.abs(np.linalg.eigvals(matrix)).max() <= 1 + 1e-6


@given(targets, taus, forms, st.data())
def test_relabelling_permutes_the_graph(y, tau, form, data):
    order = data.draw(st.permutations(range(y.shape[1])))
    expected = dense(y, tau=tau, form=form)[np.ix_(order, order)]
    np.testing.assert_allclose(dense(y[:, order], tau=tau, form=form), expected)


@given(targets, taus, taus)
def test_edges_only_disappear_as_tau_grows(y, first, second):
    low, high = (dense(y, tau=tau) > 0 for tau in sorted([first, second]))
    assert not (high & ~low).any()


@pytest.mark.parametrize("limit", [3, 2**22], ids=["many parts", "one part"])
@given(targets, st.integers(1, 14))
def test_streamed_counts_equal_one_shot_counts(limit, y, batches):
    present, graph = (y == 1).astype(int), dense(y)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("torch_onto.graph.counting._MAX_HELD_ENTRIES", limit)
        patch.setattr("torch_onto.graph.counting._PAIRS_PER_PART", limit)
        for form in (y, iter(np.array_split(y, batches))):
            np.testing.assert_array_equal(count_cooccurrence(form).toarray(), present.T @ present)
        np.testing.assert_allclose(dense(np.array_split(y, batches)), graph)

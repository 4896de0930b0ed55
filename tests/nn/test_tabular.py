import numpy as np
import scipy.sparse as sp
import torch
from sklearn.preprocessing import StandardScaler
from torch.testing import assert_close

from torch_onto.nn.backbones.tabular import Standardize


def fitted(x):
    return Standardize(x.shape[1]).fit(x, np.arange(x.shape[0]))


def test_ordinary_features_are_scaled_as_scikit_learn_does():
    x = np.random.default_rng(0).normal(50, [1, 1e3, 1e-3], (2000, 3))
    x[::7, 0] = np.nan
    ours, reference = fitted(x), StandardScaler().fit(x)
    np.testing.assert_allclose(ours.scale, reference.scale_, rtol=0.02)
    assert (
        abs(ours.center.numpy() + ours.offset - reference.mean_) < 0.02 * reference.scale_
    ).all()


def test_only_features_that_need_it_get_an_offset():
    x = np.random.default_rng(0).normal([0, 1.7e9, 1.7e9], [1, 1, 0], (500, 3))
    assert fitted(x[:, ::2]).offset is None
    z = fitted(x)(torch.from_numpy(x))
    assert z.dtype == torch.float32
    assert np.corrcoef(z[:, 1], x[:, 1])[0, 1] > 0.99


def test_odd_columns_stay_finite_and_an_outlier_flattens_nothing():
    x = np.column_stack([np.full(200, np.nan), np.full(200, 7.3), np.arange(200.0), np.zeros(200)])
    x[5, 2] = 1e30
    z = fitted(x)(torch.tensor(x, dtype=torch.float32))
    assert z.abs().max() <= 3.001
    assert not z[:, [0, 1, 3]].any()
    assert z[:, 2].std() > 0.5


def test_the_length_of_a_text_hardly_counts():
    x = sp.random_array((60, 300), density=0.2, rng=0).toarray()
    row = torch.tensor(x[:1]).float()
    assert_close(fitted(x)(3 * row), fitted(x)(row), atol=0.2, rtol=0)
    assert not fitted(x[:, :50]).word_weight.any()


def test_sparse_equals_dense():
    x = sp.random_array((60, 120), density=0.2, rng=0, format="csr")
    assert_close(fitted(x).state_dict(), fitted(x.toarray()).state_dict())

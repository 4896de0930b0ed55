import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from torch_onto.nn import dense

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.fixture(autouse=True)
def _on_any_processor(monkeypatch):
    monkeypatch.setattr(dense, "_HAS_FASTER_KERNEL", True)
    monkeypatch.setattr(dense, "_LEAST_PRODUCTS", 1)


@pytest.mark.parametrize("batch", [(1,), (7,), (600,), (3, 200)])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("has_bias", [True, False])
def test_values_and_two_derivatives_are_pytorchs(batch, stride, has_bias):
    shapes = [(*batch, 5), (4, 5), (4,)][: 2 + has_bias]
    parts = [torch.randn(*s[:-1], s[-1] * stride)[..., ::stride].requires_grad_() for s in shapes]

    def results(linear):
        y = linear(*parts)
        plain = torch.autograd.grad(y.sum() + y.sin().sum(), parts, retain_graph=True)
        first = torch.autograd.grad(y.sin().sum(), parts, create_graph=True)
        return y, plain, torch.autograd.grad(sum(g.square().mean() for g in first), parts)

    with torch.no_grad():
        assert_close(dense.linear(*parts), F.linear(*parts))
    assert "Product" in dense.linear(*parts).grad_fn.name()
    assert_close(results(dense.linear), results(F.linear), rtol=1e-3, atol=1e-2)


def test_what_the_kernel_cannot_do_goes_to_pytorch():
    x, weight = torch.randn(3, 5), torch.randn(4, 5)
    expected = F.linear(x, weight)
    with torch.autocast("cpu"):
        assert dense.linear(x, weight).dtype == torch.bfloat16
    assert_close(dense.linear(x.double(), weight.double()).float(), expected)
    assert_close(dense.linear(x[0], weight), expected[0])
    assert_close(dense.linear(x.to_sparse(), weight), expected)
    assert_close(torch.vmap(dense.linear, (0, None))(x[None], weight)[0], expected)
    assert dense.linear(x[:0], weight).shape == (0, 4)
    tangent = torch.func.jvp(lambda x: dense.linear(x, weight), (x,), (x,))[1]
    assert_close(tangent, expected)
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        dense.linear(x[:, 1:], weight)

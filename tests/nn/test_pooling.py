import copy
import math
from functools import cache

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from strategies import taxonomies
from torch.optim.swa_utils import AveragedModel
from torch.testing import assert_close

from torch_onto import OntologyHead, Taxonomy


def by_the_equation(tax, counts, strength, logits):
    @cache
    def log_p(label):
        own, n = logits[:, tax.index(label)].sigmoid().log(), counts[tax.index(label)]
        if not (parents := tax.parents(label)):
            return own
        borrowed = sum(log_p(parent) for parent in parents) / len(parents)
        rates = [math.log((n + 0.1) / (counts[tax.index(parent)] + 1)) for parent in parents]
        share = n / (n + strength) if n else 0.02
        return share * own + (1 - share) * (borrowed + sum(rates) / len(rates))

    return torch.stack([log_p(label) for label in tax], 1).exp()


@given(st.data(), taxonomies(multi_parent=["all"]), st.sampled_from([1e-9, 0.25, 4]))
def test_pooling_follows_its_equation(data, tax, strength):
    y = tax.encode(data.draw(st.lists(st.sampled_from(tax.labels), min_size=1, max_size=9)))
    head, h = OntologyHead(4, tax, y=y, pooling=strength), 3 * torch.randn(5, 4)
    expected = by_the_equation(tax, y.sum(0).tolist(), strength, head(h))
    assert_close(head.eval()(h).sigmoid(), expected, atol=1e-4, rtol=0.02)


@pytest.mark.parametrize("multi_label", [True, False])
def test_an_unseen_label_follows_its_parent(device, multi_label):
    tax = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car"]})
    head, h = OntologyHead(2, tax, multi_label=multi_label).to(device), torch.eye(2, device=device)
    optimizer = torch.optim.Adam(head.parameters(), 0.1)
    for _ in range(50):
        optimizer.zero_grad()
        head.loss(head(h), tax.encode(["dog", "car"])).backward()
        optimizer.step()
    head.set_counts(["dog", "car"] * 50)
    p = head.eval().probabilities(head(h))
    assert_close(p[:, 2] / p[:, 0], torch.full_like(p[:, 0], 0.1 / 51), rtol=0.3, atol=0)


def test_an_unseen_label_under_a_sure_root_ranks_by_its_own_weights():
    tax = Taxonomy.from_dict({"root": ["seen", "unseen"]})
    head = OntologyHead(1, tax, y=["seen"] * 9).eval()
    head.scorer.own.weight.detach().copy_(torch.tensor([[0.0], [-1], [1]]))
    assert (head(torch.arange(-3.0, 3)[:, None])[:, 2].diff() > 0).all()


@pytest.mark.parametrize("multi_label", [True, False])
def test_a_strength_of_0_is_off(tax, multi_label):
    head, h = OntologyHead(6, tax, y=["cat"], pooling=0, multi_label=multi_label), torch.randn(2, 6)
    unshrunk = head.probabilities(head(h))
    assert torch.equal(head.eval().probabilities(head(h)), unshrunk)


@pytest.mark.parametrize("multi_label", [True, False])
def test_a_loss_changes_no_state(tax, multi_label):
    head = OntologyHead(6, tax, y=["cat"], multi_label=multi_label)
    before = copy.deepcopy(head.state_dict())
    head.loss(head(torch.randn(2, 6)), tax.encode(["cat", "car"])).backward()
    assert_close(head.state_dict(), before, atol=0, rtol=0)


def test_counts_are_replaced_or_kept(tax):
    head, counts = OntologyHead(6, tax, y=["car"]), tax.encode(["cat", "cat"]).sum(0).long()
    for y in (["cat", "cat"], torch.tensor([2, -100, 2]), [2, 2], tax.encode(["cat", "cat"])):
        head.set_counts(y)
        assert_close(head.pooling.counts, counts)
    head.set_counts(["cat", "car"], keep=True)
    assert_close(head.pooling.counts, counts + tax.encode(["car"])[0].long())


def test_a_head_that_counted_nothing_is_linear(tax):
    head, h = OntologyHead(6, tax), torch.randn(2, 6)
    assert torch.equal(head(h), head.eval()(h))


def test_an_averaged_copy_follows_the_counts(tax):
    head, h = OntologyHead(6, tax, y=["cat"]), torch.randn(2, 6)
    averaged = AveragedModel(head).eval()
    averaged(h)
    head.set_counts(["puppy", "car"])
    averaged.update_parameters(head)
    assert_close(averaged(h), copy.deepcopy(head).eval()(h))


def test_a_deep_chain_stays_sparse_and_finite():
    tax = Taxonomy.from_edges([(f"n{depth}", f"n{depth + 1}") for depth in range(2000)])
    head = OntologyHead(3, tax, y=["n1000"], pooling=4, transfer=False).eval()
    assert head(100 * torch.randn(2, 3)).isfinite().all()
    assert len(head.pooling._mixture.matrix.columns) < 350 * len(tax)  # 0.98 ** 350 is negligible.


def test_a_large_batch_is_shrunk_as_its_rows_are(tax, monkeypatch):
    pooling = OntologyHead(1, tax, y=["puppy", "cat", "car"]).pooling
    logits = torch.randn(3, 7, len(tax), requires_grad=True)
    whole = pooling(logits)
    monkeypatch.setattr("torch_onto.nn.pooling._CELLS_IN_CACHE", 30)
    in_parts = pooling(logits)
    assert_close(in_parts, whole)
    assert_close(*(torch.autograd.grad(own.sum(), logits) for own in (in_parts, whole)))

"""The heads' losses against PyTorch's own."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from strategies import taxonomies
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from torch_onto import Classifier, GCNLabelHead, LabelGraph, OntologyHead, Taxonomy
from torch_onto.nn import masked_bce

both_likelihoods = pytest.mark.parametrize("multi_label", [True, False])


def assert_same_loss(found, expected, logits):
    gradients = [torch.autograd.grad(loss, logits, retain_graph=True) for loss in (found, expected)]
    assert_close(found, expected)
    assert_close(*gradients)


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_multi_label_is_weighted_binary_cross_entropy(tax, device, smoothing):
    head, logits = (
        OntologyHead(6, tax).to(device),
        torch.randn(5, 8, device=device).requires_grad_(),
    )
    y, weight, positive, rows = torch.rand(5, 8), torch.rand(8), torch.rand(8), torch.rand(5)
    weights = {"weight": weight.tolist(), "sample_weight": rows.double().numpy()}
    found = head.loss(logits, y, pos_weight=positive, label_smoothing=smoothing, **weights)
    both = (rows[:, None] * weight).to(device)
    smoothed = (y * (1 - smoothing) + smoothing / 2).to(device)
    total = F.binary_cross_entropy_with_logits(
        logits, smoothed, both, reduction="sum", pos_weight=positive.to(device)
    )
    assert_same_loss(found, total / both.sum(), logits)
    assert_close(head.loss_mass(y, **weights), both.sum().cpu())


def test_binary_smoothing_is_that_of_two_classes():
    logits, y = torch.randn(9, 1), torch.randint(2, (9, 1))
    expected = F.cross_entropy(F.pad(logits, (1, 0)), y[:, 0], label_smoothing=0.2)
    assert_close(masked_bce(logits, y, label_smoothing=0.2), expected)


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("weighted", [False, True])
def test_single_label_is_cross_entropy_over_the_leaves(tax, device, smoothing, weighted):
    head = OntologyHead(6, tax, multi_label=False).to(device)
    leaves = torch.tensor(tax.leaves, device=device)
    paths = tax.encode(np.array(tax.labels)[tax.leaves]).to(device)
    logits = (30 * torch.randn(4, 8, device=device)).requires_grad_()
    weight = torch.rand(8, device=device) if weighted else None
    ours = partial(head.loss, logits, weight=weight, label_smoothing=smoothing)
    weight = weight[leaves] if weighted else torch.ones(5, device=device)
    theirs = partial(F.cross_entropy, logits @ paths.T, weight=weight, label_smoothing=smoothing)

    classes = torch.tensor([0, 3, -100, 1], device=device)
    indices = torch.where(classes < 0, classes, leaves[classes.clamp(min=0)])
    assert_same_loss(ours(indices), theirs(classes), logits)

    soft = torch.rand(4, 5, device=device).softmax(1)
    soft[0] = torch.eye(5)[2]
    rows = torch.rand(4, device=device)
    expected = theirs(soft, reduction="none") @ rows / (soft @ weight @ rows)
    assert_same_loss(ours(soft @ paths, sample_weight=rows), expected, logits)


@pytest.mark.parametrize("ends", [[], ["dog"]])
@pytest.mark.parametrize("multi_parent", ["all", "any"])
@both_likelihoods
def test_mixed_targets_give_the_mixed_loss(tax, multi_label, multi_parent, ends):
    tax = Taxonomy(tax.labels, tax.edges, None, multi_parent)
    head = OntologyHead(6, tax, multi_label=multi_label, ends=ends)
    first, second = tax.encode(["dog", "cat", "puppy"]), tax.encode(["car", "hound", "dog"])
    logits = torch.randn(3, 8, requires_grad=True)
    expected = 0.25 * head.loss(logits, first) + 0.75 * head.loss(logits, second)
    assert_same_loss(head.loss(logits, 0.25 * first + 0.75 * second), expected, logits)


@both_likelihoods
@given(tax=taxonomies())
def test_a_class_index_stands_for_its_encoded_label(tax, multi_label):
    head, y = OntologyHead(2, tax, multi_label=multi_label), tax.encode(tax.labels)
    logits, indices = torch.randn(len(tax), len(tax)), torch.arange(len(tax))
    assert_close(head.loss(logits, indices), head.loss(logits, y))
    assert_close(head.loss(logits[None], indices[None].numpy()), head.loss(logits, y))
    assert head.loss_mass(indices) == head.loss_mass(y)


@both_likelihoods
def test_a_frame_is_aligned_by_name(tax, multi_label):
    head, logits = OntologyHead(6, tax, multi_label=multi_label), torch.randn(2, 8)
    y = tax.encode(["cat", "car"])
    frame = pd.DataFrame(y.numpy(), columns=tax.labels)
    for columns in (tax.labels[::-1], ["car", "cat"]):
        assert_close(head.loss(logits, frame[columns]), head.loss(logits, y))
        assert_close(OntologyHead(6, tax, y=frame[columns]).pooling.counts, y.sum(0).long())
    with pytest.raises(ValueError, match='several columns for "cat"'):
        head.loss(logits, frame[["cat", "cat"]])


@both_likelihoods
@pytest.mark.parametrize("rows", [0, 3])
def test_a_batch_with_nothing_known_has_no_loss(tax, multi_label, rows):
    head, logits = OntologyHead(6, tax, multi_label=multi_label), torch.randn(rows, 8)
    assert head.loss(logits, torch.full((rows, 8), -1), label_smoothing=0.1) == 0


def test_minus_one_for_absent_is_refused(tax):
    y = 2 * tax.encode(["cat", "car"] * 4) - 1
    for take in (
        tax.complete,
        lambda y: tax.complete(pd.DataFrame(y.numpy(), columns=tax.labels)),
        lambda y: OntologyHead(6, tax, y=y),
        lambda y: OntologyHead(6, tax).loss(torch.zeros(y.shape), y),
        lambda y: masked_bce(torch.zeros(y.shape), y),
    ):
        with pytest.raises(ValueError, match=r"only -1 and \+1.*pass y == 1"):
            take(y)
        with pytest.warns(UserWarning, match=r"only -1 and \+1"):
            take(y[:2])
        take(y.where(y == 1, torch.nan))


def test_unknown_targets_are_not_mistaken_for_that():
    tax = Taxonomy.from_dict({"animal": ["dog", "cat"]})
    coarse, unknown = tax.encode(["animal"] * 20, partial=True), torch.full((20, 3), -1.0)
    for y in (coarse, unknown, torch.cat([coarse, unknown])):
        assert np.array_equal(tax.complete(y).toarray(), y)
        assert_close(masked_bce(torch.zeros(y.shape), y), np.log(2) * y.max().clamp(min=0))


def test_a_graph_counts_only_positives_so_either_coding_gives_it(tax):
    y = tax.encode(["cat", ["car", "dog"]] * 8)
    assert_close(*(LabelGraph.from_taxonomy(tax, own).to_dense() for own in (y, 2 * y - 1)))


@both_likelihoods
def test_where_targets_cannot_be_read_bad_ones_give_nan(tax, device, multi_label, monkeypatch):
    head = OntologyHead(6, tax, multi_label=multi_label).to(device)
    good = tax.encode(["cat", "dog"] * 4, partial=True).to(device)
    logits = torch.randn(8, 8, device=device)
    expected = head.loss(logits, good)
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: True)
    assert_close(head.loss(logits, good), expected)
    own_fault = 2 * good.clamp(min=0) - 1 if multi_label else torch.ones_like(good)
    for bad in (2 * good, torch.full((8,), 8, device=device), own_fault):
        assert head.loss(logits, bad).isnan()


@both_likelihoods
def test_the_loss_compiles_without_graph_breaks(tax, multi_label):
    head, logits = OntologyHead(6, tax, multi_label=multi_label), torch.randn(2, 8)
    compiled = torch.compile(head.loss, fullgraph=True, backend="eager")
    for y in (tax.encode(["cat", "car"]), torch.tensor([2, 5])):
        assert_close(compiled(logits, y), head.loss(logits, y))


class NoFloat64OnTheDevice(TorchDispatchMode):
    def __torch_dispatch__(self, func, _, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        assert not (getattr(result, "is_meta", False) and result.dtype == torch.float64), func
        return result


@pytest.mark.parametrize("multi_parent", ["all", "any"])
@pytest.mark.parametrize("options", [{}, {"head": GCNLabelHead, "transfer": True}])
@both_likelihoods
def test_a_step_reads_nothing_back_and_needs_no_float64(tax, multi_label, options, multi_parent):
    """The meta device holds no values, so whatever would wait for a GPU fails on it."""
    tax = Taxonomy(tax.labels, tax.edges, None, multi_parent)
    head = OntologyHead(6, tax, y=["cat"], multi_label=multi_label, **options)
    model, y = Classifier(torch.nn.Linear(3, 6), head).to("meta"), tax.encode(["cat", "car"])
    weights = {"weight": np.ones(8), "sample_weight": np.ones(2)}
    with NoFloat64OnTheDevice():
        head.reset_parameters()
        for targets in (y.to("meta"), y.double().numpy(), torch.tensor([2, 5], device="meta")):
            logits = model(torch.empty(2, 3, device="meta"))
            model.loss(logits, targets, label_smoothing=0.1, **weights).backward()
            assert model.loss_mass(targets, **weights).shape == ()
        assert model.probabilities(logits).is_meta
    assert all(parameter.grad.is_meta for parameter in model.parameters())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize("options", [{}, {"head": GCNLabelHead, "transfer": True}])
@both_likelihoods
def test_a_step_never_waits_for_cuda(tax, multi_label, options):
    head = OntologyHead(6, tax, y=["cat"], multi_label=multi_label, **options).cuda()
    h, y, indices = torch.randn(2, 6).cuda(), tax.encode(["cat", "car"]), torch.tensor([2, 5])
    targets = [y, y.cuda(), indices.cuda()]
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [head.loss(head(h), own) for own in targets]
        sum(losses).backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert_close(losses, losses[:1] * 3)

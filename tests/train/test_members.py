import numpy as np
import pytest
import torch
from torch import nn

from torch_onto import OntologyHead
from torch_onto.train.members import StackedHeads, StackedMlps
from torch_onto.train.tabular import SHAPES

MEMBERS, WIDTH = 3, 4


@pytest.mark.parametrize("shape", SHAPES)
def test_unstacked_networks_compute_what_the_stack_does(shape, device):
    stack, x = StackedMlps(SHAPES[shape], 5, MEMBERS).to(device), torch.randn(9, 5, device=device)
    stack(3 * x + 1)  # This moves the batch normalization's moments.
    expected = stack.eval()(x).flatten(0, 1).T
    torch.testing.assert_close(stack.unstacked().to(device)(x), expected, atol=1e-5, rtol=1e-4)


def test_each_member_has_its_own_dropout_at_the_stated_rate():
    stack = StackedMlps(SHAPES["words"], 5, MEMBERS)
    is_dropped = stack(torch.randn(100, 5)) == 0
    assert is_dropped.float().mean() == pytest.approx(0.5, abs=0.01)
    assert (is_dropped[0] == is_dropped[1]).float().mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("options", [{}, {"level_weights": [1, 2, 3]}, {"multi_label": False}])
def test_the_loss_is_the_sum_of_separate_heads_losses(tax, options):
    targets = tax.complete(["puppy", "car", "cat", "dog", "car"], partial=True)
    y, weights = torch.tensor(targets.toarray()).float(), torch.rand(5)
    head = OntologyHead(MEMBERS * WIDTH, tax, y=targets, **options)
    heads, h = StackedHeads(head, targets, MEMBERS), torch.randn(MEMBERS, WIDTH, 5)
    # Every vehicle is a car here.
    assert len(heads.scored) == len(tax) - head.multi_label

    logits = heads(h)
    whole = logits[..., heads.places]
    expected = sum(head.loss(own, y, sample_weight=weights) for own in whole.unbind(1))
    torch.testing.assert_close(heads.loss(logits, y[:, heads.scored], weights), expected)
    torch.testing.assert_close(heads.loss_mass(y[:, heads.scored]), head.loss_mass(y))

    head.scorer.load_state_dict(heads.averaged())
    torch.testing.assert_close(head.scorer(h.flatten(0, 1).T), whole.mean(1))


def test_weights_start_as_those_of_a_linear_layer():
    ours, theirs = StackedMlps(SHAPES["exact"], 50, 1).linears[0], nn.Linear(50, 256)
    spreads = [layer.weight.detach().std() for layer in (ours, theirs)]
    np.testing.assert_allclose(*spreads, rtol=0.03)

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from torch_onto import GCNLabelHead, LabelGraph, OntologyHead, OntologyTransfer, Taxonomy
from torch_onto.nn import (
    LevelTransfers,
    MultiLabel,
    ParentPooling,
    PerLevel,
    SingleLabel,
    linear_head,
    masked_bce,
    paper_head,
)

TWO_LEVELS = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car"]})
COARSE, FINE = TWO_LEVELS.levels


def test_the_papers_two_steps_and_their_blend():
    graphs, x = LabelGraph.per_level(TWO_LEVELS, [["dog", "car"]]), torch.randn(5, 4)
    head = OntologyHead(
        6, TWO_LEVELS, graph=graphs, x=x, head=GCNLabelHead, transfer=True, transfer_share=0.3
    )
    h = torch.randn(3, 6)
    assert_close(head.scorer.parts[1].x, x[FINE])
    coarse, fine = (part(h) for part in head.scorer.parts)
    from_fine, from_coarse = head.up[0](fine.sigmoid()), head.down[0](coarse.sigmoid())
    first, second = (head(h, level=level) for level in head.paper_steps)
    assert_close((first[:, FINE], first[:, COARSE]), (fine, from_fine))
    assert_close((second[:, COARSE], second[:, FINE]), (coarse, from_coarse))
    assert_close(head(h)[:, FINE], 0.7 * fine + 0.3 * from_coarse)
    assert_close(head(h)[:, COARSE], 0.7 * coarse + 0.3 * from_fine)


def test_transfers_chain_through_every_level(tax):
    head, h = OntologyHead(6, tax), torch.randn(3, 6)
    top, middle, bottom = tax.levels
    direct = head.scorer(h)
    downward, upward = head(h, level=0), head(h, level=2)
    assert_close(
        downward[:, bottom], head.down[1](head.down[0](direct[:, top].sigmoid()).sigmoid())
    )
    assert_close(upward[:, top], head.up[0](head.up[1](direct[:, bottom].sigmoid()).sigmoid()))
    assert_close(head(h, level=1)[:, middle], direct[:, middle])


@pytest.mark.parametrize("largest_dense", [0, 100], ids=["sparse", "dense"])
def test_transfers_start_from_the_taxonomy(tax, monkeypatch, largest_dense):
    monkeypatch.setattr("torch_onto.nn.levels.MAX_DENSE_TRANSFER", largest_dense)
    head, y = OntologyHead(6, tax, transfer=True), tax.encode(["cat", "car", "horse"])
    top, middle = (y[:, level] for level in tax.levels[:2])
    assert_close(head.up[0](middle).sigmoid(), top, atol=0.02, rtol=0)
    possible = [[1, 1, 0, 0], [0, 0, 1, 0], [1, 1, 1, 1]]  # Dog, cat, car, horse.
    assert_close(head.down[0](top).sigmoid(), torch.tensor(possible) / 2, atol=0.02, rtol=0)


def test_a_shallow_leaf_ignores_the_level_below(tax):
    head = OntologyHead(6, tax, transfer=True)
    head(torch.randn(3, 6))[:, tax.index("cat")].sum().backward()
    assert not head.up[1].weight.grad.any()
    assert head.down[0].weight.grad.any()


def test_without_transfers_each_level_is_direct(tax):
    graphs, h = LabelGraph.per_level(tax, ["dog"]), torch.randn(3, 6)
    head = OntologyHead(-1, tax, graph=graphs, transfer=False, head=linear_head)
    for level, part in zip(tax.levels, head.scorer.parts, strict=True):
        assert_close(head(h, level=0)[:, level], part(h))


def test_the_default_graph_reaches_every_child(tax):
    edges = OntologyHead(6, tax, x=torch.randn(8, 3)).scorer.shared.adjacency.edge_index.T.tolist()
    assert all(edge in edges for edge in tax.edge_index.T.tolist())


def test_large_levels_transfer_along_edges_only():
    tax = Taxonomy.from_dict({f"p{p}": [f"c{p}-{c}" for c in range(3)] for p in range(100)})
    head = OntologyHead(6, tax, head=linear_head, transfer=True)
    assert head.down[0].weight.shape == head.up[0].weight.shape == (300,)
    head(torch.randn(2, 6), level=0)[:, tax.index("c7-1")].sum().backward()
    assert head.scorer.bias.grad.nonzero().tolist() == [[tax.index("p7")]]


def test_a_sparse_transfer_is_a_dense_one_with_zeros():
    edge_index, p = torch.tensor([[0, 0, 2], [1, 3, 3]]), torch.rand(5, 3)
    transfer = OntologyTransfer(3, 4, edge_index=edge_index)
    dense = torch.zeros(3, 4).index_put(tuple(edge_index), transfer.weight)
    assert_close(transfer(p), p @ dense + transfer.bias)


@pytest.mark.parametrize("unknown", [-1, torch.nan])
def test_unknown_targets_have_no_loss_and_no_gradient(tax, device, unknown):
    head = OntologyHead(6, tax).to(device)
    logits = torch.randn(5, 8, device=device, requires_grad=True)
    y, known = (torch.rand_like(logits) < 0.5).float(), torch.rand_like(logits) < 0.7
    loss = head.loss(logits, y.where(known, unknown))
    assert_close(loss, F.binary_cross_entropy_with_logits(logits[known], y[known]))
    assert not torch.autograd.grad(loss, logits)[0][~known].any()
    assert masked_bce(logits, torch.full_like(y, unknown)) == 0


def test_level_weights_weigh_each_levels_mean():
    logits, y = torch.randn(2, 5), TWO_LEVELS.encode(["dog", "car"])
    coarse, fine = (
        F.binary_cross_entropy_with_logits(logits[:, c], y[:, c]) for c in (COARSE, FINE)
    )
    head = OntologyHead(6, TWO_LEVELS, level_weights=[1, 3])
    assert_close(head.loss(logits, y), (coarse + 3 * fine) / 4)


def test_single_label_is_a_softmax_over_paths(tax, device):
    head = OntologyHead(6, tax, multi_label=False).to(device)
    logits, leaves = torch.randn(3, 8, device=device), [tax.labels[leaf] for leaf in tax.leaves]
    paths = tax.encode(leaves).to(device)
    scores, classes = logits @ paths.T, torch.tensor([0, 3, 1], device=device)
    assert_close(head.probabilities(logits), scores.softmax(1) @ paths)
    assert_close(head.loss(logits, paths[classes]), F.cross_entropy(scores, classes))


@pytest.mark.parametrize("partial", [False, True])
def test_a_single_inner_label_means_any_leaf_below_it(tax, partial):
    head, logits = OntologyHead(6, tax, multi_label=False), torch.randn(2, 8)
    y = torch.cat([tax.encode(["dog"], partial=partial), torch.full((1, 8), -1)])
    assert_close(head.loss(logits, y), -head.probabilities(logits)[0, tax.index("dog")].log())


@pytest.mark.parametrize("multi_label", [True, False])
def test_no_child_is_likelier_than_its_parent(tax, multi_label):
    p = OntologyHead(6, tax, multi_label=multi_label).probabilities(5 * torch.randn(20, 3, 8))
    parents, children = tax.edge_index
    assert (p[..., parents] >= p[..., children]).all()
    assert 0 <= p.min() <= p.max() <= 1


def test_biases_start_from_the_known_frequencies(tax):
    y = tax.encode(["cat", "cat", "car", "dog"], partial=True)
    head = OntologyHead(6, tax, y=y)
    expected = ((y == 1).sum(0) + 0.5) / ((y >= 0).sum(0) + 1)
    for _ in range(2):
        assert_close(head(torch.zeros(6)).sigmoid(), expected)
        head.reset_parameters()


def test_a_path_may_stop_at_an_inner_label(tax):
    head, logits = OntologyHead(6, tax, multi_label=False, ends=["dog"]), torch.randn(1, 8)
    paths = tax.encode([*(tax.labels[leaf] for leaf in tax.leaves), "dog"])
    scores = logits @ paths.T
    assert_close(head.probabilities(logits), scores.softmax(1) @ paths)
    assert_close(head.loss(logits, paths[-1:]), -scores.log_softmax(1)[0, -1])
    sure = head.probabilities(20 * paths - 10)
    assert head.likeliest(sure).tolist() == [*tax.leaves, tax.index("dog")]


def test_without_shared_edges_a_single_label_head_is_a_flat_softmax(tax):
    head = OntologyHead(6, tax, multi_label=False, sharing=Taxonomy(tax.labels))
    logits = torch.randn(3, 8)
    assert_close(head.probabilities(logits)[:, tax.leaves], logits[:, tax.leaves].softmax(1))


def test_the_parts_give_what_the_keywords_do():
    tax, x, h = TWO_LEVELS, torch.randn(5, 4), torch.randn(3, 6)
    graphs, y = LabelGraph.per_level(tax, [["dog", "car"]]), tax.encode(["dog", "car", "cat"])
    torch.manual_seed(1)
    options = {"transfer": True, "pooling": 2, "level_weights": [1, 3], "y": y}
    by_keywords = OntologyHead(6, tax, graph=graphs, x=x, head=paper_head, **options).eval()
    torch.manual_seed(1)
    scorer = PerLevel(
        tax, [paper_head(6, g, x[c]) for g, c in zip(graphs, tax.levels, strict=True)]
    )
    transfer, pooling = LevelTransfers(tax), ParentPooling(tax, 2)
    likelihood = MultiLabel(tax, level_weights=[1, 3])
    head = OntologyHead(
        6, tax, y=y, head=scorer, transfer=transfer, pooling=pooling, likelihood=likelihood
    )
    logits = pooling(transfer(scorer(h)))
    assert torch.equal(head.eval()(h), logits)
    assert torch.equal(by_keywords(h), logits)
    assert by_keywords.loss(logits, y) == likelihood.loss(logits, y)


def test_the_scorer_changes_no_other_default(tax):
    default, other = (OntologyHead(6, tax, head=head) for head in (None, linear_head))
    assert repr(default) == repr(other)
    assert_close(other.scorer.bias, default.scorer.bias)
    assert len(list(other.parameters())) == 2


def test_a_built_scorer_is_used_as_it_is(tax):
    scorer, h = torch.nn.Linear(6, 8), torch.randn(3, 6)
    before = scorer(h)
    assert torch.equal(OntologyHead(6, tax, head=scorer, y=["cat"])(h), before)


def test_one_rule_decides(tax):
    p = torch.zeros(1, 8)
    p[0, tax.indices(["animal", "cat", "dog", "puppy"])] = torch.tensor([0.9, 0.48, 0.42, 0.42])
    many, one = OntologyHead(6, tax), OntologyHead(6, tax, multi_label=False)
    assert many.decide(p) == one.decide(p, 0.5) == [["animal"]]
    assert one.decide(p.numpy()) == many.decide(p, one_label=True) == [["cat"]]
    assert many.decide(p, torch.full((8,), 0.4)) == [["cat", "puppy"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda _: {"transfer_share": 0.3}, "Add transfer=True"),
        (lambda _: {"transfer": "learned"}, "transfer must be"),
        (lambda _: {"head": torch.nn.Linear(6, 7)}, r"modules of \[8\] labels, but they have \[7"),
        (lambda _: {"head": torch.nn.Linear(6, 8), "x": torch.eye(8)}, "would have no effect"),
        (lambda _: {"transfer": LevelTransfers(TWO_LEVELS)}, "must have the head's labels"),
        (lambda tax: {"likelihood": SingleLabel(tax), "ends": ["dog"]}, "replaces"),
        (
            lambda tax: {
                "head": GCNLabelHead(6, LabelGraph(torch.eye(8), labels=tax.labels[::-1]))
            },
            'Label 0 is "hound" in the module',
        ),
    ],
)
def test_parts_that_do_not_fit_are_refused(tax, options, message):
    with pytest.raises(ValueError, match=message):
        OntologyHead(6, tax, **options(tax))


def test_bad_input(tax):
    head, logits = OntologyHead(6, tax, multi_label=False), torch.randn(1, 8)
    with pytest.raises(ValueError, match=r"sample 0 has \['cat', 'car'\]"):
        head.loss(logits, tax.encode([["cat", "car"]]))
    with pytest.raises(ValueError, match="sample 0 has no label"):
        head.loss(logits, tax.encode([[]]))
    with pytest.raises(ValueError, match=r"y\[0, 0\] is 1.5"):
        masked_bce(logits, torch.full((1, 8), 1.5))
    with pytest.raises(ValueError, match=r"Taxonomy\.encode"):
        head.loss(logits, torch.tensor([3.0]))
    with pytest.raises(ValueError, match="level must be from 0"):
        head(torch.randn(1, 6), level=3)
    with pytest.raises(ValueError, match='Label 0 is "hound" in the graph but "animal"'):
        OntologyHead(6, tax, graph=LabelGraph(torch.eye(8), labels=tax.labels[::-1]))
    with pytest.raises(ValueError, match=r"graphs of \[8\] labels, but they have \[3\]"):
        OntologyHead(6, tax, graph=LabelGraph(torch.eye(3)))

import copy
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch_geometric.nn import ChebConv, GATConv, GCNConv, GINConv, GraphConv, SAGEConv

from torch_onto import GCNLabelHead, LabelGraph, label_features, load, save

LABELS = list("abcdefg")


@pytest.fixture
def graph():
    directed = torch.rand(7, 7).tril(-1) > 0.4
    return LabelGraph.from_adjacency(directed, labels=LABELS)


def through_layers(head, h, layer):
    weights = head.x
    for depth, conv in enumerate(head.convs):
        weights = layer(conv, F.leaky_relu(weights, 0.2) if depth else weights)
    return F.linear(h, weights.sigmoid() if head.final_act else weights, head.bias)


@pytest.mark.parametrize("batch", [2, 300], ids=["batch first", "weights first"])
@pytest.mark.parametrize("layers", [1, 2, 3])
@pytest.mark.parametrize("features", ["fixed", "learned"])
@pytest.mark.parametrize("final_act", [None, "sigmoid"])
def test_forward_equals_stacked_convs_and_the_dense_equation(
    graph, device, batch, layers, features, final_act
):
    x = torch.randn(7, 5) if features == "fixed" else None
    head = GCNLabelHead(6, graph, x, num_layers=layers, hidden_channels=9, final_act=final_act)
    nn.init.normal_(head.bias)
    head.to(device, torch.float64)
    assert all(type(conv) is GCNConv for conv in head.convs)
    h = torch.randn(batch, 6).to(head.x).requires_grad_()
    edges, a = (graph.edge_index.to(device), graph.edge_weight.to(h)), graph.to_dense().to(h)
    upstream = torch.randn(batch, 7).to(h)

    def with_gradients(logits):
        return logits, *torch.autograd.grad(logits, [h, *head.parameters()], upstream)

    found = with_gradients(head(h))
    for layer in (lambda conv, x: conv(x, *edges), lambda conv, x: a @ x @ conv.lin.weight.T):
        assert_close(found, with_gradients(through_layers(head, h, layer)), atol=1e-11, rtol=1e-11)


CONVOLUTIONS = {
    "sage": (SAGEConv, SAGEConv),
    "graph": (GraphConv, GraphConv),
    "gat": (
        partial(GATConv, heads=2),
        partial(GATConv, heads=2, concat=False, add_self_loops=False),
    ),
    "cheb": (partial(ChebConv, K=2),) * 2,
    "gcn with a bias": (partial(GCNConv, bias=True), partial(GCNConv, normalize=False)),
}


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_any_convolution_runs_and_is_saved(graph, name, tmp_path):
    (conv, reference), x, h = CONVOLUTIONS[name], torch.randn(7, 5), torch.randn(4, 6)
    head = GCNLabelHead(6, graph, x, conv=conv, hidden_channels=9)
    first, second = layers = nn.ModuleList([reference(5, 9), reference(9, 6)])
    layers.load_state_dict(head.convs.state_dict())
    edges = [graph.edge_index] if name in ("sage", "gat") else [graph.edge_index, graph.edge_weight]
    assert_close(head(h), h @ second(F.leaky_relu(first(x, *edges), 0.2), *edges).T)
    assert_close(head.to_linear()(h), head(h))
    save(head, tmp_path / "m.safetensors")
    loaded = load(tmp_path / "m.safetensors")
    save(loaded, tmp_path / "again.safetensors")
    assert torch.equal(load(tmp_path / "again.safetensors")(h), head(h))


def test_a_convolution_that_a_file_cannot_hold_is_handed_in(graph, tmp_path):
    def build():
        return GCNLabelHead(6, graph, conv=lambda *sizes: GINConv(nn.Linear(*sizes)))

    head, h = build(), torch.randn(4, 6)
    save(head, tmp_path / "m.safetensors")
    with pytest.raises(ValueError, match=r"load\(path, GCNLabelHead"):
        load(tmp_path / "m.safetensors")
    assert torch.equal(load(tmp_path / "m.safetensors", build())(h), head(h))


class Doubled(nn.Module):
    def forward(self, weight):
        return 2 * weight


def doubled(_module, _inputs, output):
    return 2 * output


CHANGES = {
    "hook": lambda convs: convs[1].register_forward_hook(doubled),
    "pre-hook": lambda convs: convs[0].register_forward_pre_hook(lambda _, x: (2 * x[0], *x[1:])),
    "inner hook": lambda convs: convs[0].lin.register_forward_hook(doubled),
    "message hook": lambda convs: convs[0].register_message_forward_hook(doubled),
    "swap": lambda convs: convs.__setitem__(0, SAGEConv(5, 400)),
    "swap for a default GCNConv": lambda convs: convs.__setitem__(1, GCNConv(400, 6)),
    "bias": lambda convs: setattr(convs[1], "bias", nn.Parameter(torch.ones(6))),
    "normalize": lambda convs: setattr(convs[1], "normalize", True),
    "patch": lambda convs: setattr(convs[1].lin, "forward", lambda x: x[:, :6]),
    "parametrization": lambda convs: nn.utils.parametrize.register_parametrization(
        convs[0].lin, "weight", Doubled()
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_layer_is_what_runs(graph, change):
    head, h = copy.deepcopy(GCNLabelHead(6, graph, torch.randn(7, 5))), torch.randn(4, 6)
    before = head(h)
    CHANGES[change](head.convs)
    assert not torch.allclose(head(h), before, atol=1e-3)
    assert_close(head(h), head.to_linear()(h))


def test_the_layers_run_only_while_they_are_hooked(graph, monkeypatch):
    head, seen, h = GCNLabelHead(6, graph), [], torch.randn(4, 6)
    with head.convs[1].register_full_backward_hook(lambda conv, *_: seen.append(conv)):
        head(h).sum().backward()
    assert seen == [head.convs[1]]
    with nn.modules.module.register_module_forward_hook(lambda conv, *_: seen.append(conv)):
        head(h)
    assert head.convs[0] in seen
    monkeypatch.setattr(head, "label_weights", pytest.fail)
    assert head(h).shape == (4, 7)


def test_features_that_are_changed_in_place_answer(graph):
    head, h = GCNLabelHead(6, graph, torch.randn(7, 5)), torch.randn(4, 6)
    head.x.normal_()
    assert_close(head(h), head.to_linear()(h))


def test_second_derivatives_and_per_sample_gradients(graph):
    head = GCNLabelHead(6, graph, torch.randn(7, 5)).double()
    h = torch.randn(2, 6, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda h: head(h).square(), h)
    assert_close(torch.func.grad(lambda row: head(row)[3])(h[0]), head.label_weights()[3])


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_the_jacobian_through_learned_features(graph):
    head = GCNLabelHead(6, graph)
    assert_close(torch.func.jacrev(head)(torch.randn(6)), head.label_weights())


def test_to_linear_is_an_independent_copy(graph):
    head, h = GCNLabelHead(6, graph), torch.randn(4, 6)
    nn.init.normal_(head.bias)
    linear, before = head.to_linear(), head(h)
    head.reset_parameters()
    assert type(linear) is nn.Linear
    assert_close(linear(h), before)


def test_loaded_features_answer(graph):
    first, second = (GCNLabelHead(6, graph, torch.randn(7, 5)) for _ in range(2))
    h = torch.randn(4, 6)
    second(h)
    nn.Sequential(second).load_state_dict(nn.Sequential(first).state_dict())
    assert_close(second(h), first(h))


@pytest.mark.parametrize("layers", [1, 2])
def test_lazy_in_channels(graph, layers):
    head = GCNLabelHead(-1, graph, num_layers=layers)
    twin, optimizer, h = copy.deepcopy(head), torch.optim.SGD(head.parameters()), torch.randn(4, 11)
    with torch.inference_mode():
        head(h)
    before = head.convs[-1].lin.weight.clone()
    head(h).sum().backward()
    optimizer.step()
    assert head.in_channels == 11
    assert not torch.equal(head.convs[-1].lin.weight, before)
    twin.load_state_dict(head.state_dict())
    assert_close(twin(h), head(h))


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_logits_start_about_as_large_as_linears(graph, scale):
    h = torch.randn(64, 512)
    ratio = (
        GCNLabelHead(512, graph, scale * torch.randn(7, 300))(h).std() / nn.Linear(512, 7)(h).std()
    )
    assert 0.5 < ratio < 2


def test_features_are_aligned_by_name(graph):
    class Encoder:
        def encode(self, texts):
            return np.array([[ord(text[0]), 1.0] for text in texts])

    x = label_features(LABELS, Encoder())
    for other in (
        label_features(LABELS[::-1], Encoder()),
        dict(reversed(list(zip(LABELS, x, strict=True)))),
        label_features([f"{label} described" for label in LABELS], Encoder()),
    ):
        assert_close(GCNLabelHead(6, graph, other).x, x)
    with pytest.raises(ValueError, match='no features for "a"'):
        GCNLabelHead(6, graph, label_features([*LABELS[1:], "z"], Encoder()))


def test_mismatches_are_errors(graph):
    head = GCNLabelHead(6, graph)
    with pytest.raises(ValueError, match=r"7 labels, but x has shape \[6, 5\]"):
        GCNLabelHead(6, graph, torch.randn(6, 5))
    with pytest.raises(ValueError, match="row 0 of x"):
        GCNLabelHead(6, graph, torch.full((7, 5), torch.nan))
    with pytest.raises(ValueError, match=r"takes \[..., 6\]"):
        head(torch.randn(2, 12))
    reordered = GCNLabelHead(6, LabelGraph(graph.to_scipy(), labels=LABELS[::-1]))
    with pytest.raises(ValueError, match="another order"):
        reordered.load_state_dict(head.state_dict())


def test_labels_that_cannot_be_told_apart_are_named():
    graph, x = LabelGraph(torch.eye(3), labels=["C", "Go", "C++"]), torch.eye(2)[[0, 1, 0]]
    with pytest.warns(UserWarning, match=r'"C", "C\+\+" have the same features'):
        GCNLabelHead(6, graph, x)
    head = GCNLabelHead(6, graph, x, freeze=False)
    head(torch.randn(2, 6))[:, 0].sum().backward()
    assert head.x.grad.any(1).tolist() == [True, False, False]

"""What every head and transfer does, just as nn.Linear does."""

import copy

import pytest
import safetensors.torch
import torch
from torch.testing import assert_close
from torch_geometric.nn import SAGEConv

from torch_onto import (
    GCNLabelHead,
    LabelGraph,
    OntologyHead,
    OntologyTransfer,
    Taxonomy,
    load,
    save,
)
from torch_onto.nn import paper_head, update_head

BUILDERS = {
    "gcn": lambda tax: GCNLabelHead(6, LabelGraph.from_taxonomy(tax), torch.randn(8, 5)),
    "learned gcn": lambda tax: GCNLabelHead(6, LabelGraph.from_taxonomy(tax), num_layers=3),
    "paper gcn": lambda tax: paper_head(6, LabelGraph.from_taxonomy(tax), torch.randn(8, 5)),
    "sage": lambda tax: GCNLabelHead(
        6, LabelGraph.from_taxonomy(tax), torch.randn(8, 5), conv=SAGEConv
    ),
    "own scorer": lambda tax: OntologyHead(6, tax, head=torch.nn.Linear(6, 8), y=["cat"]).eval(),
    "dense transfer": lambda _: OntologyTransfer(6, 8),
    "sparse transfer": lambda _: OntologyTransfer(6, 8, edge_index=[[0, 0, 5], [1, 7, 7]]),
    "ontology": lambda tax: OntologyHead(6, tax),
    "pooled": lambda tax: OntologyHead(6, tax, y=["cat", "dog", "car"]).eval(),
    "learned transfers": lambda tax: OntologyHead(6, tax, head=GCNLabelHead, transfer=True),
    "updated": lambda tax: (
        update_head(
            OntologyHead(6, tax.remove("puppy"), y=["cat", "hound"]).eval(), tax, torch.eye(8)
        ).head
    ),
    "per level": lambda tax: OntologyHead(6, tax, graph=LabelGraph.per_level(tax, ["horse"])),
    "single label": lambda tax: OntologyHead(6, tax, x=torch.randn(8, 5), multi_label=False),
    "one label a level": lambda _: OntologyHead(6, Taxonomy(["a", "b"], [("a", "b")])),
}


@pytest.fixture(params=BUILDERS)
def build(request, tax):
    return lambda: BUILDERS[request.param](tax)


@pytest.mark.parametrize("leading", [(), (1,), (0,), (2, 3), (2, 0)])
def test_shapes(build, device, leading):
    module = build().to(device)
    output = module(torch.randn(*leading, 6, device=device))
    assert output.shape == (*leading, module.out_channels)
    assert (module.in_features, module.out_features) == (6, module.out_channels)
    assert output.is_contiguous()
    output.sum().backward()


def test_the_current_weights_answer(build, device):
    module, h = build().eval(), torch.randn(4, 6)
    with torch.no_grad():
        before = module(h)
    module.to(device)(h.to(device)).square().sum().backward()
    assert all(parameter.grad is not None for parameter in module.parameters())
    torch.optim.AdamW(module.parameters(), 0.01, fused=True).step()
    with torch.no_grad():
        after = module(h.to(device)).cpu()
    assert not torch.allclose(after, before)

    fresh = build().eval()
    fresh(h)
    fresh.load_state_dict(safetensors.torch.load(safetensors.torch.save(module.state_dict())))
    assert_close(fresh(h), after)
    assert_close(copy.deepcopy(fresh).double()(h.double()).float(), after)


def test_reset_parameters_reaches_every_parameter(build, device):
    module = build().to(device)
    for parameter in module.parameters():
        parameter.detach().fill_(torch.nan)
    module.reset_parameters()
    assert all(parameter.isfinite().all() for parameter in module.parameters())


def test_a_state_dict_holds_everything(build):
    """Transformers and FSDP build a model without values, and then fill in its state_dict."""
    module, emptied, h = build().eval(), build().eval(), torch.randn(4, 6)
    for value in (*emptied.parameters(), *emptied.buffers()):
        value.detach().zero_()
    emptied.load_state_dict(module.state_dict())
    assert torch.equal(emptied(h), module(h))


def test_autocast_and_half_precision(build, device):
    module, h = build().to(device), torch.randn(4, 6, device=device)
    expected = module(h)
    with torch.autocast(device.type, torch.bfloat16):
        mixed = module(h)
    mixed.sum().backward()
    for output in (mixed, module.bfloat16()(h.bfloat16())):
        assert_close(output.float(), expected, atol=0.05, rtol=0.05)


def test_compile_without_graph_breaks(build):
    torch.compiler.reset()
    module, h = build(), torch.randn(4, 6)
    outputs = module(h), torch.compile(module, fullgraph=True, backend="aot_eager")(h)
    assert_close(*outputs)
    assert_close(*(torch.autograd.grad(out.sum(), list(module.parameters())) for out in outputs))


def test_export_with_any_batch_size(build):
    module, h = build(), torch.randn(500, 6)
    sizes = ({0: torch.export.Dim("batch")},)
    program = torch.export.export(module, (torch.randn(4, 6),), dynamic_shapes=sizes)
    assert_close(program.module()(h), module(h))


def test_repr_is_one_line(build):
    module = build()
    assert repr(module).startswith(f"{type(module).__name__}(6, {module.out_channels}")
    assert "\n" not in repr(module)


def test_save_and_load(build, tmp_path):
    module, h = build().eval(), torch.randn(4, 6)
    save(module, tmp_path / "m.safetensors")
    loaded = load(tmp_path / "m.safetensors")
    assert repr(loaded) == repr(module)
    assert torch.equal(loaded(h), module(h))

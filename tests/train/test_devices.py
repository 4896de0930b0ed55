"""Placement. The meta device stands in for a GPU: it has no values, so reading one back raises."""

import pickle

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from torch_onto import Classifier, OntologyClassifier, OntologyHead, Taxonomy, compare
from torch_onto.nn.backbones.tabular import Standardize
from torch_onto.train import Recipe, Rows, choose_device, fit, predict
from torch_onto.train.run import Run

TAXONOMY = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car"]})
Y = TAXONOMY.encode(["dog", "cat", "car"] * 10).double().numpy()
X = Y + np.random.default_rng(0).normal(0, 0.2, Y.shape)
QUICK = {"members": 1, "epochs": 10, "shape": "exact", "pooling": 0.25}


class Record(torch.overrides.TorchFunctionMode):
    """Notes the device and the dtype of every tensor that is made."""

    def __init__(self):
        self.seen = set()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if isinstance(result := func(*args, **kwargs or {}), torch.Tensor):
            self.seen.add((result.device.type, result.dtype))
        return result


def new_run(device, multi_label=True, offset=0, **recipe):
    scaler = Standardize(5).fit(X + offset, np.arange(30))
    head = OntologyHead(8, TAXONOMY, y=Y, multi_label=multi_label)
    model = Classifier(nn.Sequential(scaler, nn.Linear(5, 8)), head)
    data = Rows(X + offset, Y, sample_weight=np.ones(30))
    return Run(model, data, Recipe(batch_size=8, **recipe), torch.device(device))


@pytest.mark.parametrize("multi_label", [True, False])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_an_epoch_reads_nothing_back_and_sends_no_float64(multi_label, offset):
    run = new_run("meta", multi_label, offset, optimizer="sgd")
    with Record() as record:
        assert run.train_epoch(lambda: None).is_meta
    assert ("meta", torch.float32) in record.seen
    assert ("meta", torch.float64) not in record.seen


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize("multi_label", [True, False])
def test_an_epoch_never_waits_for_cuda(multi_label):
    run = new_run("cuda", multi_label)
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = run.train_epoch(lambda: None)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert losses.isfinite().all()


def test_the_choice_of_a_device(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    monkeypatch.setattr(torch.accelerator, "current_device_index", lambda: 0)
    assert [str(choose_device(name)) for name in (None, "auto", "cuda")] == ["cuda:0"] * 3
    assert choose_device(None, nn.Linear(1, 1, device="meta")).type == "meta"
    assert choose_device(None, Standardize(1).to("meta")).type == "meta"  # It has only buffers.
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert str(choose_device()) == "cuda:1"
    monkeypatch.setenv("ACCELERATE_USE_CPU", "1")
    assert str(choose_device()) == "cpu"
    for name in ("cuda:2", "gpu", "mps"):
        with pytest.raises(ValueError, match="Choose from auto, cpu, cuda:0, cuda:1"):
            choose_device(name)


def test_prediction_runs_on_the_device_and_leaves_the_model_where_it_was(device):
    model, seen = Classifier(nn.Linear(5, 8), OntologyHead(8, TAXONOMY, y=Y)), []
    model.backbone.register_forward_hook(lambda *call: seen.append(call[2].device.type))
    assert_close(predict(model, X, device=device), predict(model, X, device="cpu"))
    predict(model, X)
    assert seen == [device.type, "cpu", choose_device().type]
    assert model.backbone.weight.is_cpu
    assert model.training


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_the_estimator_trains_predicts_and_refines_on_the_device(blobs, device, offset):
    x, labels, tax = blobs[0] + offset, np.array(blobs[1]), blobs[2]
    model = OntologyClassifier(tax.remove("bus"), device=device, **QUICK | {"pooling": None})
    with Record() as record:
        model.fit(x[labels != "bus"], labels[labels != "bus"])
        model.update(tax, tax.encode(tax.labels))
        assert (model.refine(x[:16], labels[:16]).predict(x) == labels).mean() > 0.9
    assert {kind for kind, _ in record.seen} == {"cpu", device.type}
    assert ("cuda", torch.float64) not in record.seen
    assert b"cuda:" not in pickle.dumps(model.model_)  # It must open on a machine with no GPU.


@pytest.mark.parametrize("backbone", [None, lambda: nn.Linear(6, 8)])
def test_compare_runs_on_the_device(blobs, device, backbone):
    options = {"backbone": backbone, "recipe": Recipe(epochs=2), "epochs": 2, "progress": False}
    with Record() as record:
        compare(*blobs, seeds=2, test=range(20), device=device, **options)
    assert {kind for kind, _ in record.seen} == {"cpu", device.type}


@pytest.mark.parametrize("recipe", [Recipe(precision="float32"), Recipe.paper(iterations=2, lr=1)])
def test_float32_beats_the_environment_and_tf32(monkeypatch, device, recipe):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    model, seen = Classifier(nn.Linear(5, 8), OntologyHead(8, TAXONOMY)), set()
    kernels = [torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn]

    def precisions():
        return tuple(kernel.fp32_precision for kernel in kernels)

    def note(module, _, output):
        if module.training:
            seen.add((output.dtype, *precisions()))

    model.backbone.register_forward_hook(note)
    before = precisions()
    fit(model, Rows(X, Y), recipe=recipe, progress=False, device=device)
    assert seen == {(torch.float32, "ieee", "ieee", "ieee")}
    assert precisions() == before
    fit(model, Rows(X, Y), recipe=Recipe(iterations=1), progress=False, device=device)
    assert (torch.bfloat16, *before) in seen

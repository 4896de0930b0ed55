"""Two real processes train as one does. This file is also the program that they run."""

import subprocess
import sys

import torch
from torch import nn
from torch.testing import assert_close

from torch_onto import Classifier, LabelGraph, OntologyHead, Taxonomy
from torch_onto.train import Recipe, fit, load_weights


def build():
    torch.manual_seed(0)
    tax = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car"]})
    y = tax.encode([["dog", "car"], ["cat"]] * 8)
    head = OntologyHead(6, tax, graph=LabelGraph.per_level(tax, y), x=torch.randn(5, 4))
    return Classifier(nn.Linear(3, 6), head), list(zip(torch.randn(16, 3), y, strict=True))


def train(batch_size, checkpoint=None):
    model, data = build()
    options = {"optimizer": "sgd", "lr": 0.5, "update": "two-step", "precision": "float32"}
    recipe = Recipe(epochs=3, batch_size=batch_size, **options)
    fit(model, data, data, recipe=recipe, checkpoint=checkpoint, progress=False)
    return model.cpu()


def test_two_processes_equal_one(tmp_path, cpu_environment):
    path = tmp_path / "c.safetensors"
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [sys.executable, *launch, __file__, path]
    subprocess.run(command, env=cpu_environment, check=True, timeout=300)
    together, _ = build()
    load_weights(together, path)
    assert_close(together.state_dict(), train(batch_size=8).state_dict())


if __name__ == "__main__":
    train(batch_size=4, checkpoint=sys.argv[1])

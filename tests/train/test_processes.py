"""Two real processes train as one does. This file is also the program that they run."""

import sys

import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.testing import assert_close

from torch_onto import Classifier, GCNLabelHead, LabelGraph, OntologyHead, Taxonomy
from torch_onto.graph import count_cooccurrence
from torch_onto.metrics import average_precision
from torch_onto.train import Recipe, fit
from torch_onto.train.processes import processes

TAXONOMY = Taxonomy.from_dict({"animal": ["dog", "cat", "fox"], "vehicle": ["car"]})


def outcomes(process=0, count=1):
    """For 19 samples, some with unknown targets, in batches of 8."""
    torch.manual_seed(0)
    y = TAXONOMY.encode((["dog", "car", "animal", "cat", "car"] * 4)[:19], partial=True)
    data, own = list(zip(torch.randn(19, 3), y, strict=True)), y[process::count]
    graph = LabelGraph.from_cooccurrence(own, labels=TAXONOMY, sharded=True)
    counts = count_cooccurrence(own, sharded=True).toarray()
    found = {"counts": torch.from_numpy(counts), "graph": graph.to_dense()}
    for name, options, update in [
        ("default", {}, "joint"),
        ("single", {"multi_label": False}, "joint"),
        (
            "paper",
            {"graph": graph, "head": GCNLabelHead, "level_weights": [1, 3], "transfer": True},
            "two-step",
        ),
    ]:
        torch.manual_seed(0)
        model = Classifier(nn.Linear(3, 6), OntologyHead(6, TAXONOMY, **options))
        settings = {"optimizer": "sgd", "lr": 0.5, "update": update, "precision": "float32"}
        recipe = Recipe(epochs=3, batch_size=8 // count, **settings)
        history = fit(model, data, data[:7], recipe=recipe, score=score, progress=False)
        grads = {f"grad {k}": p.grad for k, p in model.named_parameters() if p.grad is not None}
        figures = {"figures": torch.tensor(history.losses + history.scores)}
        everything = model.state_dict() | (grads if update == "joint" else {}) | figures
        found |= {f"{name} {key}": value.cpu().contiguous() for key, value in everything.items()}
    return found


def score(probabilities, y):
    return average_precision(probabilities, y).micro


def test_two_processes_equal_one(tmp_path, torchrun):
    torchrun(__file__, tmp_path)
    expected = outcomes()
    for process in range(2):
        assert_close(load_file(tmp_path / f"{process}.safetensors"), expected)


if __name__ == "__main__":
    state = processes()
    found = outcomes(state.process_index, state.num_processes)
    save_file(found, f"{sys.argv[1]}/{state.process_index}.safetensors")

"""Saving, loading, exporting and updating a model, on synthetic trees."""

import copy
import logging
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from inputs import blobs, tree
from safetensors.torch import load_file, save_file
from timing import Python, command, race, race_header
from torch import nn

from torch_onto import OntologyClassifier, OntologyHead, export, load, save, update_head

EXPORT = """
import sys, torch, torch_onto
model = torch_onto.load(sys.argv[1]).model_
model.forward = lambda x: model.probabilities(model.head(model.backbone(x)))
sizes = ({0: torch.export.Dim.AUTO},)
torch.onnx.export(model, (torch.zeros(2, 30),), sys.argv[2], dynamic_shapes=sizes, verbose=False)
"""


def saving(path):
    def whole(head):
        save(head, path)
        return load(path).state_dict()

    def pickled(head):
        torch.save(head, path)
        return torch.load(path, weights_only=False).state_dict()

    def bare(head):
        save_file(head.state_dict(), path)
        return {name: tensor.clone() for name, tensor in load_file(path).items()}

    def agree(own, *others):
        torch.testing.assert_close([own, own], list(others))

    race_header("save, then load", "torch-onto", "torch.save", "the weights alone")
    for size in (30, 5000, 50_000):
        head = OntologyHead(512, tree(size))
        jobs = (partial(job, head) for job in (whole, pickled, bare))
        race(f"{size:,} labels", *jobs, agree=agree)


def answers(path, x):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: x})[0]


def by_hand(model, path):
    model = copy.deepcopy(model)
    model.forward = lambda x: model.probabilities(model.head(model.backbone(x)))
    sizes = ({0: torch.export.Dim.AUTO},)
    torch.onnx.export(model, (torch.zeros(2, 30),), path, dynamic_shapes=sizes, verbose=False)


def exporting(folder):
    own, other, stored = (folder / name for name in ("a.onnx", "b.onnx", "model.safetensors"))
    race_header("export to ONNX, labels", "torch-onto", "torch.onnx.export")
    for size in (30, 500, 5000):
        table = blobs(tax := tree(size), 200)
        labels, x = table.pop("label").tolist(), table.to_numpy(np.float32)
        model = OntologyClassifier(tax, epochs=1, shape="clean", pooling=1).fit(x, labels)
        save(model, stored)

        def agree(*_, x=x, expected=model.predict_label_proba(x)):  # noqa: B008
            for path in (own, other):
                np.testing.assert_allclose(answers(path, x), expected, atol=1e-3)

        jobs = partial(export, model, own), partial(by_hand, model.model_, other)
        race(f"{size:,}, the function", *jobs, agree=agree, rounds=1)
        ours = command("export", stored, "--out", own, "--overwrite")
        peer = Python("-c", EXPORT, stored, other)
        race(f"{size:,}, the command", ours, peer, agree=agree, once=True)


@torch.no_grad()
def updating():
    """The peer only copies the rows by label. Its new labels say nothing until they are trained."""

    def widened(linear, old, new):
        larger, rows = nn.Linear(512, len(new)), {label: row for row, label in enumerate(new)}
        kept = torch.tensor([rows[label] for label in old])
        larger.weight[kept], larger.bias[kept] = linear.weight, linear.bias
        return larger

    race_header("1% more labels, from", "update_head", "a wider nn.Linear")
    for size in (100, 5000, 50_000):
        old, new, h = tree(size), tree(size + size // 100), torch.randn(2, 512)
        head, linear = OntologyHead(512, old), nn.Linear(512, size)
        linear.weight, linear.bias = head.scorer.own.weight, head.heads[0].bias

        def agree(update, larger, h=h, size=size):
            torch.testing.assert_close(update.head(h)[:, :size], larger(h)[:, :size])

        jobs = partial(update_head, head, new), partial(widened, linear, old, new)
        race(f"{size:,}", *jobs, agree=agree)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as name:
        saving(Path(name, "head"))
        updating()
        exporting(Path(name))

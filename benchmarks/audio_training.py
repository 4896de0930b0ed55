"""Time to the same UrbanSound8K score, against the paper's backbone in plain float32 PyTorch.

The peer trains on folds 1 and 2 for a fixed time. Ours then trains from scratch for 1, 2, 4, ...
epochs until it scores as well on fold 10. Where the processor has bfloat16, the paper's backbone is
also timed with and without it. Usage: audio_training.py [DATA [SECONDS]].
"""

import copy
import itertools
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from timing import duration, print_header, print_row, race, race_header, run_once
from torch import nn

from torch_onto import Classifier, OntologyHead
from torch_onto.audio import AudioClips, LogMel, SpectrogramAugment, extract_features
from torch_onto.datasets import UrbanSound8K
from torch_onto.metrics import f1_score, top_label
from torch_onto.nn import Cnn9Lstm, LightCnn
from torch_onto.train import Recipe, fit, predict
from torch_onto.train.precision import has_native_bfloat16


def plain(train, leaves, seconds):
    """Adam and a softmax, which learn far faster than the paper's SGD."""
    backbone = Cnn9Lstm().to(memory_format=torch.contiguous_format)
    model = Classifier(backbone, nn.Linear(512, len(leaves)))
    optimizer, start = torch.optim.Adam(model.parameters(), 1e-3), time.perf_counter()
    while True:
        for x, y in torch.utils.data.DataLoader(train, 32, shuffle=True):
            optimizer.zero_grad()
            F.cross_entropy(model(x), y[:, leaves]).backward()
            optimizer.step()
            if time.perf_counter() - start > seconds:
                return model


def light(train, taxonomy, epochs):
    backbone = nn.Sequential(SpectrogramAugment(crop=LogMel().frames(2)), LightCnn())
    model = Classifier(backbone, OntologyHead(-1, taxonomy, multi_label=False))
    fit(model, train, recipe=Recipe(epochs=epochs), progress=False)
    return model


def precisions(train, taxonomy):
    """Two steps of fit for the paper's backbone, as it chooses and in float32."""
    clips = torch.utils.data.Subset(train, range(64))

    def losses(precision):
        torch.manual_seed(0)
        model = Classifier(Cnn9Lstm(), OntologyHead(512, taxonomy))
        recipe = Recipe(epochs=1, batch_size=32, precision=precision)
        return fit(model, clips, recipe=recipe, progress=False).losses

    jobs = partial(losses, "auto"), partial(losses, "float32")
    race_header("the paper's backbone", "bfloat16", "float32")
    agree = partial(torch.testing.assert_close, atol=0, rtol=0.05)
    race("two steps, batch of 32", *jobs, agree=agree)
    convs, x = [], train[0][0].expand(32, 1, -1, -1)
    for layer in Cnn9Lstm().convs:
        convs += [(layer, x)] * isinstance(layer, nn.Conv2d)
        x = layer(x).detach()

    def convolutions(dtype):
        own = [(copy.deepcopy(conv).to(dtype), x.to(dtype, copy=True)) for conv, x in convs]
        own = [(conv, x.requires_grad_(), conv(x).detach()) for conv, x in own]
        return lambda: [torch.autograd.grad(c(x), (x, c.weight), grad)[1] for c, x, grad in own]

    def same_gradients(*sides):
        return all((a - b).norm() < 0.05 * b.norm() for a, b in zip(*sides, strict=True))

    jobs = map(convolutions, (torch.bfloat16, torch.float32))
    race("one step's convolutions alone", *jobs, agree=same_gradients)


def one_epoch(train, taxonomy):
    """One epoch of the light CNN: ``fit`` against a plain float32 loop with the same settings."""

    def build():
        torch.manual_seed(0)
        return Classifier(LightCnn(), nn.Linear(256, len(taxonomy)))

    def ours(clips):
        recipe = Recipe(epochs=1, schedule="constant")
        return np.mean(fit(build(), clips, recipe=recipe, progress=False).losses)

    def peer(clips):
        model, losses = build().to(memory_format=torch.contiguous_format), []
        optimizer = torch.optim.AdamW(model.parameters(), Recipe.lr, weight_decay=0.1, fused=True)
        for x, y in torch.utils.data.DataLoader(clips, 32, shuffle=True):
            optimizer.zero_grad()
            (loss := F.binary_cross_entropy_with_logits(model(x), y)).backward()
            optimizer.step()
            losses.append(loss.item())
        return np.mean(losses)

    race_header("an epoch of the light CNN, clips", "fit", "a plain loop")
    for count in (64, 640, 6400):
        rows = np.random.default_rng(0).integers(len(train), size=count).tolist()
        jobs = (partial(job, torch.utils.data.Subset(train, rows)) for job in (ours, peer))
        agree = partial(np.testing.assert_allclose, rtol=0.1)
        race(f"{count:,}", *jobs, agree=agree, once=count > 1000)


def main(root="../shared/data", seconds=600):
    data = UrbanSound8K(Path(root, "urbansound8k"))
    train, test = (
        AudioClips(extract_features(files, progress=False), y, frames=LogMel().frames(4))
        for files, y, _ in (data.recordings(1, 2), data.recordings(10))
    )
    leaves = data.taxonomy.leaves
    one_epoch(train, data.taxonomy)
    if has_native_bfloat16(torch.device("cpu")):
        precisions(train, data.taxonomy)

    def measured(name, columns, job, *arguments):
        torch.manual_seed(0)
        model, taken, peak = run_once(partial(job, train, *arguments))
        scores = test.pool(predict(model, test), "mean")[:, columns]
        f1 = f1_score(top_label(scores), test.y[:, leaves]).macro
        print_row(name, duration(taken), f"{f1:.3f}", peak)
        return f1

    print_header("UrbanSound8K", "training time", "fine macro F1", "peak")
    target = measured("the paper's backbone", slice(None), plain, leaves, float(seconds))
    for epochs in (2**power for power in itertools.count()):
        f1 = measured(f"ours, epochs={epochs}", leaves, light, data.taxonomy, epochs)
        if f1 >= target or epochs > 100:
            break


if __name__ == "__main__":
    main(*sys.argv[1:])

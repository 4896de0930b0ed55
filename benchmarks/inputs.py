"""The inputs and steps that several benchmarks share."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from torch_onto import Taxonomy


def data_folder():
    """The script's first argument."""
    return Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data")


def tree(size):
    return Taxonomy.from_edges([(f"n{n // 8}", f"n{n}") for n in range(1, size)])


def blobs(tax, rows, *, classes=8, width=30):
    """A table of well separated classes, with a column of their labels."""
    rng = np.random.default_rng(0)
    own = rng.integers(classes, size=rows)
    centres = 4 * rng.normal(size=(classes, width))
    table = pd.DataFrame((centres[own] + rng.normal(size=(rows, width))).round(4)).add_prefix("f")
    return table.assign(label=np.array(tax.labels)[tax.leaves][own]).rename_axis("id")


def training_step(module, h, y, loss=torch.nn.functional.binary_cross_entropy_with_logits):
    optimizer = torch.optim.SGD(module.parameters(), 1e-3)

    def step():
        optimizer.zero_grad()
        h.grad = None
        loss(module(h), y).backward()
        optimizer.step()

    return step

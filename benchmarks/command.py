"""Importing, saving and the command, each against the least that the job could take."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from timing import print_race, print_race_header, tree

from torch_onto import OntologyClassifier, OntologyHead, load, save

# What a user would write without the command, for the same model.
PREDICT = """
import sys, pandas, torch_onto
model = torch_onto.load(sys.argv[1])
table = pandas.read_csv(sys.argv[2], index_col="id")
answers = pandas.Series(model.predict(table), table.index.rename("input"), name="labels")
answers.to_csv(sys.stdout)
"""
TRAIN = """
import sys, pandas, torch_onto
table = pandas.read_csv(sys.argv[1], index_col="id").sample(frac=0.8, random_state=0)
labels, taxonomy = table.pop("label").tolist(), torch_onto.Taxonomy.read(sys.argv[2])
torch_onto.save(torch_onto.OntologyClassifier(taxonomy).fit(table, labels), sys.argv[3])
"""


def python(*arguments):
    command = [sys.executable, "-W", "ignore", *map(str, arguments)]
    return partial(subprocess.check_output, command)


def starting():
    print_race_header("a new process", "torch-onto", "the limit")
    for name, ours, limit in [
        ("GCNLabelHead", ["-c", "from torch_onto import GCNLabelHead"], "torch_geometric"),
        ("--help", ["-m", "torch_onto", "--help"], "typer"),
    ]:
        jobs = python(*ours), python("-c", f"import {limit}")
        print_race(f"{name}, against importing {limit}", *jobs, memory=False)


def saving(folder):
    print_race_header("save, then load", "torch-onto", "safetensors alone")
    for size in (30, 5000, 50_000):
        head, path = OntologyHead(512, tree(size)), folder / "head.safetensors"

        def whole(head=head, path=path):
            save(head, path)
            return load(path).state_dict()

        def bare(head=head, path=path):
            save_file(head.state_dict(), path)
            return {name: tensor.clone() for name, tensor in load_file(path).items()}

        torch.testing.assert_close(whole(), bare())
        print_race(f"{size:,} labels", whole, bare)


def training(folder):
    """The command also writes checkpoints, scores the other fifth and draws a report."""
    tax, rng = tree(30), np.random.default_rng(0)
    path, taxonomy, bare = (folder / name for name in ("a.csv", "a.json", "bare.safetensors"))
    tax.write(taxonomy)
    print_race_header("torch-onto train, rows", "the command", "pandas and the estimator")
    for rows in (200, 2000):
        columns = rng.choice(tax.leaves[:8], rows)
        table = pd.DataFrame(np.eye(30)[columns] * 20 + rng.normal(size=(rows, 30))).add_prefix("f")
        labels = np.array(tax.labels)[columns].tolist()
        table.assign(label=labels).to_csv(path, index_label="id")
        options = ["--taxonomy", taxonomy, "--out", folder / "run", "--overwrite"]
        command = python("-m", "torch_onto", "train", path, *options)
        script = python("-c", TRAIN, path, taxonomy, bare)
        print_race(f"{rows:,}", command, script, budget=0, min_rounds=1, memory=False)
        answers = [label for _, [label] in load(folder / "run").predict(path)]
        assert answers == load(bare).predict(table).tolist() == labels


def predicting(folder):
    tax, rng, model = tree(300), np.random.default_rng(0), folder / "model.safetensors"
    table = pd.DataFrame(rng.normal(size=(100_000, 40)).round(4)).add_prefix("f")
    labels = rng.choice(np.array(tax.labels)[tax.leaves], 500).tolist()
    save(OntologyClassifier(tax, epochs=1, shape="clean").fit(table[:500], labels), model)
    print_race_header("torch-onto predict, rows", "the command", "pandas and the estimator")
    for rows in (10, 100_000):
        table[:rows].to_csv(path := folder / "table.csv", index_label="id")
        jobs = (
            python("-m", "torch_onto", "predict", model, path),
            python("-c", PREDICT, model, path),
        )
        assert jobs[0]() == jobs[1]()
        print_race(f"{rows:,}", *jobs, min_rounds=1, memory=False)


if __name__ == "__main__":
    starting()
    with tempfile.TemporaryDirectory() as name:
        saving(Path(name))
        training(Path(name))
        predicting(Path(name))

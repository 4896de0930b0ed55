"""Each command on models, in a new process, against the script that a user would write instead.

The scripts have the same networks, so they are limits and not rivals. The data is synthetic.
"""

import io
import operator
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from inputs import blobs, tree
from timing import Python, command, race, race_header

from torch_onto import OntologyClassifier, load, save

READ = """
import sys, pandas, torch_onto
table = pandas.read_csv(sys.argv[1], index_col="id")
labels = table.pop("label").tolist()
"""
TRAIN = f"""{READ}
model, kept = torch_onto.OntologyClassifier(torch_onto.Taxonomy.read(sys.argv[2])), len(table) // 5
torch_onto.save(model.fit(table[kept:], labels[kept:]), sys.argv[3])
"""
PREDICT = f"""{READ}
answers = torch_onto.load(sys.argv[2]).predict(table)
pandas.Series(answers, table.index.rename("input"), name="labels").to_csv(sys.stdout)
"""
EVALUATE = f"""{READ}
from sklearn.metrics import average_precision_score
model = torch_onto.load(sys.argv[2])
y, scores = model.taxonomy.encode(labels).numpy(), model.predict_label_proba(table)
some = y.any(0) & ~y.all(0)
print("%.3f" % average_precision_score(y[:, some], scores[:, some], average="macro"))
average_precision_score(y[:, ~y.all(0)], scores[:, ~y.all(0)], average="micro")
"""
COMPARE = f"""{READ}
print(torch_onto.compare(table, labels, torch_onto.Taxonomy.read(sys.argv[2]), seeds=2, epochs=5))
"""
LISTEN = """
import pathlib, sys, librosa, numpy, torch, torch_onto
predictor = torch_onto.load(sys.argv[2])
settings = dict(sr=32000, n_fft=1024, hop_length=500, n_mels=64, fmin=50, fmax=14000)
files = sorted(pathlib.Path(sys.argv[1]).rglob("*.wav"))
waves = (librosa.load(file, sr=32000)[0] for file in files)
mels = [librosa.feature.melspectrogram(y=wave, **settings).T for wave in waves]
with torch.no_grad():
    for batch in torch.tensor(librosa.power_to_db(numpy.array(mels), top_db=None)).split(32):
        scores = predictor.model.probabilities(predictor.model(batch))
        print(*(label for [label] in predictor.decode(scores.numpy())))
"""
BUILD = """
from torch_onto import GCNLabelHead, LabelGraph
GCNLabelHead(8, LabelGraph([[1]]))
"""


def starting():
    race_header("a new process", "torch-onto", "importing alone")
    for name, ours, limit in [
        ("importing and building GCNLabelHead", Python("-c", BUILD), "torch_geometric"),
        ("importing OntologyHead", Python("-c", "from torch_onto import OntologyHead"), "torch"),
        ("--help", command("--help"), "typer"),
    ]:
        race(f"{name}, against {limit}", ours, Python("-c", f"import {limit}"))


def training(tax, path, taxonomy, folder):
    race_header("torch-onto train, rows", "the command", "pandas and the estimator")
    for rows in (200, 2000, 20_000):
        (table := blobs(tax, rows)).to_csv(path)
        run, bare, labels = folder / "run", folder / "bare.safetensors", table.pop("label").tolist()

        def agree(*_, run=run, bare=bare, table=table, labels=labels):
            answers = [label for _, [label] in load(run).predict(path)]
            return answers == load(bare).predict(table).tolist() == labels

        ours = command("train", path, "--taxonomy", taxonomy, "--out", run, "--overwrite")
        race(f"{rows:,}", ours, Python("-c", TRAIN, path, taxonomy, bare), agree=agree, once=True)


def comparing(tax, path, taxonomy):
    race_header("torch-onto compare, rows", "the command", "pandas and the function")
    for rows in (200, 2000, 20_000):
        blobs(tax, rows).to_csv(path)
        ours = command("compare", path, "--taxonomy", taxonomy, "--seeds", 2, "--epochs", 5)
        peer = Python("-c", COMPARE, path, taxonomy)
        race(f"{rows:,}", ours, peer, agree=operator.eq, once=True)


def using(path, model):
    def has_figure(printed, figure):
        return f"macro average precision  {figure}" in printed

    tax = tree(300)
    table = blobs(tax, 100_000, classes=200, width=40)
    some = table[:1000]
    fitted = OntologyClassifier(tax, epochs=1, shape="clean")
    save(fitted.fit(some.drop(columns="label"), some["label"].tolist()), model)
    for name, script, peer, agree in [
        ("predict", PREDICT, "pandas and the estimator", operator.eq),
        ("evaluate", EVALUATE, "the same, and scikit-learn", has_figure),
    ]:
        race_header(f"torch-onto {name}, rows", "the command", peer)
        for rows in (10, 10_000, 100_000):
            table[:rows].to_csv(path)
            jobs = command(name, model, path), Python("-c", script, path, model)
            race(f"{rows:,}", *jobs, agree=agree, once=True)


def listening(tax, taxonomy, folder):
    """Each run has an empty cache of features."""
    rng, seconds, clips = np.random.default_rng(0), np.arange(4 * 44_100) / 44_100, folder / "clips"

    def write(count):
        shutil.rmtree(clips, ignore_errors=True)
        for number in range(count):
            (own := clips / tax.labels[tax.leaves[number % 2]]).mkdir(parents=True, exist_ok=True)
            tone = np.sin(seconds * 4000 * (1 + number % 2)) + rng.normal(0, 0.1, len(seconds))
            soundfile.write(own / f"{number}.wav", tone / 2, 44_100)
        os.environ["TORCH_ONTO_CACHE"] = str(folder / f"cache-{count}")

    def agree(table, printed):
        return pd.read_csv(io.StringIO(table))["labels"].tolist() == printed.split()

    write(40)
    command("train", clips, "--taxonomy", taxonomy, "--out", folder / "ears", "--epochs", 20)()
    race_header("torch-onto predict, clips of 4 s", "the command", "librosa and the model")
    for count in (1, 200, 2000):
        write(count)
        jobs = (
            command("predict", folder / "ears", clips),
            Python("-c", LISTEN, clips, folder / "ears"),
        )
        race(f"{count:,}", *jobs, agree=agree, once=True)


def main(folder):
    tax, path, taxonomy = tree(30), folder / "table.csv", folder / "taxonomy.json"
    tax.write(taxonomy)
    starting()
    using(path, folder / "model.safetensors")
    listening(tax, taxonomy, folder)
    comparing(tax, path, taxonomy)
    training(tax, path, taxonomy, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))

import dataclasses
import inspect
import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from safetensors.torch import load_file

from torch_onto import OntologyClassifier, Taxonomy, load, pipeline, save
from torch_onto.cli import models
from torch_onto.pipeline import read_samples

QUICK = ["--taxonomy", "taxonomy.yaml", "--epochs", 10, "--members", 1]
RESULTS = "metrics.json model.safetensors per-label.csv predictions.csv report.html settings.json"

pytestmark = pytest.mark.usefixtures("project")


def test_from_a_table_to_a_deployed_model(run, blobs):
    assert "hierarchical F1          1.000" in run("train", "table.csv", *QUICK, "--out", "m").out
    assert sorted(file.name for file in Path("m").iterdir()) == RESULTS.split()
    assert pd.read_csv("m/per-label.csv")["samples"].tolist() == [8, 4, 4, 8, 4, 4]

    table = pd.read_csv("table.csv").drop(columns="label")
    table.iloc[:, ::-1].rename(columns=str.upper).to_csv(
        "new.csv", sep=";", decimal=",", index=False
    )
    rows = run("predict", "m", "new.csv").rows
    assert rows[1] == {"input": "s1", "labels": "cat"}
    assert [row["labels"] for row in rows] == blobs[1]
    first = run("predict", "m/model.safetensors", "new.csv", "--scores").rows[0]
    record = json.loads(run("predict", "m", "new.csv", "--scores", "--json").out.splitlines()[0])
    assert record["scores"] == {label: float(first[label]) for label in blobs[2]}
    assert load("m").predict("new.csv")[0] == ("s0", ["dog"])

    assert "samples                  80" in run("evaluate", "m", "table.csv", "--out", "e").out
    assert "Evaluation on table.csv" in Path("e/report.html").read_text()
    run("export", "m", "--out", "m.pt2")
    scores = torch.export.load("m.pt2").module()(torch.tensor(blobs[0][:1]).float())
    assert scores[0].tolist() == pytest.approx(list(record["scores"].values()), abs=1e-5)

    before = {file: file.read_bytes() for file in Path().glob("[me]/*")}
    for again in [
        ["train", "table.csv", *QUICK, "--out", "m"],
        ["evaluate", "m", "table.csv", "--out", "m"],
        ["export", "m", "--out", "m.pt2"],
    ]:
        assert "--overwrite" in run(*again, status=1).err
    resume = ["train", "table.csv", *QUICK, "--out", "m", "--resume"]
    assert "started with seed 0, not 1" in run(*resume, "--seed", 1, status=1).err
    run(*resume)
    assert before == {file: file.read_bytes() for file in before}


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("form", ["npy", "sparse", "numbered"])
def test_arrays(run, blobs, form):
    x, labels, tax = blobs
    np.save("x.npy", x)
    sp.save_npz("x.npz", sp.csr_array(x))
    np.save("y.npy", tax.encode(labels).numpy())
    pd.Series(labels, name="label").to_csv("y.csv", index=False)
    pd.Series(labels, name="label")[::-1].to_csv("numbered.csv", index_label="id")
    data, given = {
        "npy": ("x.npy", "y.csv"),
        "sparse": ("x.npz", "y.npy"),
        "numbered": ("x.npy", "numbered.csv"),
    }[form]
    run("train", data, "--labels", given, *QUICK, "--out", "m")
    assert [row["labels"] for row in run("predict", "m", data).rows] == labels
    assert [own for _, [own] in load("m").predict(sp.coo_matrix(x))] == labels


def test_an_array_stays_on_disk(blobs):
    np.save("x.npy", blobs[0])
    samples = read_samples("x.npy", blobs[2], "table.csv")
    assert isinstance(samples.inputs, np.memmap)


def test_a_column_of_a_separate_table_can_be_ignored(blobs):
    notes = [f"seen on day {day}" for day in range(80)]
    pd.read_csv("table.csv").drop(columns="label").assign(note=notes).to_csv("x.csv", index=False)
    assert read_samples("x.csv", blobs[2], "table.csv", encoder="none").kind.roles["note"] == "text"
    samples = read_samples("x.csv", blobs[2], "table.csv", ignore=("Note", "f0"))
    assert samples.kind.columns == ["f1", "f2", "f3", "f4", "f5"]


def test_features_come_from_the_sheet_of_their_labels(blobs):
    with pd.ExcelWriter("book.xlsx") as book:
        for name, rows in {"first": 5, "second": 9}.items():
            pd.read_csv("table.csv")[:rows].to_excel(book, sheet_name=name, index=False)
    assert read_samples("book.xlsx", blobs[2], sheet="second").inputs.shape == (9, 6)


def test_groups_stay_together_and_names_stay_text(run, blobs):
    name = "=<script>alert($x$)</script>"
    blobs[2].rename("dog", name).write("taxonomy.yaml")
    table = pd.read_csv("table.csv").assign(site=np.arange(80) // 8, note="words")
    table.loc[::5, "label"] += ";bus"
    table.to_csv("table.csv", index=False)
    run("train", "table.csv", *QUICK, "--out", "m", "--group", "site", "--ignore", "note")
    held = pd.read_csv("m/predictions.csv")["input"]
    assert table[table["id"].isin(held)]["site"].value_counts().tolist() == [8, 8]
    assert load("m").inputs.columns == [f"f{i}" for i in range(6)]
    report = Path("m/report.html").read_text()
    assert "<script" not in report
    assert "&lt;script" in report
    assert 'src="http' not in report
    assert f"'{name}" in Path("m/per-label.csv").read_text()


def test_a_saved_estimator_serves_the_command(run, blobs):
    x, labels, tax = blobs
    frame = pd.DataFrame(x, columns=[f"f{i}" for i in range(6)])
    save(OntologyClassifier(tax, members=1, epochs=10).fit(frame, labels), "m.safetensors")
    assert [row["labels"] for row in run("predict", "m.safetensors", "table.csv").rows] == labels


def test_compare(run):
    assert (
        "does not help here" in run("compare", "table.csv", *QUICK, "--seeds", 2, "--out", "c").out
    )
    assert len(pd.read_csv("c/comparison.csv")) == 12
    assert Path("c/comparison.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train missing.csv", "missing.csv does not exist"),
        ("train typo.csv", 'typo.csv, line 2: "dgo" is not in the taxonomy. Did you mean "dog"?'),
        ("train words.csv", 'words.csv, line 2: "f1" must be a number or empty, but is "abc"'),
        ("train x.npy", "holds no labels. Give --labels."),
        ("train x.npy --labels table.csv", "x.npy has 3 rows, but there are labels for 80"),
        ("train pickled.npy --labels table.csv", "holds Python objects"),
        ("train table.csv --group sight", '"sight"'),
        ("train x.npy --labels x.npy --group site", "--group needs a table of labels"),
        ("train table.csv --fine-tune", "Name one with --encoder."),
        ("train table.csv --device cuda:99", "cuda:99"),
        ("train table.csv --text f1 --text f2 --fine-tune", "Choose one with --text f1."),
        ("train .", "has no files that end in .wav"),
        ("predict table.csv table.csv", "is not a model file"),
        ("predict . table.csv", "model.safetensors does not exist"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(run, arguments, message):
    text = Path("table.csv").read_text()
    Path("typo.csv").write_text(text.replace("dog", "dgo", 1))
    Path("words.csv").write_text("id,f1,label\na,abc,dog\nb,1.5,cat\nc,2.5,dog\n")
    np.save("x.npy", np.ones((3, 2)))
    np.save("pickled.npy", np.array([{}]), allow_pickle=True)
    rest = [*QUICK, "--out", "m"] if arguments.startswith("train") else []
    err = run(*arguments.split(), *rest, status=1).err
    assert message in err
    assert (err.count("\n"), err[:7]) == (1, "error: ")
    assert not Path("m").exists()


def test_killed_at_random_moments_it_ends_with_the_same_weights(cpu_environment):
    def start(out):
        command = [
            "train",
            "table.csv",
            *map(str, QUICK),
            "--epochs",
            "25",
            "--out",
            out,
            "--resume",
        ]
        return subprocess.Popen([sys.executable, "-m", "torch_onto", *command], env=cpu_environment)

    def progress():
        return list(Path("broken/torch-onto-checkpoints").glob("[!.]*.safetensors"))

    assert start("whole").wait() == 0
    rng = random.Random(0)
    for checkpoints in (1, 3, 5):  # In two of the trials, and in the real run.
        process = start("broken")
        while len(progress()) < checkpoints and process.poll() is None:
            time.sleep(0.005)
        time.sleep(rng.uniform(0, 0.3))
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert start("broken").wait() == 0
    weights = [load_file(f"{out}/model.safetensors") for out in ("whole", "broken")]
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    assert sorted(file.name for file in Path("broken").iterdir()) == RESULTS.split()


def test_two_processes(run, torchrun, blobs):
    torchrun("-m", "torch_onto", "train", "table.csv", *QUICK, "--out", "m")
    assert [row["labels"] for row in run("predict", "m", "table.csv").rows] == blobs[1]


@pytest.mark.usefixtures("no_report")
def test_train_parses_its_table_once_and_says_what_it_decided(run, blobs, monkeypatch):
    pd.read_csv("table.csv").drop(columns="id").assign(colour="red").to_csv("t.csv", index=False)
    opened, plain_open = [], Path.open
    monkeypatch.setattr(Path, "open", lambda p, *a, **k: opened.append(p) or plain_open(p, *a, **k))
    err = run("train", "t.csv", *QUICK, "--out", "m").err
    assert opened.count(Path("t.csv")) == 1
    account = str(read_samples("t.csv", "taxonomy.yaml"))
    assert account in err
    for line in ["samples: 80", 'label: "label"', 'feature: "f0", "f1"', 'row): "colour"']:
        assert line in account
    assert run("predict", "m", "t.csv").rows[1] == {"input": "t.csv:3", "labels": "cat"}


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize("name", ["data.svm", "data.arff"])
def test_libsvm_and_mulan_files(run, blobs, name):
    x, labels = blobs[0], list("1234" * 20)
    Taxonomy.from_dict({"animal": ["1", "2"], "vehicle": ["3", "4"]}).write("taxonomy.yaml")
    leaves = labels[:4]
    if name == "data.svm":
        rows = [" ".join(f"{i}:{value:.3f}" for i, value in enumerate(row, 1)) for row in x]
        lines = [f"{label} {row}" for label, row in zip(labels, rows, strict=True)]
    else:
        lines = ["@relation pets", *(f"@attribute f{i} numeric" for i in range(6))]
        lines += [*(f"@attribute {leaf} {{0,1}}" for leaf in leaves), "@data"]
        marks = np.equal.outer(labels, leaves).astype(int).tolist()
        lines += [",".join(map(str, [*row, *own])) for row, own in zip(x, marks, strict=True)]
    Path(name).write_text("\n".join(lines))
    run("train", name, *QUICK, "--out", "m")
    assert [row["labels"] for row in run("predict", "m", name).rows] == labels
    assert "hierarchical F1          1.000" in run("evaluate", "m", name).out


@pytest.mark.usefixtures("no_report")
def test_a_label_with_a_semicolon_prints_unlike_two_labels(run):
    Taxonomy(["a", "b", "a;b"]).write("semicolon.json")
    cells, noise = ['["a;b"]', '["a", "b"]'] * 20, np.random.default_rng(0).normal(0, 0.1, 40)
    pd.DataFrame({"x": [0, 1] * 20 + noise, "label": cells}).to_csv("t.csv", index=False)
    run("train", "t.csv", "--taxonomy", "semicolon.json", "--members", 1, "--out", "m")
    Path("new.csv").write_text("x\n0\n1\n")
    one, two = (row["labels"] for row in run("predict", "m", "new.csv").rows)
    assert (json.loads(one), json.loads(two)) == (["a;b"], ["a", "b"])


@pytest.mark.parametrize("command", ["train", "evaluate", "compare"])
def test_python_takes_every_option_of_the_command(command):
    taken = inspect.signature(getattr(pipeline, command)).parameters.keys()
    flags = inspect.signature(getattr(models, command)).parameters.keys()
    assert flags <= taken | {field.name for field in dataclasses.fields(pipeline.Settings)}


@pytest.mark.usefixtures("no_report")
def test_the_chosen_device_trains_and_predicts(run, blobs, device):
    def peak(*arguments):
        if not torch.cuda.is_available():
            return run(*arguments), 0
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        return run(*arguments), torch.cuda.max_memory_allocated() - before

    _, trained = peak("train", "table.csv", *QUICK, "--out", "m", "--device", device)
    found, predicted = peak("predict", "m", "table.csv", "--device", device)
    assert [row["labels"] for row in found.rows] == blobs[1]
    assert (trained > 0, predicted > 0) == (device.type == "cuda",) * 2
    assert (peak("evaluate", "m", "table.csv")[1] > 0) == torch.cuda.is_available()

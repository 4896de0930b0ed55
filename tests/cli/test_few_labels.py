"""``train`` on texts with few labels or none."""

import csv
import json
from pathlib import Path

import pytest

from torch_onto import load

TEXTS = {
    "dog": ["My puppy barks at night", "A loyal hound fetches the stick"],
    "cat": ["The kitten purrs on my lap", "A tabby <b>chases</b> a mouse"],
    "car": ["A sedan with four doors", "=The hatchback needs new tyres"],
    "bus": ["The coach stops at the station", "A double-decker full of commuters"],
}
ROWS = [(text, label) for label, texts in TEXTS.items() for text in texts]


def write_table(header, rows, path="texts.csv"):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def read_table(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.fixture
def train(run, project, sentence_encoder, monkeypatch):
    monkeypatch.setattr("torch_onto.nn.TextEncoder.from_name", lambda _: sentence_encoder)
    return lambda path, *flags: run("train", path, "--taxonomy", "taxonomy.yaml", *flags)


def test_no_labels_then_a_filled_in_file(train):
    write_table(["text"], [[text] for text, _ in ROWS])
    train("texts.csv", "--out", "m")
    counts = {"labelled samples": 0, "unlabelled samples": 8}
    assert json.loads(Path("m/metrics.json").read_text()) == counts
    assert [row["labels"] for row in read_table("m/predictions.csv")] == [r[1] for r in ROWS]
    attracted = {row["label"]: row["samples attracted"] for row in read_table("m/per-label.csv")}
    assert (attracted["animal"], attracted["bus"]) == ("4", "2")
    page = Path("m/report.html").read_text()
    assert "What each label attracted" in page
    assert "precision" not in page
    assert "<b>" not in page
    assert load("m").predict(["A terrier on a leash"]) == [("0", ["dog"])]

    rows = read_table("m/to-label.csv")
    assert sorted(row["text"].lstrip("'") for row in rows) == sorted(text for text, _ in ROWS)
    assert not any(row["text"].startswith("=") for row in rows)
    rows[0]["label"] = "vehicle"
    rows[1]["label"] = "cat"
    write_table(list(rows[0]), [row.values() for row in rows], "m/to-label.csv")
    train("m/to-label.csv", "--out", "m", "--overwrite")
    assert read_table("m/to-label.csv") == rows
    again = read_table("m/to-label-2.csv")
    assert [row["label"] for row in again] == [*["?"] * 6, "vehicle", "cat"]


def test_empty_cells_among_single_labels_need_an_answer(train, run):
    write_table(
        ["text", "label"], [(text, label * (n < 3)) for n, (text, label) in enumerate(ROWS)]
    )
    error = run("train", "texts.csv", "--taxonomy", "taxonomy.yaml", "--out", "m", status=1).err
    assert "5 of 8 samples have an empty label cell" in error
    assert "--empty unlabelled" in error
    assert "--empty absent" in error
    train("texts.csv", "--out", "m", "--empty", "unlabelled")
    assert load("m").predict(["A ticket for the number 12 to the centre"]) == [("0", ["bus"])]


@pytest.mark.usefixtures("no_report")
def test_enough_labels_are_judged_beside_the_unlabelled(train):
    rows = [(f"{text}, on day {n}", label if n else "?") for n in range(14) for text, label in ROWS]
    write_table(["text", "label"], rows)
    train("texts.csv", "--out", "m")
    figures = json.loads(Path("m/metrics.json").read_text())
    assert (figures["labelled samples"], figures["unlabelled samples"]) == (104, 8)
    assert figures["hierarchical F1"] > 0.8

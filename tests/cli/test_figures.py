"""Synthetic noise tells nothing of the labels, so an honest report must show chance."""

import numpy as np
import pandas as pd
import pytest

from torch_onto import load
from torch_onto.pipeline import evaluate, read_samples, train
from torch_onto.pipeline.runs import Run

LEAVES = np.array(["dog", "cat", "car", "bus"])
CHANCE = 0.42
"""The micro average precision of a guess that knows only how common each label is."""

pytestmark = pytest.mark.usefixtures("project", "no_report")


def noise(classes, width=8, seed=0):
    values = np.random.default_rng(seed).normal(size=(len(classes), width))
    return pd.DataFrame(values).add_prefix("f").assign(label=LEAVES[classes])


def trained(data, labels=None, **options):
    options = {"members": 1, "epochs": 40, "verbose": False, "overwrite": True} | options
    return train(data, "taxonomy.yaml", "m", labels, **options)


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_copies_and_near_copies_stay_on_one_side(jitter):
    table = pd.concat([noise(np.arange(120) % 4)] * 4, ignore_index=True)
    table.iloc[:, :-1] += np.random.default_rng(1).normal(0, jitter, (480, 8))
    table.to_csv("t.csv", index=False)
    assert trained("t.csv")["micro average precision"] < CHANCE + 0.15
    lines = pd.read_csv("m/predictions.csv")["input"].str.removeprefix("t.csv:").astype(int)
    assert set((lines % 120).value_counts()) == {4}


@pytest.mark.parametrize("heading", ["Unnamed: 0", "position"])
def test_a_row_counter_in_a_sorted_table_is_no_feature(heading):
    noise(np.repeat(range(4), 100)).rename_axis(heading).to_csv("t.csv")
    assert trained("t.csv")["micro average precision"] < CHANCE + 0.15
    assert load("m").inputs.columns == [f"f{i}" for i in range(8)]


@pytest.mark.parametrize("heading", ["class_id", "k"])
def test_a_copy_of_the_label_in_a_separate_file_is_no_feature(heading):
    classes = np.arange(400) % 4
    table = noise(classes).rename(index="s{}".format).rename_axis("id")
    table["label"].to_csv("y.csv")
    table.drop(columns="label").assign(**{heading: classes}).to_csv("x.csv")
    assert trained("x.csv", "y.csv")["micro average precision"] < CHANCE + 0.15
    account = read_samples("x.csv", "taxonomy.yaml", "y.csv").accounts[-1]
    assert account.left_out == {heading: "they give the labels away"}


def test_an_arrays_leaking_columns_are_not_used():
    classes = np.repeat(range(4), 100)
    table = noise(classes)
    np.save("x.npy", np.c_[table.iloc[:, :-1], range(400), classes])
    table["label"].to_csv("y.csv", index=False)
    assert trained("x.npy", "y.csv")["micro average precision"] < CHANCE + 0.15


@pytest.mark.parametrize("name", ["rec{}".format, lambda source: 1000 + 37 * source])
def test_a_column_whose_values_each_have_one_label_is_a_group(name):
    sources = np.random.default_rng(0).permutation(np.repeat(range(80), 5))
    noise(sources % 4).assign(origin=list(map(name, sources))).rename(index="s{}".format).to_csv(
        "t.csv", index_label="id"
    )
    trained("t.csv", epochs=2)
    held = pd.read_csv("m/predictions.csv")["input"].str[1:].astype(int)
    assert set(np.bincount(sources[held])) == {0, 5}


def test_the_reported_samples_choose_nothing_and_the_saved_model_learns_from_them(monkeypatch):
    """Give the held-out samples other labels, and their answers must stay the same."""
    rng = np.random.default_rng(0)
    table = noise(np.zeros(200, int), width=30).rename(index="s{}".format)
    table["label"] = [";".join(rng.choice(LEAVES, 2, replace=False)) for _ in range(200)]
    split = list(range(160)), list(range(160, 200))
    monkeypatch.setattr("torch_onto.pipeline.training.holdout", lambda *_, **__: split)
    reports = []
    monkeypatch.setattr(Run, "finish", spying(Run.finish, reports))
    for _ in range(2):
        table.to_csv("t.csv", index_label="id")
        figures = trained("t.csv", epochs=100)
        table[160:].to_csv("held.csv", index_label="id")
        table.iloc[160:, -1] = rng.permutation(table["label"][160:].tolist())
    first, second = reports
    np.testing.assert_array_equal(first.scores, second.scores)
    assert first.answers == second.answers
    name = "micro average precision"
    assert evaluate("m", "held.csv")[name] > figures[name] + 0.05


def spying(finish, reports):
    def spied(run, predictor, report, data):
        reports.append(report.evaluation)
        finish(run, predictor, report, data)

    return spied


def test_large_values_keep_their_signal():
    classes = np.arange(200) % 4
    times = 1.7e9 + 10 * classes + np.random.default_rng(0).random(200)
    pd.DataFrame({"time": times, "label": LEAVES[classes]}).to_csv("t.csv", index=False)
    assert trained("t.csv", epochs=100)["hierarchical F1"] > 0.95
    assert load("m").predict({"time": 1.7e9 + 10.5}) == [("0", ["cat"])]

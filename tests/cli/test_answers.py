"""Confidence, precision, explanations, the audit and the report, on synthetic tables."""

import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from html import unescape
from http.client import HTTPConnection
from pathlib import Path
from wsgiref.simple_server import WSGIServer

import numpy as np
import pandas as pd
import pytest

from torch_onto import OntologyClassifier, Taxonomy, load, save
from torch_onto.pipeline import Predictor, audit, evaluate, kinds, train, write_answers

PATHS = np.array(["animal > dog", "animal > cat", "vehicle > car", "vehicle > <script bus"])
CENTRES = np.array([[2, 1, 0], [2, -1, 0], [-2, 0, 1], [-2, 0, -1]])
QUICK = {"members": 1, "epochs": 5, "verbose": False}
OLD_MODEL = Path(__file__).parents[1] / "storage/release-0.3.0/table"


def table(count, seed, spread=1.0):
    """Siblings overlap much, and branches a little."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(4, size=count)
    values = CENTRES[classes] + spread * rng.normal(size=(count, 3))
    frame = pd.DataFrame(values, columns=list("abc")).assign(label=PATHS[classes])
    return frame.rename(index="s{}".format).rename_axis("id")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    table(2500, 0).to_csv(folder / "train.csv")
    table(3000, 1).to_csv(folder / "new.csv")
    train(folder / "train.csv", out=folder / "m", keep_examples=True, **QUICK)
    return folder


def test_a_precision_holds_by_backing_off_and_abstaining(run, folder):
    rows = run("predict", folder / "m", folder / "new.csv", "--precision", 0.95).rows
    assert list(rows[0]) == ["input", "labels", "confidence"]
    answers, truths = [row["labels"] for row in rows], table(3000, 1)["label"]
    assert {0, 1, 2} == {bool(answer) + answer.count(">") for answer in answers}
    assert np.mean([t.startswith(a) for a, t in zip(answers, truths, strict=True) if a]) > 0.94
    assert all(bool(row["labels"]) == bool(row["confidence"]) for row in rows)
    in_python = load(folder / "m").predict(folder / "new.csv", precision=0.95)
    assert ["".join(labels) for _, labels in in_python] == answers


def test_input_far_from_the_training_data_gets_no_confident_answer(folder):
    model, rows = load(folder / "m"), [[2.5, 2, 0], [90, 90, 90]]
    near, far = model.answers(rows)
    assert near.confidence[0] > 0.9
    assert far.confidence == [0]
    assert model.predict(rows, precision=0.6) == [("0", ["animal > dog"]), ("1", [])]


def test_a_training_sample_explains_itself(run, folder):
    arguments = "predict", folder / "m", folder / "train.csv", "--explain"
    first, label = (
        json.loads(run(*arguments, "--json").out.splitlines()[0]),
        table(2500, 0)["label"].iloc[0],
    )
    assert first["nearest"][0] == {"id": "s0", "labels": [label], "text": "", "similarity": 1}
    assert len(first["nearest"]) == 3
    assert run(*arguments).rows[0]["nearest 1"] == f"s0 ({label})"


def test_a_model_holds_no_samples_unless_asked(run, project, no_report):
    table(200, 0).to_csv("t.csv")
    train("t.csv", out="m", **QUICK)
    assert load("m").examples is None
    assert b"s199" not in Path("m/model.safetensors").read_bytes()
    assert "--keep-examples" in run("predict", "m", "t.csv", "--explain", status=1).err
    refused = run("predict", "m", "t.csv", "--precision", 0.99, status=1)
    assert "The 40 held-out samples" in refused.err
    assert not refused.out


def test_a_model_without_calibration_says_so(run):
    arguments = "predict", OLD_MODEL, OLD_MODEL.with_suffix(".csv")
    assert "confidence" not in run(*arguments).rows[0]
    assert "needs a calibrated model" in run(*arguments, "--precision", 0.9, status=1).err


def test_answers_are_written_before_later_samples_are_encoded(folder, monkeypatch):
    file, written, encode = io.StringIO(), [], kinds.TableInputs.encode

    def spied(kind, samples):
        written.append((len(samples), file.getvalue().count("\n")))
        return encode(kind, samples)

    monkeypatch.setattr(kinds.TableInputs, "encode", spied)
    write_answers(folder / "m", folder / "new.csv", file)
    assert written == [(1024, 0), (1024, 1024), (952, 2048)]


def test_the_manuals_endpoint_answers_rows_and_reads_no_file(folder, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/deploying.md").read_text()
    [code] = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    rows, replies = [{"a": 2.5, "b": 2, "c": 0}, {"a": 90, "b": 90, "c": 90}], []

    def serve_twice(server):
        with server, ThreadPoolExecutor() as threads:
            for body in (rows, ["new.csv"]):
                threads.submit(server.handle_request)
                with closing(HTTPConnection(*server.server_address, timeout=60)) as client:
                    client.request("POST", "/", json.dumps(body))
                    with client.getresponse() as reply:
                        replies.append((reply.status, reply.read()))

    monkeypatch.chdir(folder)
    monkeypatch.setattr(WSGIServer, "serve_forever", serve_twice)
    exec(code.replace("8000", "0").replace('"model"', '"m"'), {})
    assert [status for status, _ in replies] == [200, 500]
    sure = [["animal > dog"], [pytest.approx(0.95, abs=0.05)]]
    assert json.loads(replies[0][1]) == [sure, [[], []]]


def test_the_report_agrees_with_its_predictions(folder):
    rows = pd.read_csv(folder / "m/predictions.csv", index_col="input")
    figures = json.loads((folder / "m/metrics.json").read_text())
    assert (rows["truth"] == table(2500, 0)["label"][rows.index]).all()
    tops = [rows[column].str.split().str[0] for column in ("labels", "truth")]
    assert figures["accuracy at level 1"] == pytest.approx((tops[0] == tops[1]).mean())
    assert figures["accuracy"] == pytest.approx((rows["labels"] == rows["truth"]).mean())
    assert rows["confidence"].mean() == pytest.approx(figures["accuracy"], abs=0.03)

    page = (folder / "m/report.html").read_text()
    assert "<script" not in page
    surest = rows[rows["labels"] != rows["truth"]]["confidence"].idxmax()
    for part in (f"{figures['accuracy']:.1%}", "nearest neighbour", f">{surest}<", "<script bus"):
        assert part in unescape(page)


def test_unseen_labels_count_as_wrong_and_few_scores_are_kept(folder, tmp_path, monkeypatch):
    easy = table(100, 2, spread=0)
    easy.iloc[:20, -1] = easy["label"][:20].str.replace(r"> .*", "> new", regex=True)
    easy.to_csv(tmp_path / "t.csv")
    monkeypatch.setattr("torch_onto.pipeline.evaluation._MOST_SCORES", 60)
    with pytest.warns(UserWarning, match="20"):
        figures = evaluate(folder / "m", tmp_path / "t.csv")
    names = (
        "with unseen labels",
        "accuracy at level 1",
        "accuracy at level 2",
        "in average precision",
    )
    assert [figures[name] for name in names] == [20, 1, 0.8, 10]


def test_an_estimator_with_several_labels_is_calibrated_and_saved(tmp_path):
    tax = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car", "bus"]})
    rng, leaves = np.random.default_rng(0), np.array(["dog", "cat", "car", "bus"])
    has = rng.random((4000, 4)) < 0.4
    x, y = 2 * has + rng.normal(size=has.shape), [leaves[own].tolist() for own in has]
    fitted = OntologyClassifier(tax, members=1, epochs=10, shape="exact", pooling=0).fit(
        x[:1000], y[:1000]
    )
    model = Predictor.of(fitted).calibrated(x[1000:2000], y[1000:2000], trained_on=x[:1000])
    save(model.with_examples(x[:1000], y[:1000]), tmp_path / "m.safetensors")
    model, truth = load(tmp_path / "m.safetensors"), tax.encode_sparse(y[2000:])
    plain, careful = (
        tax.marks([own for _, own in model.predict(x[2000:], precision=p)]) for p in (None, 0.95)
    )
    assert (plain * truth).sum() / plain.sum() < 0.9
    assert (careful * truth).sum() / careful.sum() > 0.94
    assert careful.sum(axis=1).max() > 1
    assert next(model.answers(x[7:8], explain=True)).nearest[0].id == "7"
    with pytest.raises(ValueError, match="30 samples, but labels for 29"):
        model.calibrated(x[:30], y[:29])


def test_the_audit_finds_planted_labels_even_among_copies(run, project):
    clean = table(400, 0, spread=0.2)
    noisy = clean.copy()
    noisy.iloc[:10, -1] = [PATHS[label != PATHS][-1] for label in clean["label"][:10]]
    pd.concat([noisy, noisy[:3].rename(index="copy-{}".format)]).to_csv("t.csv")
    found = run("audit", "t.csv", "--epochs", 10, "--folds", 3, "--out", "a")
    suggested = {row["input"]: row["suggested"] for row in found.rows}
    assert len(suggested) >= 7
    assert suggested == {id: clean["label"][id.removeprefix("copy-")] for id in suggested}
    assert {id.removeprefix("copy-") for id in suggested} <= set(clean.index[:10])
    assert Path("a/mislabelled.csv").read_text() == found.out
    assert "--overwrite" in run("audit", "t.csv", "--out", "a", status=1).err


def test_the_audit_names_confused_labels_and_does_not_judge_a_lone_one(project):
    frame = table(400, 0, spread=0.2)
    frame.loc[(frame["label"] == PATHS[0]) & (np.arange(400) % 2 == 0), "label"] = "animal > hound"
    frame.iloc[0, -1] = "animal > yak"
    frame.to_csv("t.csv")
    found = audit("t.csv", folds=3, **QUICK)
    [pair] = found.confused[["label", "other"]].to_numpy()
    assert set(pair) == {"animal > dog", "animal > hound"}
    assert found.unjudged == ["s0"]
    assert "s0" not in set(found.mislabelled["input"])


def test_a_model_of_words_knows_a_foreign_text_and_calibrates_on_all_rows(project, no_report):
    rng = np.random.default_rng(0)
    words = [
        "leash collar bone bark kennel fetch",
        "litter purr whisker scratch catnip mouse",
        "sedan engine trunk wheel garage brake",
        "ticket route driver stop depot fare",
    ]
    classes = np.arange(300) % 4
    texts = [f"the {' '.join(rng.choice(words[own].split(), 5))} is good" for own in classes]
    pd.DataFrame({"text": texts, "label": PATHS[classes]}).to_csv("t.csv", index=False)
    train("t.csv", out="m", encoder="none", keep_examples=True, verbose=False)
    model = load("m")
    assert model.calibration.samples == 300
    usual, foreign = model.answers([texts[1], "my invoice is wrong"], precision=0.95, explain=True)
    assert (usual.labels, foreign.labels) == (["animal > cat"], [])
    assert usual.nearest[0].text == texts[1]

"""Small models that release 0.3.0 trained on synthetic data, and the answers that it gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import soundfile

from torch_onto import Predictor, load, save
from torch_onto.pipeline import train

STORED = Path(__file__).parent / "release-0.3.0"
ANSWERS = json.loads((STORED / "answers.json").read_text())
OPTIONS = {"epochs": 30, "members": 2, "resume": True, "verbose": False}


@pytest.fixture(autouse=True)
def _copy(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("new.csv").write_text("review\nit barks\n" + "it honks purrs " * 5 + "\n")
    soundfile.write("new.wav", 0.3 * np.sin(np.arange(40_000) * 0.4), 16_000)


@pytest.mark.parametrize(
    ("name", "model", "file"),
    [
        ("table", "table", "table.csv"),
        ("text", "text.safetensors", "new.csv"),
        ("audio", "audio.safetensors", "new.wav"),
    ],
)
def test_a_model_answers_as_it_did_and_saves_again(name, model, file, device):
    save(load(model), "again.safetensors")
    for predictor in map(load, [model, "again.safetensors"]):
        scores = predictor.scores(predictor.read(file), device=device)[:3]
        np.testing.assert_allclose(scores, ANSWERS[name], atol=1e-4)
        assert list(map(list, predictor.predict(file)[:3])) == ANSWERS[f"{name} answers"]


def test_an_estimator_answers_as_it_did():
    model, frame = load("estimator.safetensors"), pd.read_csv("table.csv")[list("abc")][:3]
    assert model.predict(frame).tolist() == ANSWERS["estimator answers"]
    predictor = Predictor.of(model)
    scores = predictor.scores(predictor.read(frame))
    np.testing.assert_allclose(scores, ANSWERS["estimator"], atol=1e-5)


def test_a_finished_run_is_recognized_by_its_settings():
    tax, before = load("table").taxonomy, Path("table/model.safetensors").read_bytes()
    figures = json.loads(Path("table/metrics.json").read_text())
    assert train("table.csv", tax, "table", **OPTIONS) == figures
    with pytest.raises(ValueError, match="started with seed 0, not 1"):
        train("table.csv", tax, "table", seed=1, **OPTIONS)
    pd.read_csv("table.csv").assign(a=np.linspace(0, 1, 24)).to_csv("table.csv", index=False)
    with pytest.raises(ValueError, match="started with other data"):
        train("table.csv", tax, "table", **OPTIONS)
    assert Path("table/model.safetensors").read_bytes() == before


def test_an_unfinished_run_is_finished(monkeypatch):
    monkeypatch.setattr("torch_onto.pipeline.report.Report.html", lambda *_: "")
    tax = load("table").taxonomy
    Path("table/model.safetensors").unlink()
    Path("table/torch-onto-checkpoints").mkdir()
    train("table.csv", tax, "table", **OPTIONS)
    assert json.loads(Path("table/settings.json").read_text())["version"] == 2
    assert load("table").taxonomy == tax


def test_samples_in_memory_score_as_they_do_in_a_file():
    predictor, table = load("table"), pd.read_csv("table.csv")[:3]
    matrix = table[list("abc")].to_numpy()
    shuffled = table.iloc[:, ::-1].rename(columns={"a": "A"})
    forms = [shuffled, table.to_dict("records"), table.to_dict("list"), matrix, matrix.tolist()]
    for form in [*forms, sp.csr_array(matrix)]:
        scores = predictor.scores(predictor.read(form))
        np.testing.assert_allclose(scores, ANSWERS["table"], atol=1e-5)
    assert predictor.predict(table.to_dict("records")[1]) == [tuple(ANSWERS["table answers"][1])]
    [gap] = predictor.read({"a": 1, "b": None, "c": 3}).inputs
    np.testing.assert_array_equal(gap, [1, np.nan, 3])


def test_texts_in_memory_score_as_they_do_in_a_file():
    predictor, table = load("text.safetensors"), pd.read_csv("new.csv")
    texts = table["review"]
    for form in [texts.tolist(), texts, texts.to_numpy(str), table, table.to_dict("records")]:
        scores = predictor.scores(predictor.read(form))
        np.testing.assert_allclose(scores, ANSWERS["text"], atol=1e-5)
    assert predictor.predict("it barks") == [("0", ["dog"])]
    assert predictor.predict([Path("new.csv")]) == predictor.predict("new.csv")
    assert predictor.read(["table"]).values == ["table"]  # Though a folder has that name.


@pytest.mark.parametrize(
    ("model", "inputs", "message"),
    [
        ("table", {"a": 1, "b": 2}, 'needs the column "c"'),
        ("table", {"a": 1, "b": 2, "c": "many"}, '"c" must hold numbers'),
        ("table", [[1, 2]], "has 2 columns, but the model takes 3"),
        ("table", [[1, 2, np.inf]], "infinite"),
        ("table", [], "no samples"),
        ("text.safetensors", [1.5], "takes texts, but was given 1.5"),
        ("text.safetensors", ["new.csv"], "may be files or texts"),
        ("audio.safetensors", {"a": 1}, "takes audio files, or mono waveforms"),
    ],
)
def test_bad_input_in_memory(model, inputs, message):
    with pytest.raises(ValueError, match=message):
        load(model).predict(inputs)

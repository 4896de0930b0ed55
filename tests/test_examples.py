import json
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from torch import nn

from torch_onto import LabelGraph, Taxonomy
from torch_onto.datasets import UrbanSound8K, write_soundscapes

PROJECT = Path(__file__).resolve().parents[1]


@pytest.fixture
def run(tmp_path):
    """Run an example, and return its metrics."""

    def run_example(name, *arguments, out="out", extend=None):
        example = runpy.run_path(str(PROJECT / "examples" / f"{name}.py"))
        argv = [*map(str, arguments), "--out", str(tmp_path / out)]
        if name in ("d19t5", "us8k"):
            argv += ["--cache", str(tmp_path / "cache")]
        variants = [example["VARIANTS"] | extend(example["Variant"])] if extend else []
        example["main"](*variants, argv=argv)
        return json.loads((tmp_path / out / "metrics.json").read_text())

    return run_example


@pytest.fixture
def soundscapes(tmp_path):
    return write_soundscapes(tmp_path / "data", train=12, validate=4, seconds=0.5)


@pytest.fixture
def urbansound(tmp_path):
    root, rows = tmp_path / "us8k", ["slice_file_name,fsID,fold,class"]
    for number in range(12):
        fold, name = 1 + number % 2, ["siren", "dog_bark", "drilling"][number % 3]
        (root / f"audio/fold{fold}").mkdir(parents=True, exist_ok=True)
        sound = np.random.default_rng(number).normal(0, 0.1, 8000)
        soundfile.write(root / f"audio/fold{fold}/{number}.wav", sound, 32_000)
        rows.append(f"{number}.wav,{number},{fold},{name}")
    (root / "metadata").mkdir()
    (root / "metadata/UrbanSound8K.csv").write_text("\n".join(rows))
    return root


def test_the_demo_learns_and_its_predictions_score_the_same(run, tmp_path, capsys):
    metrics = run("d19t5", "--epochs", 8)
    assert "synthetic" in capsys.readouterr().out
    assert metrics["fine/micro_auprc"] > 0.6
    out = tmp_path / "out"
    scored = run(
        "d19t5", "--root", out / "soundscapes", "--score", out / "predictions.csv", out="s"
    )
    assert len(scored) == 4
    assert scored.items() <= metrics.items()
    assert run("d19t5", "--epochs", 8, "--resume") == metrics


def test_the_whole_table_with_a_researchers_own_variant(run, soundscapes):
    built = []

    def own_head(in_channels, graph, _):
        built.append(graph.num_edges)
        return nn.Linear(in_channels, len(graph))

    def extend(variant):
        return {"mine": variant(lambda tax, _: LabelGraph.from_taxonomy(tax), head=own_head)}

    options = ["--root", soundscapes, "--variant", "all", "--seeds", 0, 1, "--iterations", 1]
    metrics = run("d19t5", *options, extend=extend)
    assert len([key for key in metrics if key.endswith("/fine/micro_auprc_std")]) == 6
    assert built == [12, 12]


def test_the_reported_split_never_reaches_training(run, soundscapes, tmp_path):
    def checkpoint(out):
        run("d19t5", "--root", soundscapes, "--epochs", 2, out=out)
        return (tmp_path / out / "full/seed-0/checkpoint.safetensors").read_bytes()

    if torch.cuda.is_available():
        pytest.skip("training on a GPU is not repeatable to the bit")
    before = checkpoint("first")
    for file in (soundscapes / "validate").iterdir():
        soundfile.write(file, np.zeros(8000), 32_000)
    annotations = soundscapes / "annotations.csv"
    text = re.sub(r"(?m)^(validate,.*\.wav,0),0", r"\1,1", annotations.read_text())
    annotations.write_text(text)
    assert checkpoint("second") == before


@pytest.mark.parametrize("name", ["d19t5", "us8k"])
def test_paper_mode_selects_nothing(run, tmp_path, urbansound, name):
    few = write_soundscapes(tmp_path / "few", train=2, validate=2, seconds=0.5)
    data = ["--root", few] if name == "d19t5" else ["--root", urbansound, "--test-fold", 2]
    metrics = run(name, *data, "--paper", "--iterations", 1)
    assert "held_out/best_score" not in metrics
    assert np.isfinite(metrics["train/last_loss"])


def test_us8k_runs_each_variant_on_each_fold(run, urbansound, tmp_path):
    assert UrbanSound8K(urbansound).folds == [1, 2]
    metrics = run("us8k", "--root", urbansound, "--variant", "all", "--epochs", 1)
    assert metrics["coarse/macro_f1"] == metrics["full/coarse/macro_f1"]
    assert len([key for key in metrics if key.endswith("/fine/macro_f1_std")]) == 3
    assert (tmp_path / "out/tsne.png").read_bytes().startswith(b"\x89PNG")


def test_compose(run):
    metrics = run("compose")
    assert min(metrics["image/fine/macro_f1"], metrics["graph/fine/macro_f1"]) > 0.85


def test_hypernymy_runs_its_built_in_case_and_reuses_its_triples(run, tmp_path):
    metrics = run("hypernymy")
    assert metrics["recommended/toy/accuracy"] > metrics["recommended/toy/majority"] + 0.25
    triples = tmp_path / "out/triples.safetensors"
    again = run("hypernymy", "--triples", triples, "--methods", "paper", out="again")
    assert again["paper/toy/accuracy"] == metrics["paper/toy/accuracy"]


def test_new_taxonomy_grows_a_users_files(tmp_path, write, tagger):
    main = main_of("new_taxonomy")
    taxonomy = write("t.txt", "animal\n  dog\n  cat\nvehicle\n  car\n  bus\n")
    terms, text = (
        write("new.txt", "horse\n\ntruck\n"),
        write("a.txt", "Vehicles such as trucks stop."),
    )
    arguments = [
        "--taxonomy",
        taxonomy,
        "--terms",
        terms,
        "--text",
        text,
        "--out",
        tmp_path / "out",
    ]
    main(list(map(str, arguments)))
    grown = Taxonomy.read(tmp_path / "out/taxonomy.json")
    assert [grown.parents(term) for term in ("horse", "truck")] == [["animal"], ["vehicle"]]
    assert "Vehicles such as trucks stop." in (tmp_path / "out/suggestions.csv").read_text()


def main_of(name):
    return runpy.run_path(str(PROJECT / "examples" / f"{name}.py"))["main"]


@pytest.mark.parametrize("mode", [[], ["--compare", "--share", "0.1"]])
def test_hmc(shared, capsys, mode):
    quick = ["--sets", "Enron", "--seeds", "0", "1", "--epochs", "2"]
    main_of("hmc")(["--root", str(shared / "data/hmc"), *quick, *mode])
    scores = re.findall(r"\| (?:Enron|real graph) +\| (0\.\d+)", capsys.readouterr().out)
    assert [float(score) > 0.4 for score in scores] == [True]


def test_new_labels(shared, capsys):
    wordnet = ["--wordnet", str(shared / "data/nltk_data")]
    main_of("new_labels")([*wordnet, "--roots", "vehicle.n.01", "--seeds", "0"])
    *_, ratio = re.findall(r"\d\.\d{3}", capsys.readouterr().out)
    assert float(ratio) > 1


def test_audio_heads(soundscapes, urbansound, capsys):
    for name, root in {"d19t5": soundscapes, "us8k": urbansound}.items():
        main_of("audio_heads")([name, str(root), "--seeds", "2", "--epochs", "1"])
        assert "| real graph" in capsys.readouterr().out


@pytest.fixture
def abstracts(tmp_path, sentence_encoder, monkeypatch):
    def from_name(kind, _):
        return kind(sentence_encoder.network, sentence_encoder.tokenizer, sentence_encoder.tokens)

    monkeypatch.setattr("torch_onto.nn.TextEncoder.from_name", classmethod(from_name))
    areas = {"algebra": "maths", "geometry": "maths", "asthma": "medicine", "acne": "medicine"}
    (tmp_path / "wos").mkdir()
    for split, starts in {"train": ["On", "Notes about"], "test": ["A survey of"]}.items():
        rows = [(f"{start} {area}", areas[area], area) for area in areas for start in starts]
        table = pd.DataFrame(rows, columns=["abstract", "domain", "area"])
        table.to_csv(tmp_path / f"wos/{split}.csv.gz", index=False)
    return f"--root {tmp_path} --sets wos".split()


def test_all_labels_prints_each_method(abstracts, capsys, monkeypatch):
    monkeypatch.syspath_prepend(PROJECT / "examples")
    main_of("all_labels")(abstracts)
    assert len(re.findall(r"\| 0\.000 +\| 1\.000", capsys.readouterr().out)) == 4


def test_few_labels_prints_each_method_beside_its_controls(abstracts, capsys):
    main_of("few_labels")([*abstracts, "--examples", "0", "1", "--draws", "2"])
    out = capsys.readouterr().out
    assert re.search(r"\| 0 +\| 1\.000 +\| - +\| 1\.000", out)
    assert re.search(r"\| real graph +\| 1\.000", out)

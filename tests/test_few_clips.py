import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
import transformers

from torch_onto import Taxonomy
from torch_onto.datasets import UrbanSound8K

PITCHES = {"siren": 300, "dog_bark": 1500, "drilling": 5000}


@pytest.fixture(scope="module")
def example():
    names = runpy.run_path(str(Path(__file__).parents[1] / "examples/few_clips.py"))
    return names["main"].__globals__


@pytest.fixture
def tones(tmp_path):
    """Synthetic clips in UrbanSound8K's layout, with one pitch for each class."""
    root, rows = tmp_path / "us8k", ["slice_file_name,fsID,fold,class"]
    rng = np.random.default_rng(0)
    for fold in (1, 2, 10):
        (root / f"audio/fold{fold}").mkdir(parents=True)
        for name, hertz in PITCHES.items():
            tone = 0.3 * np.sin(2 * np.pi * hertz * np.arange(8000) / 16_000)
            file = root / f"audio/fold{fold}/{name}{fold}.wav"
            soundfile.write(file, tone + rng.normal(0, 0.001, 8000), 16_000)
            rows.append(f"{file.name},{len(rows)},{fold},{name}")
    (root / "metadata").mkdir()
    (root / "metadata/UrbanSound8K.csv").write_text("\n".join(rows))
    return root


@pytest.fixture
def whisper(tmp_path):
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    both = {f"{side}_{key}": sizes[key] for side in ("encoder", "decoder") for key in sizes}
    config = transformers.WhisperConfig(d_model=16, **both)
    transformers.WhisperModel(config).save_pretrained(tmp_path / "whisper")
    transformers.WhisperFeatureExtractor().save_pretrained(tmp_path / "whisper")
    return tmp_path / "whisper"


def test_every_row_tells_synthetic_tones_apart(example, tones, whisper, write, monkeypatch, capsys):
    words = {word for label in UrbanSound8K(tones).taxonomy.labels for word in label.split("_")}
    lines = (" ".join([word, *map(str, torch.randn(8).tolist())]) for word in sorted(words))
    vectors = write("vectors.txt", "\n".join(lines))
    for recipe in ("LINEAR", "GCN", "PAPER"):
        monkeypatch.setitem(example, recipe, replace(example[recipe], iterations=40, lr=0.01))
    arguments = ["--root", tones, "--vectors", vectors, "--encoder", whisper]
    results = example["main"]([*map(str, arguments), "--clips", "2", "--seeds", "0"])
    assert list(results.runs.values()) == [[{"2": 1.0}]] * 6
    assert "| GCN, shuffled edges" in capsys.readouterr().out


def test_draws_are_balanced_and_nested(example):
    classes, draw = np.repeat(["a", "b", "c"], [20, 5, 9]), example["draw_rows"]
    assert classes[draw(classes, 4, 0)].tolist() == [*"aaaabbbbcccc"]
    assert set(draw(classes, 1, 0)) < set(draw(classes, 4, 0)) != set(draw(classes, 4, 1))
    with pytest.raises(ValueError, match="from 1 to 5"):
        draw(classes, 6, 0)


def test_shuffling_keeps_the_group_sizes_and_changes_the_edges(example):
    tax = Taxonomy.from_dict({"a": list("cdefg"), "b": list("hij")})
    other = example["shuffled"](tax, 0)
    assert other.labels == tax.labels
    assert sorted(other.edge_index[0]) == sorted(tax.edge_index[0])
    assert sorted(other.edge_index.T.tolist()) != sorted(tax.edge_index.T.tolist())

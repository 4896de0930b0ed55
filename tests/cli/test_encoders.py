"""The encoders here are tiny and random. docs/command.md has runs with pretrained ones."""

import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
import transformers

from torch_onto import load

SMALL = {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
OPTIONS = ["--taxonomy", "taxonomy.yaml", "--encoder", "encoder", "--out", "m", "--members", 1]
WORDS = {"dog": "barks", "cat": "purrs", "car": "honks", "bus": "stops"}


@pytest.fixture(autouse=True)
def _no_report(monkeypatch):
    monkeypatch.setattr("torch_onto.pipeline.report.html_report", lambda *_: "")


def moved(model, saved):
    """Whether training changed the encoder."""
    encoder = next(part for part in model.modules() if hasattr(part, "share")).encoder
    return any(
        not torch.equal(a, b) for a, b in zip(encoder.parameters(), saved.parameters(), strict=True)
    )


@pytest.mark.parametrize("fine_tune", [[], ["--fine-tune"]])
def test_text(run, project, blobs, fine_tune):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "it", *WORDS.values()]
    Path("encoder").mkdir()
    Path("encoder/vocab.txt").write_text("\n".join(vocabulary))
    transformers.BertTokenizer.from_pretrained("encoder", model_max_length=16).save_pretrained(
        "encoder"
    )
    encoder = transformers.BertModel(
        transformers.BertConfig(vocab_size=10, hidden_size=32, **SMALL)
    )
    encoder.save_pretrained("encoder")
    labels = blobs[1]
    texts = [f"It {WORDS[label]}" for label in labels]
    pd.DataFrame({"review": texts, "label": labels}).to_csv("texts.csv", index=False)

    run("train", "texts.csv", "--text", "review", *OPTIONS, "--epochs", 30, *fine_tune)
    shutil.rmtree("encoder")
    assert [row["labels"] for row in run("predict", "m", "texts.csv").rows] == labels
    predictor = load("m")
    assert moved(predictor.model, encoder) == bool(fine_tune)
    items = predictor.inputs.of_texts(["short", "long"], ["purrs", "it honks " * 10])
    assert items.owners.tolist() == [0, 1, 1]
    if not fine_tune:
        run("export", "m")
        [found] = onnxruntime.InferenceSession("m/model.onnx").run(
            None, {"inputs": items.inputs.numpy()}
        )
        np.testing.assert_allclose(found, predictor.window_scores(items), atol=1e-3)


@pytest.mark.parametrize("fine_tune", [[], ["--fine-tune"]])
def test_audio(run, sounds, fine_tune):
    convolutions = {"conv_dim": [16] * 2, "conv_stride": [20, 20], "conv_kernel": [40, 20]}
    config = transformers.Wav2Vec2Config(hidden_size=16, **convolutions, **SMALL)
    encoder = transformers.Wav2Vec2Model(config)
    encoder.save_pretrained("encoder")
    transformers.Wav2Vec2FeatureExtractor().save_pretrained("encoder")
    run("train", "audio", *OPTIONS, "--epochs", 10, *fine_tune)
    shutil.rmtree("encoder")
    held_out = pd.read_csv("m/predictions.csv")
    rows = run("predict", "m", *("audio/" + held_out["input"])).rows
    assert [row["labels"] for row in rows] == held_out["labels"].tolist()
    assert moved(load("m").model, encoder) == bool(fine_tune)

"""The encoders here are tiny and random. docs/command.md has runs with pretrained ones."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import soundfile
import tokenizers
import torch
import transformers
from sentence_transformers import SentenceTransformer
from tiny_encoders import SMALL, WORDS, text_model

from torch_onto import load
from torch_onto.nn import PretrainedEncoder
from torch_onto.pipeline import read_samples

OPTIONS = ["--taxonomy", "taxonomy.yaml", "--encoder", "encoder", "--out", "m", "--members", 1]

pytestmark = pytest.mark.usefixtures("no_report")


def encoder_of(model):
    return next(part for part in model.modules() if isinstance(part, PretrainedEncoder))


def moved(network, saved):
    """Whether training changed the encoder."""
    pairs = zip(network.parameters(), saved.parameters(), strict=True)
    return any(not torch.equal(a, b) for a, b in pairs)


def wav2vec2():
    convolutions = {"conv_dim": [16] * 2, "conv_stride": [20, 20], "conv_kernel": [40, 20]}
    model = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**convolutions, **SMALL))
    return model, transformers.Wav2Vec2FeatureExtractor()


def ast():
    """It takes 1.28 seconds."""
    sizes = {"max_length": 128, "num_mel_bins": 32}
    model = transformers.ASTModel(transformers.ASTConfig(**sizes, **SMALL))
    return model, transformers.ASTFeatureExtractor(**sizes)


def clap(fusion=False):
    audio = {"spec_size": 64, "num_mel_bins": 16, "window_size": 4, "depths": [1, 1]}
    audio |= {"num_attention_heads": [1, 2], "patch_embeds_hidden_size": 8, "hidden_size": 16}
    config = transformers.ClapConfig(
        text_config={"vocab_size": 10, **SMALL},
        audio_config=audio | {"enable_fusion": fusion},
        projection_dim=12,
    )
    truncation = "fusion" if fusion else "rand_trunc"
    extractor = transformers.ClapFeatureExtractor(16, max_length_s=2, truncation=truncation)
    return transformers.ClapModel(config), extractor


def saved_as_encoder(parts):
    for part in parts:
        part.save_pretrained("encoder")
    return parts


@pytest.mark.parametrize("fine_tune", [[], ["--fine-tune"]])
def test_text(run, project, blobs, fine_tune, device):
    text_model("encoder", "max", dense=True, prompt="it it ", spread=0.02)
    reference, labels = SentenceTransformer("encoder", device="cpu").eval(), blobs[1]
    texts = [f"It {WORDS[label]}" for label in labels]
    pd.DataFrame({"review": texts, "label": labels}).to_csv("texts.csv", index=False)
    run("train", "texts.csv", *OPTIONS, "--epochs", 30, *fine_tune, "--device", device)
    shutil.rmtree("encoder")
    assert [row["labels"] for row in run("predict", "m", "texts.csv").rows] == labels

    predictor = load("m")
    encoder = encoder_of(predictor.model)
    assert moved(encoder.encoder, reference[0].auto_model) == bool(fine_tune)
    if fine_tune:
        reference[0].auto_model.load_state_dict(encoder.encoder.state_dict())
        reference[2].load_state_dict(encoder.after[1].state_dict())
    new = ["purrs", "it honks " * 10]
    samples = predictor.read(new)
    assert samples.owners.tolist() == [0, 1, 1]
    token_ids = samples.inputs.padded([0, 1, 2])
    np.testing.assert_allclose(encoder(token_ids)[:2].detach(), reference.encode(new), atol=1e-5)

    run("export", "m")
    session = onnxruntime.InferenceSession("m/model.onnx")
    [found] = session.run(None, {"inputs": token_ids.numpy()})
    np.testing.assert_allclose(found, predictor.window_scores(samples), atol=1e-3)
    notes = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    own = tokenizers.Tokenizer.from_str(notes["tokenizer"]).encode(notes["prompt"] + "purrs").ids
    np.testing.assert_allclose(session.run(None, {"inputs": [own]})[0], found[:1], atol=1e-3)


def test_a_fasttext_file(run, project, blobs):
    text_model("encoder")
    Path("lines.txt").write_text("".join(f"__label__{l} it {WORDS[l]}\n" for l in blobs[1]))  # noqa: E741
    run("train", "lines.txt", *OPTIONS, "--epochs", 30)
    assert [row["labels"] for row in run("predict", "m", "lines.txt").rows] == blobs[1]
    assert "hierarchical F1          1.000" in run("evaluate", "m", "lines.txt").out


@pytest.mark.parametrize(
    ("build", "fine_tune"),
    [(wav2vec2, []), (wav2vec2, ["--fine-tune"]), (ast, []), (clap, []), (clap, ["--fine-tune"])],
)
def test_audio(run, sounds, build, fine_tune, device):
    model, _ = saved_as_encoder(build())
    run("train", "audio", *OPTIONS, "--epochs", 2, *fine_tune, "--device", device)
    shutil.rmtree("encoder")
    assert len(run("predict", "m", "audio").rows) == 32
    own = encoder_of(load("m").model).encoder
    towers = (getattr(each, "audio_model", each) for each in (own, model))
    assert moved(*towers) == bool(fine_tune)


@pytest.mark.parametrize("fusion", [False, True])
def test_clap_gives_its_own_audio_embedding(sounds, blobs, fusion):
    model, extractor = saved_as_encoder(clap(fusion))
    waveform = np.random.default_rng(0).normal(0, 0.1, 96_000).astype(np.float32)
    samples = read_samples("audio", blobs[2], encoder="encoder", seconds=2)
    [window] = samples.kind.encode(type(samples)([""], [waveform])).inputs
    features = extractor(waveform, sampling_rate=48_000, return_tensors="pt")["input_features"]
    expected = model.eval().get_audio_features(features.float(), torch.tensor([[False]]))
    torch.testing.assert_close(samples.encoder(window[None]), expected.pooler_output)


def test_no_part_of_a_recording_is_lost_to_a_short_encoder(sounds, blobs):
    saved_as_encoder(ast())
    for file in Path("audio").glob("*/*.wav"):
        soundfile.write(file, sounds(file.parent.name, 5), 16_000)
    times = read_samples("audio", blobs[2], encoder="encoder").times[:4]
    assert np.diff(times) == pytest.approx(np.full((4, 1), 1.28))
    assert (times[1:, 0] <= times[:-1, 1]).all()
    assert times[-1, 1] == 5
    with pytest.raises(ValueError, match=r"windows of 1 to 1\.28 seconds"):
        read_samples("audio", blobs[2], encoder="encoder", seconds=5)

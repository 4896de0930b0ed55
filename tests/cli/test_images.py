"""The encoders here are tiny and random, and the images are synthetic."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from PIL import Image
from tiny_encoders import SMALL

from torch_onto import load, pipeline
from torch_onto.nn import ImageEncoder

COLOURS = {
    "warm/red": "red",
    "warm/other": "yellow",
    "cold/blue/dark": "navy",
    "cold/other": "cyan",
}

pytestmark = pytest.mark.usefixtures("no_report", "photos")


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for folder, colour in COLOURS.items():
        Path("photos", folder).mkdir(parents=True)
        for number in range(8):
            plain = np.asarray(Image.new("RGB", tuple(rng.integers(30, 70, 2)), colour))
            noisy = 0.8 * plain + rng.integers(50, size=plain.shape)
            Image.fromarray(noisy.astype(np.uint8)).save(f"photos/{folder}/{number}.png")


def dinov2():
    config = transformers.Dinov2Config(image_size=32, patch_size=8, **SMALL)
    processor = transformers.BitImageProcessor(size={"shortest_edge": 37}, crop_size=32)
    return transformers.Dinov2Model(config), processor


def vit():
    config = transformers.ViTConfig(image_size=32, patch_size=8, **SMALL)
    return transformers.ViTModel(config, add_pooling_layer=False), transformers.ViTImageProcessor(
        size=32
    )


def resnet():
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
    return transformers.ResNetModel(config), transformers.ConvNextImageProcessor(size=32)


def clip():
    vision = {"image_size": 32, "patch_size": 8, **SMALL}
    config = transformers.CLIPConfig(text_config=SMALL, vision_config=vision)
    return transformers.CLIPModel(config), transformers.CLIPImageProcessor(size=32, crop_size=32)


def timm():
    settings = {"input_size": [3, 32, 32], "crop_pct": 0.9, "interpolation": "bicubic"}
    config = transformers.TimmWrapperConfig(architecture="test_resnet", pretrained_cfg=settings)
    return transformers.TimmWrapperModel(config), transformers.TimmWrapperImageProcessor(
        settings, "test_resnet"
    )


def saved_as_encoder(build):
    torch.manual_seed(0)
    model, processor = build()
    model.save_pretrained("encoder")
    processor.save_pretrained("encoder")
    return model.eval(), processor


@pytest.mark.parametrize("build", [dinov2, vit, resnet, clip, timm])
def test_pixels_and_vectors_are_the_models_own(build):
    model, processor = saved_as_encoder(build)
    encoder, files = ImageEncoder.from_name("encoder"), sorted(Path("photos").rglob("*.png"))
    expected = processor(list(map(Image.open, files)), return_tensors="pt")["pixel_values"]
    mean, std = (torch.tensor(own)[:, None, None] for own in (encoder.mean, encoder.std))
    pixels = torch.tensor(np.stack(list(map(encoder.framing.pixels, files))))
    rounding = (pixels - (expected * std + mean)).abs()  # A shift by one pixel would give about 10.
    assert rounding.max() < 5
    assert rounding.mean() < 0.5

    output = getattr(model, "vision_model", model)(pixel_values=(pixels - mean) / std)
    states = output.last_hidden_state
    has_token = build in (dinov2, vit)
    own = torch.cat([states[:, 0], states[:, 1:].mean(1)], 1) if has_token else output.pooler_output
    torch.testing.assert_close(encoder(pixels), own.flatten(1))


@pytest.mark.parametrize(("build", "fine_tune"), [(dinov2, False), (dinov2, True), (timm, False)])
def test_from_nested_folders_to_onnx(run, build, fine_tune, device):
    model, _ = saved_as_encoder(build)
    Path("photos/warm/red/1.heic").touch()
    options = ["--encoder", "encoder", "--members", 1, "--epochs", 30, "--device", device]
    err = run("train", "photos", "--out", "m", *options, *["--fine-tune"] * fine_tune).err
    assert 'left out (no images): "1 of *.heic"' in err
    shutil.rmtree("encoder")
    rows = run("predict", "m", "photos").rows
    assert [f"photos/{row['labels']}" for row in rows] == [
        str(Path(r["input"]).parent) for r in rows
    ]

    predictor, file = load("m"), Path("photos/cold/blue/dark/0.png")
    [own] = (part for part in predictor.model.modules() if isinstance(part, ImageEncoder))
    pairs = zip(own.parameters(), model.parameters(), strict=True)
    assert any(not torch.equal(*pair) for pair in pairs) == fine_tune
    image = Image.open(file)
    for inputs in (image, [image], np.asarray(image), np.asarray(image)[None], file.read_bytes()):
        assert predictor.predict(inputs) == [("0", ["cold/blue/dark"])]

    run("export", "m")
    session = onnxruntime.InferenceSession("m/model.onnx")
    notes = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    square = image.crop((0, 0, 30, 30))
    resized = square.resize([notes["resize"]] * 2, Image.Resampling[notes["resample"].upper()])
    start = (notes["resize"] - 32) / 2
    start = round(start) if notes["rounds_margin"] else int(start)
    pixels = np.asarray(resized)[start : start + 32, start : start + 32].transpose(2, 0, 1)
    [found] = session.run(None, {"inputs": pixels[None]})
    np.testing.assert_allclose(found, predictor.scores(predictor.read(square)), atol=5e-3)


def test_damaged_files_are_named_before_any_model_is_loaded(run):
    Path("photos/warm/red/cut.png").write_bytes(Path("photos/warm/red/0.png").read_bytes()[:200])
    Path("photos/cold/other/page.jpg").write_text("<html>Not found</html>")
    err = run("train", "photos", "--encoder", "absent", "--out", "m", status=1).err
    assert "photos/warm/red/cut.png cannot be read (image file is truncated" in err
    assert "photos/cold/other/page.jpg cannot be read (it is no image)" in err
    assert not Path("m").exists()


def test_copies_stay_together_and_answers_can_be_trained_on(run):
    saved_as_encoder(vit)
    shutil.copy("photos/warm/red/0.png", "photos/warm/red/copy.png")
    samples = pipeline.read_samples("photos", encoder="encoder")
    related = dict(zip(samples.ids, samples.related, strict=True))
    assert related["warm/red/0.png"] == related["warm/red/copy.png"] != related["cold/other/1.png"]
    run("train", "photos", "--encoder", "encoder", "--members", 1, "--epochs", 30, "--out", "m")
    Path("answers.csv").write_text(run("predict", "m", "photos").out)
    again = pipeline.read_samples("photos", labels="answers.csv", encoder="encoder")
    assert again.taxonomy == samples.taxonomy
    assert (again.targets != samples.targets).nnz == 0


def test_the_example(capsys):
    saved_as_encoder(vit)
    main = runpy.run_path(str(Path(__file__).parents[2] / "examples/photos.py"))["main"]
    main(["photos", "photos", "--encoder", "encoder", "--epochs", "10", "--out", "m"])
    lines = capsys.readouterr().out.splitlines()
    assert [line[20:].split(",")[0].strip() for line in lines] == ["errors in 32", "0", "0"]


def test_an_encoder_that_does_not_suit_is_refused():
    saved_as_encoder(vit)
    transformers.DonutImageProcessor(size={"height": 32, "width": 32}).save_pretrained("encoder")
    with pytest.raises(ValueError, match="does more to an image than resize"):
        ImageEncoder.from_name("encoder")
    transformers.BertConfig().save_pretrained("encoder")
    with pytest.raises(ValueError, match="no encoder of images"):
        ImageEncoder.from_name("encoder")
    config = {"model_type": "timm_wrapper", "model_args": {"checkpoint_path": "weights.pt"}}
    with pytest.raises(ValueError, match="names other files"):
        ImageEncoder(config, None, [0] * 3, [1] * 3)

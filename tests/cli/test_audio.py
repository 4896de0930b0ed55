from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import soundfile

from torch_onto import load
from torch_onto.audio import load_audio
from torch_onto.pipeline import Source

TAXONOMY = ["--taxonomy", "taxonomy.yaml"]


def test_from_folders_of_recordings_to_onnx(run, sounds):
    run("train", "audio", *TAXONOMY, "--out", "m", "--epochs", 25)
    rows = run("predict", "m", "audio").rows
    assert np.mean([row["labels"] in row["input"] for row in rows]) > 0.9

    soundfile.write("long.flac", np.concatenate([sounds("dog", 2.9), sounds("car", 3)]), 16_000)
    soundfile.write("short.wav", sounds("cat", 0.3), 16_000)
    timeline = run("predict", "m", "long.flac", "--timeline").rows
    assert (timeline[0]["labels"], timeline[-1]["labels"]) == ("dog", "car")
    assert float(timeline[0]["start"]) == 0
    assert float(timeline[-1]["end"]) == pytest.approx(5.9, abs=0.02)

    run("export", "m")
    session, predictor = onnxruntime.InferenceSession("m/model.onnx"), load("m")
    for file in ("long.flac", "short.wav", "audio/bus/bus0.wav"):
        [found] = session.run(None, {"inputs": load_audio(file)[None]})
        np.testing.assert_allclose(found, predictor.scores(predictor.read(file)), atol=2e-3)

    Path("audio/dog/cut.wav").write_bytes(Path("short.wav").read_bytes()[:999])
    assert "cut.wav is truncated" in run("predict", "m", "audio", status=1).err
    assert "a folder of audio" in run("evaluate", "m", "table.csv", status=1).err


def test_segments_and_long_recordings_are_all_used(sounds, blobs):
    Path("long").mkdir()
    for name in "ab":
        soundfile.write(f"long/{name}.wav", sounds("dog", 10), 16_000)
    Path("long/labels.csv").write_text("file,start,end,label\na,0,2,dog\na,2,10,car\nb,1,3,cat\n")
    source = Source(Path("long"), Path("long/labels.csv"))
    samples = source.learn(blobs[2], seconds=2)
    assert np.bincount(samples.items.owners).tolist() == [1, 4, 1]
    assert samples.groups.tolist() == ["a", "a", "b"]
    Path("long/labels.csv").write_text("file,start,end,label\na,30,40,dog\nb,1,3,cat\n")
    with pytest.raises(ValueError, match='segment of "a" starts at 30 s'):
        source.learn(blobs[2])

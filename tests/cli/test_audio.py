import os
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import soundfile

from torch_onto import load
from torch_onto.audio import load_audio
from torch_onto.pipeline import read_samples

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
    waveforms = [load_audio(file) for file in ("audio/dog/dog0.wav", "audio/bus/bus0.wav")]
    assert predictor.predict(waveforms) == [("0", ["dog"]), ("1", ["bus"])]
    with pytest.raises(ValueError, match="mono waveforms"):
        predictor.predict(np.zeros((16_000, 2)))

    Path(os.fsdecode(b"audio/dog/caf\xe9.wav")).write_bytes(Path("audio/dog/dog0.wav").read_bytes())
    run("evaluate", "m", "audio", "--out", "e")
    assert r"dog/caf\xe9.wav,dog" in Path("e/predictions.csv").read_text()
    assert r"dog/caf\xe9.wav,dog" in run("predict", "m", "audio/dog").out

    Path("audio/dog/cut.wav").write_bytes(Path("short.wav").read_bytes()[:999])
    assert "cut.wav is truncated" in run("predict", "m", "audio", status=1).err
    assert "a folder of audio" in run("evaluate", "m", "table.csv", status=1).err


def test_nested_folders_of_recordings_give_the_taxonomy(sounds, blobs):
    for parent, child in blobs[2].edges:
        Path("audio", parent).mkdir(exist_ok=True)
        Path("audio", child).rename(f"audio/{parent}/{child}")
    samples = read_samples("audio")
    assert (samples.kind.holds, set(samples.taxonomy.edges)) == ("recordings", set(blobs[2].edges))


def test_segments_and_long_recordings_are_all_used(sounds, blobs):
    Path("long").mkdir()
    for name in "ab":
        soundfile.write(f"long/{name}.wav", sounds("dog", 10), 16_000)
    Path("long/labels.csv").write_text("file,start,end,label\na,0,2,dog\na,2,10,car\nb,1,3,cat\n")
    samples = read_samples("long", blobs[2], "long/labels.csv", seconds=2)
    assert np.bincount(samples.owners).tolist() == [1, 4, 1]
    assert samples.related.tolist() == [0, 0, 1]
    Path("long/labels.csv").write_text("file,start,end,label\na,30,40,dog\nb,1,3,cat\n")
    with pytest.raises(ValueError, match='segment of "a" starts at 30 s'):
        read_samples("long", blobs[2], "long/labels.csv")


@pytest.mark.parametrize("clue", ["column", "file names"])
def test_clips_of_one_recording_stay_together(sounds, blobs, clue):
    sources = np.repeat(np.arange(24), 3)
    labels = [blobs[1][source] for source in sources]
    names = [
        f"{n}.wav" if clue == "column" else f"{900 + source}-{source % 4}-0-{n}.wav"
        for n, source in enumerate(sources)
    ]
    Path("clips").mkdir()
    for name, label in zip(names, labels, strict=True):
        soundfile.write(f"clips/{name}", sounds(label), 16_000)
    table = pd.DataFrame({"file": names, "label": labels})
    table = table.assign(fsID=1000 + 7 * sources) if clue == "column" else table
    table.to_csv("clips.csv", index=False)
    samples = read_samples("clips", blobs[2], "clips.csv")
    assert set(pd.Series(samples.related).groupby(sources).nunique()) == {1}
    assert len(set(samples.related)) > 12
    assert ('group: "fsID"' if clue == "column" else "files' names") in str(samples)

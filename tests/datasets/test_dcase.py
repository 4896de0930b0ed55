import shutil
import tarfile

import numpy as np
import pandas as pd
import pytest
import torch

from torch_onto import LabelGraph
from torch_onto.datasets import Dcase2019Task5, write_soundscapes


@pytest.fixture
def root(tmp_path):
    return write_soundscapes(tmp_path / "data", train=4, validate=3, seconds=0.1)


def test_the_real_annotations(shared):
    data = Dcase2019Task5(shared / "data/sonyc-ust")
    y = data.targets("train")
    assert (y.shape, data.targets("validate").shape) == ((2351, 31), (443, 31))
    assert LabelGraph.per_level(data.taxonomy, y, tau=0.2)[1].num_edges == 79
    header = (shared / "cases/d19t5-predictions.csv").read_text().splitlines()[0]
    assert header.split(",") == ["audio_filename", *data.tags]
    with pytest.raises(FileNotFoundError, match=r"audio-dev\.tar\.gz"):
        data.recordings("train")


def test_votes_incomplete_tags_and_verified_truth(root):
    columns = pd.read_csv(root / "annotations.csv").columns
    rows = [
        ("train", "a.wav", 7, "1-X_unknown-tone"),
        ("train", "a.wav", 8, "1-1_steady-tone"),
        ("validate", "b.wav", 7, "3-2_rattle"),
        ("validate", "b.wav", 0, "2-1_rising-sweep"),
    ]
    records = [
        dict.fromkeys(columns, 0)
        | {"split": split, "audio_filename": name, "annotator_id": who, f"{tag}_presence": 1}
        for split, name, who, tag in rows
    ]
    pd.DataFrame(records).to_csv(root / "annotations.csv", index=False)
    data = Dcase2019Task5(root)
    expected = data.taxonomy.encode(["steady-tone"])
    expected[0, data.taxonomy.index("beeping-tone")] = -1
    assert torch.equal(data.targets("train"), expected)
    assert data.taxonomy.decode(data.targets("validate")) == [["2-1_rising-sweep"]]


def test_audio_folders_as_shipped(root):
    (root / "audio-dev").mkdir()
    (root / "train").rename(root / "audio-dev/train")
    (root / "validate").rename(root / "audio-eval")
    annotations = root / "annotations.csv"
    annotations.write_text(annotations.read_text().replace("\nvalidate,", "\ntest,"))
    data = Dcase2019Task5(root)
    files = data.recordings("train").files + data.recordings("test").files
    assert [file.is_file() for file in files] == [True] * 7


def test_predictions_are_matched_by_name(root, tmp_path):
    data, path = Dcase2019Task5(root), tmp_path / "p.csv"
    scores = data.by_tag(torch.rand(3, 9))
    data.write_predictions(path, scores)
    frame = pd.read_csv(path, dtype=str)
    as_words = frame.rename(columns=lambda name: name.replace("-", " ").replace("_", " ").title())
    as_words.iloc[::-1, ::-1].to_csv(path, sep=";")
    read = data.read_predictions(path)
    np.testing.assert_equal({tag: read[tag] for tag in scores}, scores)

    frame[["audio_filename", "1_tone", "2_sweep", "3_noise"]].to_csv(path)
    assert list(data.read_predictions(path)) == ["1_tone", "2_sweep", "3_noise"]
    for broken, message in [
        (frame[1:], 'lacks "validate_0000.wav"'),
        (frame.iloc[[0, 1, 2, 0]], "line 5: .* also on line 2"),
        (frame.drop(columns="2_sweep"), 'no column "2_sweep"'),
        (frame.rename(columns={"1-X_unknown-tone": "1-X_unknown"}), 'mean "1-X_unknown-tone"'),
        (frame.assign(**{"1_tone": 70}), 'line 2: "1_tone" must be a probability'),
    ]:
        broken.to_csv(path)
        with pytest.raises(ValueError, match=message):
            data.read_predictions(path)


def test_download_fetches_audio_only_when_needed_and_once(root, server, tmp_path):
    for name in ("annotations.csv", "dcase-ust-taxonomy.yaml"):
        shutil.copy(root / name, server.folder)
    with tarfile.open(server.folder / "audio-dev.tar.gz", "w:gz") as tar:
        for split in ("train", "validate"):
            tar.add(root / split, split)
    data = Dcase2019Task5(tmp_path / "new", download=True, url=server.url)
    assert len(server.requests) == 2
    again = Dcase2019Task5(tmp_path / "new", download=True, url=server.url)
    files = data.recordings("train").files + again.recordings("validate").files
    assert all(file.is_file() for file in files)
    assert server.requests[2:] == ["audio-dev.tar.gz"]

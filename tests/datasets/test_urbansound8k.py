import hashlib
import io
import tarfile

import pytest

from torch_onto.datasets import UrbanSound8K

METADATA = (
    b"slice_file_name,fsID,fold,class\na.wav,1,1,siren\nb.wav,2,2,Dog Bark\nc.wav,3,3,siren\n"
)
FILES = {
    "UrbanSound8K/metadata/UrbanSound8K.csv": METADATA,
    "UrbanSound8K/audio/fold1/a.wav": b"a",
    "UrbanSound8K/audio/fold2/b.wav": b"b",
}


def serve(server, files):
    archive = server.folder / "UrbanSound8K.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return f"md5:{hashlib.md5(archive.read_bytes()).hexdigest()}"


def test_the_real_folds(shared):
    data = UrbanSound8K(shared / "data/urbansound8k")
    assert data.folds == [1, 2, 10]
    assert [len(level) for level in data.taxonomy.levels] == [4, 10]
    files, y, _ = data.recordings(*data.folds)
    assert len(files) == 2598
    assert all(file.is_file() for file in files)
    # A file's name carries its class number, and 3 is dog_bark.
    dogs = [file.name.split("-")[1] == "3" for file in files]
    assert y[:, data.taxonomy.index("nature")].tolist() == dogs


def test_download(server, tmp_path, monkeypatch):
    monkeypatch.setattr("torch_onto.datasets.urbansound8k.CHECKSUM", serve(server, FILES))
    for _ in range(2):
        data = UrbanSound8K(tmp_path / "new", download=True, url=server.url)
    assert (len(server.requests), data.folds) == (1, [1, 2])
    files, y, sources = data.recordings(2)
    assert (files[0].read_bytes(), data.taxonomy.decode(y), sources) == (
        b"b",
        [["dog_bark"]],
        ["2"],
    )
    with pytest.raises(ValueError, match=r"folds \[1, 2\], not \[3\]"):
        data.recordings(3)


def test_a_wrong_checksum_leaves_nothing(server, tmp_path):
    serve(server, FILES)
    with pytest.raises(ValueError, match="does not match the known hash"):
        UrbanSound8K(tmp_path / "new", download=True, url=server.url)
    assert list((tmp_path / "new").iterdir()) == []


def test_an_archive_stays_inside_its_folder(server, tmp_path, monkeypatch):
    checksum = serve(server, FILES | {"../../outside": b"x"})
    monkeypatch.setattr("torch_onto.datasets.urbansound8k.CHECKSUM", checksum)
    with pytest.raises(ValueError, match="cannot be unpacked"):
        UrbanSound8K(tmp_path / "new", download=True, url=server.url)
    assert not (tmp_path / "outside").exists()
    assert not (tmp_path / "new/UrbanSound8K").exists()

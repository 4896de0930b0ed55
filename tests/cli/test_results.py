"""A folder of results under overwriting, kills, edits and failed writes."""

import json
import os
import resource
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch

from torch_onto import OntologyHead, export, load, save
from torch_onto.io import atomic_path
from torch_onto.pipeline import train

TRAIN = ["train", "table.csv", "--taxonomy", "taxonomy.yaml", "--out", "m"]
TRAIN += ["--epochs", 2, "--members", 1]

pytestmark = pytest.mark.usefixtures("project", "no_report")


class Killed(BaseException):
    pass


def kill(*_, **__):
    raise Killed


def contents(folder="m"):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


@contextmanager
def full_disk():
    """No file may pass 2 kB."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2048, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_overwriting_removes_the_old_export_and_keeps_the_users_files(run):
    Path("m/checkpoints").mkdir(parents=True)
    own = {"m/checkpoints/mine.pt": "weights", "m/notes.txt": "notes", "m/model.onnx": "mine"}
    for name, text in own.items():
        Path(name).write_text(text)
    run(*TRAIN)
    assert {name: Path(name).read_text() for name in own} == own

    run("export", "m", "--overwrite")
    run(*TRAIN, "--overwrite", "--seed", 1)
    assert [name for name in own if Path(name).exists()] == ["m/checkpoints/mine.pt", "m/notes.txt"]


def test_a_killed_run_leaves_the_old_results_whole_and_can_be_resumed(run, monkeypatch):
    run(*TRAIN)
    before = contents()
    with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr("torch_onto.pipeline.report.Report.write", kill)
        run(*TRAIN, "--overwrite", "--seed", 1)
    assert contents() == before
    assert "started with seed 1, not 0" in run(*TRAIN, "--resume", status=1).err
    run(*TRAIN, "--resume", "--seed", 1)
    assert json.loads(contents()["settings.json"])["seed"] == 1
    assert {file.name for file in Path("m").iterdir()} == before.keys()


@pytest.mark.parametrize("moves", range(3))
def test_old_and_new_files_are_never_together(moves, monkeypatch):
    def write(text):
        with atomic_path("m/a") as scratch:
            for name in "abc":
                scratch.with_name(name).write_text(text)

    write("old")
    steps = iter([Path.replace] * moves + [kill])
    monkeypatch.setattr(Path, "replace", lambda *paths: next(steps)(*paths))
    with pytest.raises(Killed):
        write("new")
    assert set(contents().values()) == {contents()["a"]}


def test_what_a_killed_writer_left_goes_with_the_next_write():
    program = """
import os, signal
from torch_onto.io import atomic_path
with atomic_path("m/a") as scratch:
    scratch.write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert list(Path("m").iterdir())
    with atomic_path("m/b") as scratch:
        scratch.write_text("whole")
        with atomic_path("m/../m/c") as other:  # It must spare the write that is under way.
            other.write_text("whole")
    assert sorted(file.name for file in Path("m").iterdir()) == ["b", "c"]


@pytest.mark.parametrize("edit", [("f3", 1.234), ("label", "bus"), ("id", "other")])
def test_resuming_refuses_an_edit_to_any_row(run, edit):
    run(*TRAIN)
    table = pd.read_csv("table.csv", dtype=str).astype(object)
    table.loc[4, edit[0]] = edit[1]  # Evenly spaced samples of 64 rows miss this one.
    table.to_csv("table.csv", index=False)
    assert "started with other data" in run(*TRAIN, "--resume", status=1).err


@pytest.mark.parametrize("name", ["model.safetensors", "metrics.json", "settings.json"])
def test_resuming_refuses_a_truncated_file(run, name):
    run(*TRAIN)
    Path("m", name).write_bytes(Path("m", name).read_bytes()[:-9])
    assert "damaged" in run(*TRAIN, "--resume", status=1).err


def test_files_have_the_mode_of_the_umask():
    before = os.umask(0o027)
    try:
        train("table.csv", "taxonomy.yaml", "m", epochs=2, members=1, verbose=False)
    finally:
        os.umask(before)
    assert {stat.S_IMODE(file.stat().st_mode) for file in Path("m").iterdir()} == {0o640}


@pytest.mark.parametrize("name", ["a.safetensors", "a.onnx", "a.pt2"])
def test_a_full_disk_gives_a_clear_error_and_leaves_nothing(tax, name):
    write = save if name == "a.safetensors" else export
    with full_disk(), pytest.raises(OSError, match=f"cannot be written.*too large.*m/{name}"):
        write(OntologyHead(512, tax), f"m/{name}")
    assert not list(Path("m").iterdir())


def test_a_folder_that_cannot_be_written_is_refused_before_training(run, monkeypatch):
    Path("m").write_text("a file")
    assert "m is a file, not a folder" in run(*TRAIN, status=1).err
    Path("m").unlink()
    monkeypatch.setattr(os, "access", lambda _, mode: not mode & os.W_OK)  # As root, all can be.
    assert run(*TRAIN, status=1).err == f"error: {Path.cwd()} is read-only. Choose another place.\n"


def test_large_onnx_weights_go_to_a_file_named_after_the_model(tax, monkeypatch):
    head, h = OntologyHead(512, tax).eval(), torch.randn(3, 512)
    with monkeypatch.context() as patch:
        patch.setattr("torch_onto.pipeline.exporting._MOST_BYTES_INSIDE", 1000)
        export(head, "m/big.onnx")
    assert contents().keys() == {"big.onnx", "big.onnx.data"}
    [found] = onnxruntime.InferenceSession("m/big.onnx").run(None, {"inputs": h.numpy()})
    np.testing.assert_allclose(found, head.probabilities(head(h)).detach(), atol=1e-5)
    save(head, "head.safetensors")
    export("head.safetensors", "m/big.onnx")
    assert contents().keys() == {"big.onnx"}
    assert load("head.safetensors").taxonomy == tax

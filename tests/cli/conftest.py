import csv
import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile

from torch_onto.cli import main


@pytest.fixture
def run(capsys):
    """Runs the command in this process. It must end with ``status``."""

    def command(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return SimpleNamespace(out=out, err=err, rows=list(csv.DictReader(io.StringIO(out))))

    return command


@pytest.fixture
def project(blobs, tmp_path, monkeypatch):
    """A working folder with taxonomy.yaml, and table.csv of ids, features and labels."""
    x, labels, tax = blobs
    monkeypatch.chdir(tmp_path)
    tax.write("taxonomy.yaml")
    table = pd.DataFrame(x, columns=[f"f{i}" for i in range(6)]).assign(label=labels)
    table.rename(index="s{}".format).to_csv("table.csv", index_label="id")
    return tmp_path


@pytest.fixture
def sounds(project):
    """A synthetic sound for each leaf, and eight recordings of each under audio/."""
    rng = np.random.default_rng(0)

    def sound(label, seconds=1.0):
        time = np.arange(int(16_000 * seconds)) / 16_000
        tone, noise = np.sin(2 * np.pi * rng.uniform(500, 900) * time), rng.normal(size=len(time))
        pulses = time * 5 % 1 < 0.5 if label in ("cat", "bus") else 1
        return 0.2 * pulses * (tone if label in ("dog", "cat") else noise) + 0.003 * noise

    for label in ("dog", "cat", "car", "bus"):
        (project / "audio" / label).mkdir(parents=True)
        for number in range(8):
            soundfile.write(f"audio/{label}/{label}{number}.wav", sound(label), 16_000)
    return sound


@pytest.fixture
def no_report(monkeypatch):
    """Drawing the pictures takes longer than training these models."""
    monkeypatch.setattr("torch_onto.pipeline.report.Report.html", lambda *_: "")

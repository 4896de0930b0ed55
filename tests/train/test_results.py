import json
from pathlib import Path

import pytest

from torch_onto.train import Results, results_folder


def test_metrics_are_flat(tmp_path):
    results, path = Results(), tmp_path / "metrics.json"
    results.add("baseline", {"fine/f1": 0.5})
    results.write(path)
    assert json.loads(path.read_text()) == {"fine/f1": 0.5}
    for value in (0.6, 0.7, 0.8):
        results.add("full", {"fine/f1": value})
    results.write(path)
    full = {"fine/f1": 0.7, "fine/f1_std": 0.1}
    expected = full | {f"full/{key}": value for key, value in full.items()}
    assert json.loads(path.read_text()) == pytest.approx(expected | {"baseline/fine/f1": 0.5})


def test_the_default_folder_is_new_unless_resuming(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results_folder(None, "a").mkdir(parents=True)
    assert results_folder(None, "a") == Path("runs/a-2")
    assert results_folder(None, "a", resume=True) == Path("runs/a-1")

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.testing import assert_close

from torch_onto import Classifier, OntologyClassifier, OntologyHead, Taxonomy, load, save
from torch_onto.nn import Cnn9Lstm, LightCnn, linear_head


class Mine(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 6)

    def forward(self, x):
        return self.layer(x).sin()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize(
    ("backbone", "shape"),
    [
        (nn.Identity, [6]),
        (lambda: nn.Sequential(nn.Linear(3, 6, bias=False), nn.LayerNorm(6), nn.Tanh()), [3]),
        (lambda: nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.Flatten()), [1, 4, 4]),
        (lambda: LightCnn((4, 8), dropout=0.3), [16, 8]),
        (lambda: Cnn9Lstm(8, pooling="max"), [16, 8]),
    ],
)
def test_a_classifier_comes_back_whole(backbone, shape, tax, path):
    model, x = Classifier(backbone(), OntologyHead(-1, tax)), torch.randn(2, *shape)
    model.loss(model(x), tax.encode(["cat", "car"]))
    save(model, path)
    loaded = load(path)
    assert loaded.head.taxonomy == tax
    assert repr(loaded) == repr(model)
    assert torch.equal(loaded(x), model.eval()(x))


def test_precision_and_a_lazy_linear_head_are_kept(tax, path):
    head, h = OntologyHead(-1, tax, head=linear_head).double(), torch.randn(2, 5).double()
    with pytest.raises(ValueError, match="Call the model on an input first"):
        save(head, path)
    expected = head(h)
    save(torch.compile(head), path)
    assert torch.equal(load(path)(h), expected)


def test_an_estimator_comes_back_whole(blobs, path):
    x, labels, tax = blobs
    frame, model = pd.DataFrame(x, columns=list("abcdef")), OntologyClassifier(tax, epochs=2)
    with pytest.raises(ValueError, match="Train it first"):
        save(model, path)
    save(model.fit(frame, labels), path)
    loaded = load(path)
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.predict(frame), model.predict(frame))
    np.testing.assert_allclose(loaded.predict_proba(frame), model.predict_proba(frame), atol=1e-6)
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(frame.iloc[:, ::-1])


def test_a_class_of_ones_own_is_handed_in(tax, path):
    model, x = nn.Sequential(Mine(), OntologyHead(6, tax)), torch.randn(2, 3)
    save(model, path)
    with pytest.raises(ValueError, match=r"load\(path, Mine\(...\)\)"):
        load(path)
    with pytest.raises(ValueError, match='no place for "ReLU"'):
        load(path, Mine(), nn.ReLU())
    assert_close(load(path, Mine())(x), model(x))


def test_weights_that_share_memory_come_back(path):
    model, whole = nn.Sequential(*(nn.Linear(3, 3) for _ in range(3))), torch.randn(4, 3)
    model[0].weight = model[1].weight = nn.Parameter(whole[:3])
    model[2].weight = nn.Parameter(whole[1:].T)
    save(model, path)
    assert_close(load(path).state_dict(), model.state_dict())


def test_the_taxonomy_comes_back_with_its_names_and_the_order_of_its_edges(path):
    edges = [("b", "ü\n"), ("a", "b"), ("c", "ü\n")]
    tax = Taxonomy(["ü\n", "a", "b", "c"], edges, ["x", "x", "y", "z"], "any")
    save(OntologyHead(2, tax), path)
    assert (load(path).taxonomy, load(path).taxonomy.edges) == (tax, edges)


def test_a_failed_save_leaves_the_old_file(tax, path, monkeypatch):
    save(OntologyHead(6, tax), path)
    before = path.read_bytes()

    def fail(_, scratch, __):
        scratch.write_bytes(b"half")
        raise OSError("The disk is full.")

    monkeypatch.setattr("torch_onto.storage.weights.save_file", fail)
    with pytest.raises(OSError, match=r"cannot be written \(The disk is full"):
        save(OntologyHead(6, tax), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"version": 99}, "Upgrade torch-onto"),
        ({"version": 1}, "no release wrote"),
        ({"model": {"class": "os.system", "arguments": {}, "learned": {}}}, "os.system"),
        (
            {"model": {"class": "torch.nn.Linear", "arguments": 3, "learned": {}}},
            "cannot be loaded",
        ),
    ],
)
def test_foreign_headers_are_refused(path, header, message):
    metadata = {"torch-onto model": json.dumps({"version": 3, "taxonomies": []} | header)}
    save_file({"0": torch.zeros(1)}, path, metadata)
    with pytest.raises(ValueError, match=message):
        load(path)


def test_other_files_are_refused(tax, path):
    with pytest.raises(FileNotFoundError, match="does not exist"):
        load(path)
    torch.save(nn.Linear(1, 1), path)
    with pytest.raises(ValueError, match="is not a model file"):
        load(path)


def test_version_2_predicts_as_it_did():
    """It holds a recording's predictor, an estimator, the paper's head and two smaller parts."""
    folder = Path(__file__).parent
    expected = json.loads((folder / "model-outputs.json").read_text())
    audio, estimator, paper, table, terms = load(folder / "model-v2.safetensors")
    x, tone = torch.linspace(-1, 1, 6).view(2, 3), torch.arange(32_000.0).sin()
    features = audio.inputs.features(tone)[None]
    found = {
        "audio": audio.model.probabilities(audio.model(features)),
        "thresholds": audio.thresholds.values,
        "estimator": estimator.predict_proba(x.numpy()),
        "paper": paper(x),
        "terms": terms(),
    }
    for name, values in found.items():
        np.testing.assert_allclose(values.tolist(), expected[name], atol=1e-3, err_msg=name)
    assert (table.columns, terms.vocabulary) == (["a", "b", "c"], ["dog", "cat"])

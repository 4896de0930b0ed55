import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

from torch_onto import (
    Classifier,
    GCNLabelHead,
    OntologyClassifier,
    OntologyHead,
    Taxonomy,
    export,
    update_head,
)
from torch_onto.train import predict

Y = ["cat", "dog", "horse"]
HEADS = {
    "default": lambda tax: OntologyHead(6, tax, y=Y),
    "single label": lambda tax: OntologyHead(6, tax, y=Y, multi_label=False),
    "any parent": lambda tax: OntologyHead(6, Taxonomy(tax.labels, tax.edges, None, "any"), y=Y),
    "paper": lambda tax: OntologyHead(6, tax, head=GCNLabelHead),
    "updated": lambda tax: update_head(
        OntologyHead(6, tax.remove("puppy"), y=Y), tax, torch.eye(8)
    )[0],
}


@pytest.mark.parametrize("name", HEADS)
def test_onnx_runtime_gives_the_same_probabilities(name, tax, tmp_path):
    head, h = HEADS[name](tax), 20 * torch.randn(300, 6)
    export(head, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["labels"]) == tax.labels
    expected = predict(Classifier(nn.Identity(), head), h)
    for size in (1, 300):
        [found] = session.run(None, {"inputs": h[:size].numpy()})
        np.testing.assert_allclose(found, expected[:size], atol=2e-5)
    assert head.training
    assert b"site-packages" not in (tmp_path / "m.onnx").read_bytes()


def test_both_forms_run_without_this_package(blobs, tmp_path):
    x, labels, tax = blobs
    model = OntologyClassifier(tax, members=2, epochs=2, shape="clean", pooling=1).fit(x, labels)
    x = np.where(x > 1, np.nan, x).astype(np.float32)
    np.savez(tmp_path / "case.npz", x=x, expected=model.predict_label_proba(x))
    export(model, tmp_path / "m.onnx")
    export(model, tmp_path / "m.pt2")
    program = """
import sys
sys.modules["torch_onto"] = sys.modules["torch_geometric"] = None
import numpy as np, onnxruntime, torch
x, expected = np.load("case.npz").values()
onnx = onnxruntime.InferenceSession("m.onnx").run(None, {"inputs": x})[0]
exported = torch.export.load("m.pt2").module()(torch.from_numpy(x)).detach()
np.testing.assert_allclose([onnx, exported.numpy()], [expected] * 2, atol=1e-5)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_bad_input(tax, tmp_path):
    with pytest.raises(ValueError, match="suffix"):
        export(OntologyHead(6, tax), tmp_path / "m.pt")
    with pytest.raises(ValueError, match="example="):
        export(Classifier(nn.Identity(), OntologyHead(6, tax)), tmp_path / "m.pt2")

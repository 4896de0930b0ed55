"""A checkpoint of each format version must open in every later release."""

import shutil
from functools import partial
from pathlib import Path

import pytest
import torch
from torch import nn

from torch_onto import Classifier, GCNLabelHead, OntologyHead, Taxonomy
from torch_onto.train import Recipe, fit, load_weights, predict

STORED = Path(__file__).with_name("checkpoint-v1.safetensors")
TAXONOMY = Taxonomy.from_dict({"animal": ["dog", "cat"]})
DATA = list(zip(torch.eye(2), TAXONOMY.encode(["dog", "cat"]), strict=True))
RECIPE = Recipe(epochs=30, lr=0.05, precision="float32")


def build():
    small = partial(GCNLabelHead, hidden_channels=3, x_channels=2)
    return Classifier(
        nn.Linear(2, 3), OntologyHead(3, TAXONOMY, head=small, transfer=True, pooling=0)
    )


def test_version_1_predicts_as_it_did():
    model = build()
    load_weights(model, STORED)
    assert predict(model, DATA)[0].tolist() == pytest.approx([0.9611, 0.6944, 0.5985], abs=1e-4)


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_resumes_from_epoch_20(tmp_path, version):
    path = shutil.copy(STORED.with_name(f"checkpoint-v{version}.safetensors"), tmp_path)
    history = fit(build(), DATA, DATA, recipe=RECIPE, checkpoint=path, resume=True)
    assert len(history.losses) == 30
    assert history.losses[20] < history.losses[19]


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_truncated_checkpoint_is_refused_and_left_alone(tmp_path, kept):
    path, whole = tmp_path / "c.safetensors", STORED.read_bytes()
    path.write_bytes(cut := whole[: int(kept * len(whole))])
    with pytest.raises(ValueError, match=r"c\.safetensors is damaged"):
        fit(build(), DATA, DATA, recipe=RECIPE, checkpoint=path, resume=True)
    assert path.read_bytes() == cut

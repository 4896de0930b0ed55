"""Every kind of head that release 0.3.0 stored still opens, and answers as it did then."""

import json
import shutil
from functools import partial
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close

from torch_onto import Classifier, GCNLabelHead, LabelGraph, OntologyHead, Taxonomy, load, save
from torch_onto.nn import linear_head
from torch_onto.nn.former_keys import current_names
from torch_onto.train import Recipe, fit, load_weights, predict

STORED = Path(__file__).with_name("heads-v2.safetensors")
OUTPUTS = json.loads(STORED.with_name("heads-v2-outputs.json").read_text())
SMALL = partial(GCNLabelHead, hidden_channels=3, x_channels=2)


@pytest.fixture(scope="module")
def heads():
    return load(STORED)


def assert_answers_as(name, head):
    h = torch.linspace(-2, 2, 6).view(2, 3)
    found = {"logits": head.eval()(h)}
    if isinstance(head, OntologyHead):
        found["probabilities"] = head.probabilities(head(h))
        found["level 1"] = head(h, level=1)
        found["loss"] = head.loss(head(h), head.taxonomy.encode(["horse", "dog"]))
    assert_close(found, {key: torch.tensor(values) for key, values in OUTPUTS[name].items()})


def state_dict(name):
    """The weights of one head in the file, which are its state_dict of then."""
    groups = {}
    for key, value in load_file(STORED).items():
        if "/" in key:
            groups.setdefault(int(key.split("/")[0]), {})[key.split("/")[1]] = value
    return groups[sorted(groups)[list(OUTPUTS).index(name)]]


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_model_file_opens_and_saves_again(heads, name, tmp_path):
    assert_answers_as(name, heads[name])
    save(heads[name], tmp_path / "m.safetensors")
    assert_answers_as(name, load(tmp_path / "m.safetensors"))


def paper(tax):
    return {
        "graph": LabelGraph.per_level(tax, ["cat", "cat", "puppy", "car"]),
        "x": torch.randn(8, 5),
        "head": partial(SMALL, final_act="sigmoid", bias=False),
        "level_weights": [1, 2, 3],
        "transfer": True,
    }


BUILT_WITH = {
    "default": lambda _: {},
    "single label": lambda _: {"multi_label": False, "ends": ["dog"], "pooling": 4},
    "linear": lambda _: {"head": linear_head, "transfer": False, "y": ["puppy"]},
    "gcn": lambda _: {"head": SMALL, "transfer": True, "transfer_share": 0.4},
    "paper": paper,
}


@pytest.mark.parametrize("name", BUILT_WITH)
def test_a_state_dict_loads(tax, name):
    model = torch.nn.Sequential(OntologyHead(3, tax, **BUILT_WITH[name](tax)))
    state = {f"0.{key}": value for key, value in state_dict(name).items()}
    model.load_state_dict(state)
    assert_answers_as(name, model[0])
    for former, current in current_names(model).items():
        assert torch.equal(model.get_parameter(current), state[former])


@pytest.mark.parametrize("name", ["default", "single label", "paper"])
def test_a_checkpoint_answers_and_resumes_as_it_did(tax, name, tmp_path):
    """Each run was stopped after three epochs of six."""
    expected = json.loads(STORED.with_name("checkpoint-v1-outputs.json").read_text())[name]
    stored = STORED.with_name(f"checkpoint-v1-{name.replace(' ', '-')}.safetensors")
    h, y = torch.linspace(-2, 2, 12).view(4, 3).sin(), tax.encode(["cat", "cat", "puppy", "car"])
    model = Classifier(torch.nn.Identity(), OntologyHead(3, tax, **BUILT_WITH[name](tax)))
    data, path = list(zip(h, y, strict=True)), shutil.copy(stored, tmp_path)
    load_weights(model, path)
    assert_close(predict(model, data), torch.tensor(expected["probabilities"]))
    recipe = Recipe(epochs=6, lr=0.05, precision="float32")
    history = fit(model, data, data, recipe=recipe, checkpoint=path, resume=True, progress=False)
    assert history.losses == pytest.approx(expected["losses"], abs=1e-5)


def test_learned_transfers_are_not_dropped_silently(tax):
    with pytest.raises(ValueError, match="transfer=True, pooling=0"):
        OntologyHead(3, tax, head=SMALL).load_state_dict(state_dict("gcn"))


def test_descriptions_are_saved(tmp_path):
    tax = Taxonomy(["a", "b"], [("a", "b")], descriptions=["", "A kind of a."])
    save(OntologyHead(2, tax), tmp_path / "m.safetensors")
    assert load(tmp_path / "m.safetensors").taxonomy.descriptions == ["", "A kind of a."]

import copy
from dataclasses import replace

import pytest
import scipy.sparse as sp
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils.data import TensorDataset

from torch_onto import Classifier, OntologyHead, Taxonomy
from torch_onto.metrics import average_precision
from torch_onto.nn import LightCnn
from torch_onto.train import Recipe, Rows, embed, fit, load_weights, predict
from torch_onto.train.precision import has_native_bfloat16

TAXONOMY = Taxonomy.from_dict({"animal": ["dog", "cat"], "vehicle": ["car"]})
QUICK = Recipe(epochs=4, batch_size=8, precision="float32")


def samples(count=33):
    generator = torch.Generator().manual_seed(count)
    y = TAXONOMY.encode((["dog", "cat", "car"] * count)[:count])
    return list(zip(y + 0.2 * torch.randn(y.shape, generator=generator), y, strict=True))


def build(seed=0):
    torch.manual_seed(seed)
    body = nn.Sequential(nn.Linear(5, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(0.1))
    return Classifier(body, OntologyHead(-1, TAXONOMY))


@pytest.mark.parametrize("update", ["joint", "two-step"])
@pytest.mark.parametrize("precision", ["auto", "bfloat16"])
def test_it_learns(update, precision):
    model, test = build(), samples(30)
    recipe = replace(QUICK, epochs=30, update=update, precision=precision)
    summary = fit(model, samples(), recipe=recipe).summary()
    assert summary["train/last_loss"] < summary["train/first_loss"]
    y = torch.stack([y for _, y in test])
    assert average_precision(predict(model, test), y).micro > 0.95
    assert embed(model, [x for x, _ in test]).shape == (30, 16)


def test_two_steps_equal_the_papers_procedure_written_out():
    model, data = Classifier(nn.Linear(5, 6), OntologyHead(6, TAXONOMY)), samples(8)
    reference, (x, y) = copy.deepcopy(model), map(torch.stack, zip(*data, strict=True))
    reference.head.set_counts(y)
    optimizer = torch.optim.SGD(reference.parameters(), 0.5)
    for level in [1, 0] * 3:
        optimizer.zero_grad()
        reference.head.loss(reference.head(reference.backbone(x), level=level), y).backward()
        optimizer.step()
    paper = {"optimizer": "sgd", "lr": 0.5, "weight_decay": 0, "schedule": "constant"}
    fit(model, data, recipe=replace(QUICK, iterations=3, update="two-step", **paper))
    assert_close(model.cpu().state_dict(), reference.state_dict())


def test_the_best_epochs_weights_are_kept(tmp_path):
    model, seen, scores, data = build(), [], iter([1, 3, 2]), samples(9)

    def score(probabilities, _):
        seen.append(probabilities)
        return next(scores)

    recipe, path = replace(QUICK, validate_after=0.5), tmp_path / "c.safetensors"
    history = fit(model, samples(), data, recipe=recipe, score=score, checkpoint=path)
    assert (history.scores, history.best_epoch) == ([None, 1, 3, 2], 2)
    loaded = build(seed=1)
    load_weights(loaded, path)
    assert_close([predict(model, data), predict(loaded, data)], [seen[1]] * 2)


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, optimizer):
    recipe, path = replace(QUICK, iterations=14, optimizer=optimizer), tmp_path / "c.safetensors"
    unbroken, broken, resumed = build(), build(), build(seed=5)
    for model in (unbroken, broken):
        torch.manual_seed(0)
        predict(model, samples())
    expected = fit(unbroken, samples(), samples(9), recipe=recipe)

    calls = iter(range(100))

    def interrupt(*_):
        if next(calls) == 15:
            raise KeyboardInterrupt

    broken.register_forward_pre_hook(interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit(broken, samples(), samples(9), recipe=recipe, checkpoint=path)
    assert path.exists()
    history = fit(resumed, samples(), samples(9), recipe=recipe, checkpoint=path, resume=True)
    exact = {} if torch.cuda.is_available() else {"atol": 0, "rtol": 0}
    assert_close(resumed.state_dict(), unbroken.state_dict(), **exact)
    assert len(history.losses) == 14
    assert history.losses == pytest.approx(expected.losses, rel=1e-4)


def test_a_channels_last_network_resumes_as_an_unbroken_one(tmp_path, device):
    def trained(name, scores):
        torch.manual_seed(0)
        data = [(torch.randn(8, 8), y) for _, y in samples(4)]
        model = Classifier(LightCnn((4, 4)), OntologyHead(4, TAXONOMY))
        options = {"checkpoint": tmp_path / name, "resume": True, "device": device}
        fit(model, data, data, recipe=QUICK, score=lambda *_: scores.pop(0), **options)
        return model.state_dict()

    with pytest.raises(IndexError):
        trained("broken", [1, 2])
    tolerance = 0 if device.type == "cpu" else 2e-4
    assert_close(trained("broken", [3, 4]), trained("whole", [1, 2, 3, 4]), atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    "form",
    [
        Rows,
        TensorDataset,
        lambda x, y: Rows(sp.csr_array(x.numpy()), sp.csr_array(y.numpy())),
        lambda x, y: list(zip(x, y, strict=True)),
    ],
)
def test_one_edited_cell_cannot_be_resumed(tmp_path, form):
    options = {"recipe": Recipe(iterations=1), "checkpoint": tmp_path / "c", "resume": True}
    x, y = map(torch.stack, zip(*samples(100), strict=True))
    for _ in range(2):
        fit(build(), form(x.clone(), y.clone()), **options)
    for side in range(2):
        edited = [x.clone(), y.clone()]
        edited[side][1, 0] = 0
        with pytest.raises(ValueError, match="checksum"):
            fit(build(), form(*edited), **options)


@pytest.mark.parametrize(("seconds", "epochs"), [(0, [1, 2, 3]), (1000, [3])])
def test_quick_epochs_can_skip_their_checkpoints(tmp_path, monkeypatch, seconds, epochs):
    written = []
    monkeypatch.setattr(
        "torch_onto.train.run.Run.save", lambda run, _: written.append(len(run.history.scores))
    )
    saving = {"checkpoint": tmp_path / "c", "checkpoint_seconds": seconds}
    fit(build(), samples(), recipe=replace(QUICK, epochs=3), **saving)
    assert written == epochs


def test_the_validation_loss_is_weighted_as_the_training_loss_is():
    model, (x, y) = build(), map(torch.stack, zip(*samples(20), strict=True))
    validation = Rows(x, y, sample_weight=[2.0] * 10 + [0.0] * 10)
    history = fit(model, samples(), validation, recipe=QUICK, device="cpu")
    assert max(history.scores) == pytest.approx(-model.loss(model(x[:10]), y[:10]).item(), rel=1e-4)


def test_the_seed_decides_the_run():
    losses = [fit(build(), samples(), recipe=replace(QUICK, seed=s)).losses for s in (0, 0, 1)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)
    assert losses[0] != pytest.approx(losses[2], rel=1e-4)


def test_a_checkpoint_is_never_overwritten_or_resumed_by_another_run(tmp_path, write):
    path = tmp_path / "c.safetensors"
    fit(build(), samples(), recipe=QUICK, checkpoint=path)
    stored, resume = path.read_bytes(), {"checkpoint": path, "resume": True}
    with pytest.raises(FileExistsError):
        fit(build(), samples(), recipe=QUICK, checkpoint=path)
    with pytest.raises(ValueError, match="epochs 4, not 5"):
        fit(build(), samples(), recipe=replace(QUICK, epochs=5), **resume)
    with pytest.raises(ValueError, match="training data"):
        fit(build(), samples()[::-1], recipe=QUICK, **resume)
    with pytest.raises(ValueError, match="built another way"):
        fit(Classifier(nn.Identity(), nn.Linear(5, 5)), samples(), recipe=QUICK, **resume)
    frozen = build()
    frozen.backbone.requires_grad_(False)
    with pytest.raises(ValueError, match="keeps fixed"):
        fit(frozen, samples(), recipe=QUICK, **resume)
    assert path.read_bytes() == stored
    with pytest.raises(ValueError, match="not a checkpoint"):
        load_weights(build(), write("other.pt", "something else"))


def test_bad_input():
    linear = Classifier(nn.Identity(), nn.Linear(5, 5))
    with pytest.raises(ValueError, match="needs an OntologyHead"):
        fit(linear, samples(), recipe=Recipe(update="two-step"))
    with pytest.raises(FloatingPointError, match="epoch 1"):
        fit(linear, [(x * torch.nan, y) for x, y in samples()])
    with pytest.raises(ValueError, match="pair"):
        fit(linear, [x for x, _ in samples()])
    with pytest.raises(ValueError, match="2 rows of features but 3 of sample_weight"):
        Rows(torch.eye(2), torch.eye(2), sample_weight=[1, 1, 1])
    with pytest.raises(ValueError, match="empty"):
        fit(build(), samples(), [])
    with pytest.raises(ValueError, match='optimizer must be one of "adamw", "sgd"'):
        Recipe(optimizer="adam")


@pytest.mark.parametrize("native", [False, True])
def test_precision_follows_the_hardware(monkeypatch, native):
    assert isinstance(has_native_bfloat16(torch.device("cpu")), bool)
    monkeypatch.setattr("torch_onto.train.precision.has_native_bfloat16", lambda _: native)
    model, dtypes = build(), []
    model.backbone[0].register_forward_hook(lambda *call: dtypes.append(call[2].dtype))
    fit(model, samples(), recipe=Recipe(iterations=1))
    assert dtypes[-1] == (torch.bfloat16 if native else torch.float32)


def test_the_trapezoid_rises_holds_and_falls():
    rates = [Recipe(lr=2, schedule="trapezoid").lr_at(step, 100) for step in (0, 4, 40, 70, 99)]
    assert rates == pytest.approx([0.4, 2, 2, 1, 2 / 60])

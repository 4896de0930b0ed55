"""The state of one training run, and its steps."""

import hashlib
import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from accelerate.utils import reduce, set_seed
from torch import Tensor, nn

from .._messages import quoted
from ..io import StrPath
from ..nn import Classifier
from ..nn.former_keys import current_names
from .batches import Batch, Batcher
from .checkpoint import Checkpoint, Weights, restore, snapshot
from .inference import over_batches
from .precision import uses_bfloat16, without_tf32
from .processes import processes
from .recipe import Recipe

type ScoreFunction = Callable[[Tensor, Tensor], float]


@dataclass
class History:
    """What happened in training, as :func:`fit` returns it."""

    losses: list[float] = field(default_factory=list)
    """The training loss of each iteration."""
    scores: list[float | None] = field(default_factory=list)
    """The validation score after each epoch, or ``None`` where there was none."""

    @property
    def best_epoch(self) -> int | None:
        """The index of the epoch with the highest score: the latest, if several tie."""
        scored = [(score, epoch) for epoch, score in enumerate(self.scores) if score is not None]
        return max(scored)[1] if scored else None

    def summary(self) -> dict[str, float]:
        """The mean loss in the first and the last tenth of training, and the best score.

        Returns:
            ``"train/first_loss"``, ``"train/last_loss"`` and ``"held_out/best_score"``.
        """
        tenth = math.ceil(len(self.losses) / 10)
        figures = {
            "train/first_loss": float(np.mean(self.losses[:tenth])),
            "train/last_loss": float(np.mean(self.losses[-tenth:])),
        }
        scores = [score for score in self.scores if score is not None]
        return figures | ({"held_out/best_score": max(scores)} if scores else {})


class Run:
    def __init__(self, model: Classifier, train: Any, recipe: Recipe, device: torch.device) -> None:
        self.model, self.recipe, self.device, self.history = model, recipe, device, History()
        self.best: Weights = {}
        self.levels, self.processes = _levels(model, recipe), processes(device)
        self.batcher = Batcher(model.to(device), train, "train_mask")
        self.identity = asdict(recipe) | {
            "training data": _fingerprint(self.batcher),
            "processes": self.processes.num_processes,
        }
        self.total = recipe.iterations or recipe.epochs * len(self._batches(0))
        with torch.no_grad():
            self.batcher.batch([0]).logits(model.eval())  # Sizes any lazy layers.
        self.optimizer: Any = recipe.build_optimizer(model)
        self.wrapped: nn.Module = model
        if self.processes.num_processes > 1:
            # A step for one level leaves the other levels' parameters without gradients.
            self.wrapped = nn.parallel.DistributedDataParallel(model, find_unused_parameters=True)

    def train_epoch(self, advance: Callable[[], Any]) -> Tensor:
        """Return each batch's loss, on the device. Nothing here waits for the device."""
        # An epoch's randomness depends on its number alone, so resuming needs no generator state.
        epoch, done = len(self.history.scores), len(self.history.losses)
        order, noise = np.random.SeedSequence([self.recipe.seed, epoch]).generate_state(2).tolist()
        set_seed(noise // 2 + self.processes.process_index)
        self.wrapped.train()
        losses, bfloat16 = [], uses_bfloat16(self.device, self.recipe.precision)
        with without_tf32() if self.recipe.precision == "float32" else nullcontext():
            for iteration, indices in enumerate(self._batches(order)[: self.total - done], done):
                for group in self.optimizer.param_groups:
                    group["lr"] = group["lr_share"] * self.recipe.lr_at(iteration, self.total)
                batch = self._own_part(indices.tolist())
                losses += [self._step(batch, level, bfloat16) for level in self.levels]
                advance()
        return torch.stack(losses).view(-1, len(self.levels)).mean(1)

    def record(self, losses: Tensor) -> float:
        values = reduce(losses, "mean").tolist()
        if not np.isfinite(values).all():
            raise FloatingPointError(
                f"The loss stopped being finite in epoch {len(self.history.scores) + 1}. Check the "
                f"inputs for NaN and the targets for invalid values, or lower lr "
                f"from {self.recipe.lr}."
            )
        self.history.losses += values
        self.history.scores.append(None)
        return float(np.mean(values))

    @torch.no_grad()
    def validate(self, data: Any, score: ScoreFunction | None) -> float:
        model, device, size = self.model.eval(), self.device, self.recipe.batch_size

        def outputs(batch: Batch) -> list[Tensor]:
            return [batch.logits(model), batch.y, *batch.weighting.values()]

        logits, y, *weights = over_batches(model, data, outputs, size, device, "val_mask")
        if score is None:
            weighting = {"sample_weight": weights[0]} if weights else {}
            value = -float(model.loss(logits.to(device), y.to(device), **weighting))
        else:
            value = float(score(model.probabilities(logits.to(device)).cpu(), y))
        if math.isnan(value):
            raise FloatingPointError("The validation score is NaN. Check the data and the score.")
        self.history.scores[-1] = value
        if self.history.best_epoch == len(self.history.scores) - 1:
            self.best = snapshot(model.state_dict())
        return value

    def save(self, path: StrPath) -> None:
        names, weights = self._trained_names(), self.model.state_dict()
        state = {names[index]: own for index, own in self.optimizer.state_dict()["state"].items()}
        Checkpoint(weights, self.best, state, self.identity, asdict(self.history)).write(path)

    def resume(self, path: StrPath) -> None:
        stored = Checkpoint.read(path)
        for name, value in stored.run.items():
            # A precision of "auto" already depends on the machine, so any other may follow it.
            if value not in (self.identity[name], "auto"):
                raise ValueError(
                    f"{path} was trained with {name} {value!r}, not {self.identity[name]!r}. "
                    "Resume with the same, or start again in another place."
                )
        restore(self.model, stored.model, path)
        self.best, self.history = stored.best, History(**stored.history)
        renamed = current_names(self.model)  # Version 1 has other names for the head's parameters.
        by_name = {renamed.get(name, name): own for name, own in stored.optimizer.items()}
        index_of = {name: index for index, name in enumerate(self._trained_names())}
        if frozen := sorted(by_name.keys() - index_of.keys()):
            raise ValueError(f"{path} was training {quoted(frozen)}, which this model keeps fixed.")
        parameter = self.model.get_parameter
        state = {index_of[name]: _laid_out(own, parameter(name)) for name, own in by_name.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})

    def _trained_names(self) -> list[str]:
        names = {parameter: name for name, parameter in self.model.named_parameters()}
        return [names[p] for group in self.optimizer.param_groups for p in group["params"]]

    def _batches(self, seed: int) -> list[np.ndarray]:
        """An epoch's shuffled batches, each of which the processes share."""
        order = np.random.default_rng(seed).permutation(len(self.batcher.data))
        size = self.recipe.batch_size * self.processes.num_processes
        # Batch normalization cannot train on one item. Shuffling changes which one is left over.
        stop = max(1, len(order) - (size > 1))
        return [order[start : start + size] for start in range(0, stop, size)]

    def _own_part(self, indices: list[int]) -> Batch:
        """This process's items, filled up with unscored ones if batch normalization needs more."""
        own = indices[self.processes.process_index :: self.processes.num_processes]
        least = min(2, self.recipe.batch_size, len(indices))
        return self.batcher.batch(own, indices[: max(0, least - len(own))])

    def _step(self, batch: Batch, level: int | None, bfloat16: bool) -> Tensor:
        self.optimizer.zero_grad()
        with torch.autocast(self.device.type, torch.bfloat16) if bfloat16 else nullcontext():
            logits = batch.logits(self.wrapped, level=level)
        loss = self.model.loss(logits, batch.y, **batch.weighting)
        if self.processes.num_processes > 1:
            # With this weight, the mean over the processes is the loss of their joined batch.
            mass = self.model.loss_mass(batch.y, **batch.weighting).float()
            loss = loss * mass / reduce(mass, "mean").clamp(min=1e-30)
        loss.backward()
        self.optimizer.step()
        return loss.detach()


def _laid_out(state: Weights, parameter: Tensor) -> Weights:
    """A fused optimizer reads its state in the parameter's memory order, such as channels last."""
    return {
        key: torch.empty_like(parameter).copy_(value) if value.dim() else value
        for key, value in state.items()
    }


def _levels(model: Classifier, recipe: Recipe) -> list[int | None]:
    if recipe.update == "joint":
        return [None]
    levels = getattr(model.head, "paper_steps", None)
    if levels is None:
        raise ValueError(
            f"A two-step update needs an OntologyHead, not {type(model.head).__name__}."
        )
    return levels


def _fingerprint(batcher: Batcher) -> str:
    # Targets only, because a data set may change its inputs at random.
    count = len(batcher.data)
    indices = np.linspace(0, count - 1, 32, dtype=int).tolist()
    targets = {index: batcher.read([index])[1] for index in set(indices)}
    if targets[0] is None:
        raise ValueError("Each training item must be an (input, target) pair, or a graph with y.")
    y = torch.cat([targets[index] for index in indices]).float().cpu().numpy()
    return f"{count} items, {hashlib.sha256(y.tobytes()).hexdigest()[:12]}"

"""The state of one training run, and its steps."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import send_to_device, set_seed
from torch import Tensor

from .._messages import quoted
from ..io import StrPath
from ..nn import Classifier, ParentPooling
from ..nn.pooling import count_positives
from .batches import SharedBatches, check_not_empty, collate
from .checkpoint import Checkpoint, Weights, restore, snapshot
from .inference import over_batches
from .precision import autocast
from .processes import uses_cpu
from .recipe import Recipe

type ScoreFunction = Callable[[Tensor, Tensor], float]


@dataclass
class History:
    """What happened in training."""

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
        """The mean loss in the first and the last tenth of training, and the best score."""
        tenth = math.ceil(len(self.losses) / 10)
        figures = {
            "train/first_loss": float(np.mean(self.losses[:tenth])),
            "train/last_loss": float(np.mean(self.losses[-tenth:])),
        }
        scores = [score for score in self.scores if score is not None]
        return figures | ({"held_out/best_score": max(scores)} if scores else {})


class Run:
    def __init__(
        self, model: Classifier, train: Any, recipe: Recipe, resume_from: StrPath | None
    ) -> None:
        self.model, self.recipe, self.history = model, recipe, History()
        self.best: Weights = {}
        self.levels = _levels(model, recipe)
        # A step for one level leaves the other levels' parameters without gradients.
        ddp = DistributedDataParallelKwargs(find_unused_parameters=True)
        accelerator = self.accelerator = Accelerator(cpu=uses_cpu(), kwargs_handlers=[ddp])

        check_not_empty(train)
        self.batches = SharedBatches(
            train, recipe.batch_size, accelerator.process_index, accelerator.num_processes
        )
        self.total = recipe.iterations or recipe.epochs * len(self.batches)
        self.identity = asdict(recipe) | {
            "training data": _fingerprint(train),
            "processes": accelerator.num_processes,
        }
        model.to(accelerator.device)
        over_batches(model, [train[0]], 1, lambda x, _: [model(x)])  # Sizes any lazy layers.
        state = {} if resume_from is None else self._load(resume_from)
        self.optimizer: Any = recipe.build_optimizer(model)
        self.wrapped = model
        # On one device the wrappers do nothing, yet cost a small model a tenth of its time.
        if accelerator.num_processes > 1 or accelerator.mixed_precision != "no":
            self.wrapped, self.optimizer = accelerator.prepare(model, self.optimizer)
        if resume_from is not None:
            self._load_optimizer(state, resume_from)

    def train_epoch(self, advance: Callable[[], Any]) -> float:
        # An epoch's randomness depends on its number alone, so resuming needs no generator state.
        epoch, done = len(self.history.scores), len(self.history.losses)
        order, noise = np.random.SeedSequence([self.recipe.seed, epoch]).generate_state(2).tolist()
        self.batches.shuffler.manual_seed(order)
        set_seed(noise // 2, device_specific=True)
        self.wrapped.train()
        losses = []
        for iteration, batch in enumerate(islice(self.batches, self.total - done), done):
            for group in self.optimizer.param_groups:
                group["lr"] = group["lr_share"] * self.recipe.lr_at(iteration, self.total)
            inputs, y = send_to_device(batch, self.accelerator.device)
            losses.append(torch.stack([self._step(inputs, y, level) for level in self.levels]))
            advance()
        means = self.accelerator.reduce(torch.stack(losses).mean(1), "mean")
        if not means.isfinite().all():
            raise FloatingPointError(
                f"The loss stopped being finite in epoch {epoch + 1}. Check the inputs for NaN, "
                f"or lower lr from {self.recipe.lr}."
            )
        self.history.losses += means.tolist()
        return float(means.mean())

    def validate(self, data: Any, score: ScoreFunction | None) -> float:
        model, device = self.model, self.accelerator.device
        logits, y = over_batches(model, data, self.recipe.batch_size, lambda x, y: [model(x), y])
        with torch.no_grad():
            if score is None:
                value = -float(model.loss(logits.to(device), y.to(device)))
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

    def _load(self, path: StrPath) -> dict[str, Weights]:
        stored = Checkpoint.read(path)
        for name, value in stored.run.items():
            if value != self.identity[name]:
                raise ValueError(
                    f"{path} was trained with {name} {value!r}, not {self.identity[name]!r}. "
                    "Resume with the same, or start again in another place."
                )
        restore(self.model, stored.model, path)
        self.best, self.history = stored.best, History(**stored.history)
        return stored.optimizer

    def _load_optimizer(self, by_name: dict[str, Weights], path: StrPath) -> None:
        index_of = {name: index for index, name in enumerate(self._trained_names())}
        if frozen := sorted(by_name.keys() - index_of.keys()):
            raise ValueError(f"{path} was training {quoted(frozen)}, which this model keeps fixed.")
        state = {index_of[name]: own for name, own in by_name.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})

    def _trained_names(self) -> list[str]:
        names = {parameter: name for name, parameter in self.model.named_parameters()}
        return [names[p] for group in self.optimizer.param_groups for p in group["params"]]

    def _step(self, inputs: Any, y: Tensor, level: int | None) -> Tensor:
        self.optimizer.zero_grad()
        with autocast(self.accelerator.device, self.recipe.precision):
            logits = self.wrapped(inputs, level=level)
        loss = self.model.loss(logits, y)
        if self.accelerator.num_processes > 1:
            loss = loss * self._share_of_batch(y)
        self.accelerator.backward(loss)
        self.optimizer.step()
        return loss.detach()

    def _share_of_batch(self, y: Tensor) -> Tensor:
        """The weight that makes the mean over processes the loss of their joined batch."""
        pooling, reduce = getattr(self.model.head, "pooling", None), self.accelerator.reduce
        if isinstance(pooling, ParentPooling):
            own = count_positives(y)
            pooling.count(reduce(own, "sum") - own)
        mass = self.model.loss_mass(y).float()
        return mass / reduce(mass, "mean").clamp(min=1e-30)


def _levels(model: Classifier, recipe: Recipe) -> list[int | None]:
    if recipe.update == "joint":
        return [None]
    levels = getattr(model.head, "paper_steps", None)
    if levels is None:
        raise ValueError(
            f"A two-step update needs an OntologyHead, not {type(model.head).__name__}."
        )
    return levels


def _fingerprint(data: Any) -> str:
    # Targets only, because a data set may change its inputs at random.
    batch = collate([data[row] for row in np.linspace(0, len(data) - 1, 32, dtype=int).tolist()])
    if len(batch) != 2:
        raise ValueError("Each training item must be an (input, target) pair, or a graph with y.")
    digest = hashlib.sha256(batch[1].float().cpu().numpy().tobytes()).hexdigest()
    return f"{len(data)} items, {digest[:12]}"

"""The settings of a training run."""

import math
from dataclasses import dataclass
from typing import Literal, get_args, get_origin

import torch
from torch import nn

from .._messages import option, quoted

_WARM_UP_SHARE = 0.1
_RISING_SHARE, _FALLING_SHARE = 0.05, 0.6


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How :func:`fit` trains. The defaults suit a small network that is trained from scratch.

    Each attribute below is a keyword argument.

    Example:
        >>> Recipe(lr=0.01, schedule="constant").lr_at(5, 100)
        0.01
    """

    epochs: int = 20
    """The number of passes over the training data."""
    iterations: int | None = None
    """Train on this many batches instead of whole epochs."""
    batch_size: int = 32
    """The number of items in a batch, for each process."""
    optimizer: Literal["adamw", "sgd"] = "adamw"
    """AdamW, or SGD without momentum."""
    lr: float = 3e-3
    """The learning rate at its peak."""
    backbone_lr: float | None = None
    """A lower rate for a pretrained backbone. By default ``lr``."""
    weight_decay: float = 0.1
    """It applies to matrices and kernels; biases and normalization scales are exempt."""
    schedule: Literal["cosine", "trapezoid", "constant"] = "cosine"
    """``"cosine"`` also warms up, over the first tenth. ``"trapezoid"`` warms up over a twentieth,
    and falls in a straight line over the last 60%."""
    update: Literal["joint", "two-step"] = "joint"
    """``"two-step"`` is the paper's: one update for each level, the backbone run anew for each."""
    validate_after: float = 0.0
    """The share of training before validation starts, so that early luck cannot be chosen."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """``"auto"`` is bfloat16 where the hardware has it natively or the launcher asks for it.
    ``"float32"`` also switches TF32 off."""
    seed: int = 0
    """Orders the batches and drives dropout. Seed torch yourself before building the model."""

    def __post_init__(self) -> None:
        for name, kind in Recipe.__annotations__.items():
            value = getattr(self, name)
            if get_origin(kind) is Literal and value not in get_args(kind):
                raise ValueError(
                    f"{name} must be one of {quoted(get_args(kind))}, but is {value!r}."
                )
        for name in ("epochs", "iterations", "batch_size", "lr", "backbone_lr"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise ValueError(f"{option(name, value)} must be positive.")
        if not 0 <= self.validate_after <= 1:
            raise ValueError(f"validate_after must be from 0 to 1, but is {self.validate_after}.")
        if self.seed < 0:
            raise ValueError(f"{option('seed', self.seed)} must not be negative.")

    @classmethod
    def paper(cls, *, iterations: int, lr: float) -> "Recipe":
        """The audio paper's training: plain SGD at a constant rate, in two steps, in float32.

        Args:
            iterations: The number of batches.
            lr: The learning rate.

        Returns:
            The recipe.
        """
        return cls(
            iterations=iterations,
            optimizer="sgd",
            lr=lr,
            weight_decay=0,
            schedule="constant",
            update="two-step",
            precision="float32",
        )

    def build_optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        """Build the optimizer of this recipe.

        Args:
            model: Its parameters that need gradients are trained.

        Returns:
            An optimizer, in each of whose groups ``lr_share`` is the share of :meth:`lr_at`.
        """
        kinds: dict[tuple[float, float], list[nn.Parameter]] = {}
        for name, parameter in model.named_parameters():
            rate = (name.startswith("backbone.") and self.backbone_lr) or self.lr
            if parameter.requires_grad:
                decay = self.weight_decay * (parameter.dim() > 1)
                kinds.setdefault((rate, decay), []).append(parameter)
        groups = [
            {"params": own, "lr": rate, "lr_share": rate / self.lr, "weight_decay": decay}
            for (rate, decay), own in kinds.items()
        ]
        if self.optimizer == "sgd":
            return torch.optim.SGD(groups, self.lr)
        return torch.optim.AdamW(groups, self.lr, fused=True)

    def lr_at(self, iteration: int, total: int) -> float:
        """Follow the schedule.

        Args:
            iteration: The number of batches so far.
            total: The number of batches in the whole run.

        Returns:
            The learning rate.
        """
        if self.schedule == "constant":
            return self.lr
        if self.schedule == "trapezoid":
            rising, falling = (iteration + 1) / _RISING_SHARE, (total - iteration) / _FALLING_SHARE
            return self.lr * min(rising, total, falling) / total
        warm_up = min(1, (iteration + 1) / (_WARM_UP_SHARE * total))
        return self.lr * warm_up * (1 + math.cos(math.pi * iteration / total)) / 2

"""Running a trained classifier over a data set."""

from collections.abc import Callable
from typing import Any

import torch
from accelerate.utils import send_to_device
from torch import Tensor, nn
from tqdm.auto import tqdm

from ..nn import Classifier
from .batches import loader

_QUIET_SECONDS = 10


def predict(model: Classifier, data: Any, *, batch_size: int | None = None) -> Tensor:
    """The probabilities ``[items, labels]``, on the CPU."""
    return over_batches(model, data, batch_size, lambda x, *_: [model.probabilities(model(x))])[0]


def embed(model: Classifier, data: Any, *, batch_size: int | None = None) -> Tensor:
    """What the backbone gives the head: ``[items, channels]``, on the CPU."""
    return over_batches(model, data, batch_size, lambda x, *_: [model.backbone(x)])[0]


def own_logits(model: Any, data: Any, *, batch_size: int | None = None) -> Tensor:
    """The logits of a default ``OntologyHead`` before any pooling, on the CPU."""
    [direct] = model.head.heads
    return over_batches(model, data, batch_size, lambda x, *_: [direct(model.backbone(x))])[0]


@torch.no_grad()
def over_batches(
    model: nn.Module, data: Any, batch_size: int | None, compute: Callable[..., list[Tensor]]
) -> list[Tensor]:
    """Join the outputs of ``compute(*batch)``, run in evaluation mode and in full precision.

    bfloat16 has so few values that it would tie scores, and ties lower ranking metrics.
    """
    device = next(model.parameters()).device
    training = [module for module in model.modules() if module.training]
    if training:
        model.eval()
    batches = loader(data, batch_size or getattr(data, "batch_size", 32))
    try:
        outputs = [
            [output.cpu() for output in compute(*send_to_device(batch, device))]
            for batch in tqdm(batches, "batches", leave=False, delay=_QUIET_SECONDS, disable=None)
        ]
    finally:
        for module in training:
            module.training = True
    return [torch.cat(parts) for parts in zip(*outputs, strict=True)]

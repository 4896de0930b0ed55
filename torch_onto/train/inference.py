"""Running a trained classifier over a data set."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from tqdm.auto import tqdm

from .._devices import Device, choose_device, device_of
from ..nn import Classifier
from .batches import Batch, Batcher
from .precision import without_tf32

_QUIET_SECONDS = 10


def predict(
    model: Classifier, data: Any, *, batch_size: int | None = None, device: Device = None
) -> Tensor:
    """Compute each item's probabilities, in evaluation mode and in float32.

    Args:
        model: A trained classifier. It is left on the device and in the mode that it had.
        data: A data set as for :func:`fit`, with or without targets, a matrix or a PyG graph.
        batch_size: By default 1,024 rows of a matrix, or 32 other items.
        device: Where to compute, as for :func:`choose_device`.

    Returns:
        ``[items, labels]`` on the CPU. In a node task, there is a row for every node.

    Example:
        >>> model = Classifier(torch.nn.Identity(), torch.nn.Linear(4, 3))
        >>> predict(model, torch.randn(10, 4)).shape
        torch.Size([10, 3])
    """

    def probabilities(batch: Batch) -> list[Tensor]:
        return [model.probabilities(batch.logits(model))]

    return over_batches(model, data, probabilities, batch_size, device)[0]


def embed(
    model: Classifier, data: Any, *, batch_size: int | None = None, device: Device = None
) -> Tensor:
    """Compute what the backbone gives the head.

    Args:
        model: A classifier.
        data: As for :func:`predict`.
        batch_size: As for :func:`predict`.
        device: As for :func:`predict`.

    Returns:
        ``[items, channels]`` on the CPU.
    """
    return over_batches(model, data, lambda b: [b.logits(model.backbone)], batch_size, device)[0]


def own_logits(model: Any, data: Any, *, device: Device = None) -> Tensor:
    """The logits of an ``OntologyHead``'s scorer, before shrinkage, on the CPU."""
    scorer = model.head.scorer
    return over_batches(model, data, lambda b: [scorer(b.logits(model.backbone))], None, device)[0]


@torch.no_grad()
def over_batches(
    model: Classifier,
    data: Any,
    compute: Callable[[Batch], list[Tensor]],
    batch_size: int | None,
    device: Device,
    mask: str | None = None,
) -> list[Tensor]:
    """Join the outputs of ``compute(batch)``, run in evaluation mode and in full precision.

    bfloat16 has so few values that it would tie scores, and ties lower ranking metrics.
    """
    home, device = device_of(model), choose_device(device, model)
    training = [module for module in model.modules() if module.training]
    try:
        if training:
            model.eval()
        batcher = Batcher(model if device == home else model.to(device), data, mask)
        parts = batcher.in_order(batch_size)
        with without_tf32():
            outputs = [
                [output.cpu() for output in compute(batcher.batch(part))]
                for part in (_shown(parts) if parts[1:] else parts)
            ]
    finally:
        if device != home:
            model.to(home).eval()  # This also brings back what the shrinkage has prepared.
        for module in training:
            module.training = True
    return [torch.cat(parts) for parts in zip(*outputs, strict=True)]


def _shown(parts: list[range]) -> Any:
    return tqdm(parts, "batches", leave=False, delay=_QUIET_SECONDS, disable=None)

"""The one place that chooses a device."""

import os
from itertools import chain

import torch
from torch import nn

from ._messages import option

type Device = torch.device | str | None


def choose_device(device: Device = None, model: nn.Module | None = None) -> torch.device:
    """Return the device to compute on.

    Args:
        device: A device or its name, such as ``"cpu"`` or ``"cuda:1"``. With ``None`` or
            ``"auto"`` it is the accelerator if there is one, and otherwise the CPU. Each process
            of a launcher gets its own accelerator, and ``ACCELERATE_USE_CPU=1`` selects the CPU.
        model: If this model is already on an accelerator, that is the automatic choice.

    Returns:
        The device, with an index if it is an accelerator.

    Example:
        >>> choose_device("cpu")
        device(type='cpu')
    """
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if device in (None, "auto"):
        if model is not None and device_of(model).type != "cpu":
            return device_of(model)
        wants_cpu = os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true", "yes")
        device = "cpu" if wants_cpu or accelerator is None else accelerator
    count = torch.accelerator.device_count() if accelerator else 0
    present = [f"{accelerator}:{index}" for index in range(count)]
    name = str(device)
    if name == str(accelerator):
        index = os.environ.get("LOCAL_RANK") or torch.accelerator.current_device_index()
        name = present[int(index) % count]
    if name not in ["cpu", "cpu:0", "meta", *present]:
        raise ValueError(
            f"{option('device', name)} is not a device of this machine. Choose from "
            f"{', '.join(['auto', 'cpu', *present])}."
        )
    return torch.device(name)


def device_of(model: nn.Module) -> torch.device:
    """The device of a model's first parameter or buffer, or the CPU if it has neither."""
    tensors = chain(model.parameters(), model.buffers())
    return next((tensor.device for tensor in tensors), torch.device("cpu"))

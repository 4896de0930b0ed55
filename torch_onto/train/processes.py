"""The processes that a launcher started, if any did."""

import os

import torch
from accelerate import PartialState


def processes() -> PartialState:
    # Unless it is told that there is no GPU, Accelerate ignores torchrun, and each trains alone.
    return PartialState(cpu=uses_cpu())


def uses_cpu() -> bool:
    asked = os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true", "yes")
    return asked or not torch.accelerator.is_available()

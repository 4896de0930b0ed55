"""Mixed precision where the hardware gains from it, and true float32 where that is asked for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


def uses_bfloat16(device: torch.device, precision: str) -> bool:
    """Only ``"auto"`` follows the launcher's setting or the hardware."""
    if precision != "auto":
        return precision == "bfloat16"
    return os.environ.get("ACCELERATE_MIXED_PRECISION") == "bf16" or has_native_bfloat16(device)


def has_native_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is several times slower than float32, so only native support counts."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def without_tf32() -> Iterator[None]:
    """By default, CUDA rounds the float32 inputs of convolutions and LSTMs to 10 bits (TF32)."""
    backends: Any = torch.backends
    kernels = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn]
    before = [kernel.fp32_precision for kernel in kernels]
    try:
        for kernel in kernels:
            kernel.fp32_precision = "ieee"
        yield
    finally:
        for kernel, precision in zip(kernels, before, strict=True):
            kernel.fp32_precision = precision

"""Mixed precision, where the hardware gains from it."""

import torch


def autocast(device: torch.device, precision: str = "auto") -> torch.autocast:
    # Accelerate fixes its own precision once for a process, so it cannot follow each recipe.
    enabled = has_native_bfloat16(device) if precision == "auto" else precision == "bfloat16"
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


def has_native_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is several times slower than float32, so only native support counts."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

"""What every head has in common with ``nn.Linear``."""

from typing import Any

from torch import nn


class Head(nn.Module):
    """A module from ``[..., in_channels]`` to ``[..., out_channels]``."""

    in_channels: int
    out_channels: int

    @property
    def in_features(self) -> int:
        """``in_channels`` under ``nn.Linear``'s name. It is -1 until a lazy head has run."""
        return self.in_channels

    @property
    def out_features(self) -> int:
        """``out_channels`` under ``nn.Linear``'s name."""
        return self.out_channels

    def _check_input(self, h: Any) -> None:
        if h.ndim == 0 or self.in_channels not in (-1, h.shape[-1]):
            raise ValueError(
                f"{type(self).__name__} takes [..., {self.in_channels}], but the input is "
                f"{list(h.shape)}."
            )


def input_width(module: nn.Module, default: int = -1) -> int:
    """The input width of any module that states it."""
    return getattr(module, "in_features", 0) or getattr(module, "in_channels", default)


def output_width(module: nn.Module, default: int = -1) -> int:
    """The output width of any module that states it."""
    return getattr(module, "out_features", 0) or getattr(module, "out_channels", default)

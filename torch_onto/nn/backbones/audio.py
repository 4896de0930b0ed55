"""Networks from log-mel features ``[batch, frames, bands]`` to one vector for each clip."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

type Pooling = Literal["mean", "max", "last"]


class Cnn9Lstm(nn.Module):
    """The paper's backbone: the eight convolutions of Kong's CNN9-avg, then an LSTM.

    Args:
        bands: The number of mel bands. Each is standardized by its statistics in training.
        pooling: How the LSTM's outputs become one vector, which the paper leaves open.
    """

    out_channels = 512

    def __init__(self, bands: int = 64, *, pooling: Pooling = "mean") -> None:
        super().__init__()
        if pooling not in ("mean", "max", "last"):
            raise ValueError(f'pooling must be "mean", "max" or "last", but is {pooling!r}.')
        self.pooling = pooling
        self.standardize = nn.BatchNorm1d(bands, affine=False)
        layers: list[nn.Module] = []
        for before, after in pairwise([1, 64, 128, 256, 512]):
            layers += [*_conv_unit(before, after), *_conv_unit(after, after), nn.AvgPool2d(2)]
        self.convs = _channels_last(nn.Sequential(*layers[:-1]))
        self.lstm = nn.LSTM(512, self.out_channels, batch_first=True)

    def forward(self, features: Tensor) -> Tensor:
        """Encode a batch of clips.

        Args:
            features: Log-mel features ``[batch, frames, bands]``.

        Returns:
            ``[batch, out_channels]``.
        """
        _check_input(features, frames=8)
        image = self.standardize(features.mT).mT[:, None]
        states, _ = self.lstm(self.convs(image).mean(3).mT)
        if self.pooling == "last":
            return states[:, -1]
        return states.mean(1) if self.pooling == "mean" else states.amax(1)


class LightCnn(nn.Module):
    """A small CNN that trains in minutes on a CPU.

    It sees no absolute level, which says more about the recorder than about the sound: one input
    channel is the level below the clip's peak, the other each band's power over its own mean.

    Args:
        channels: The width of each layer. Each but the last halves the frames and the bands.
        dropout: The probability of dropping each output channel in training.
    """

    def __init__(
        self, channels: Sequence[int] = (16, 32, 64, 128, 256), dropout: float = 0.1
    ) -> None:
        super().__init__()
        self.channels, self.out_channels = list(channels), channels[-1]
        self._min_frames = 2 ** len(channels)
        layers: list[nn.Module] = [nn.BatchNorm2d(2, affine=False)]
        for depth, (before, after) in enumerate(pairwise([2, *channels]), start=1):
            conv, *rest = _conv_unit(before, after, stride=(2, 1) if depth == 1 else (1, 1))
            # Pooling first leaves a quarter of the work for the normalization.
            pool = [nn.MaxPool2d(2 if depth < 4 else (2, 1))] if depth < len(channels) else []
            layers += [conv, *pool, *rest]
        self.convs = _channels_last(nn.Sequential(*layers))
        self.dropout = nn.Dropout(dropout)

    def forward(self, features: Tensor) -> Tensor:
        """Encode a batch of clips.

        Args:
            features: Log-mel features ``[batch, frames, bands]``.

        Returns:
            ``[batch, out_channels]``.
        """
        _check_input(features, frames=self._min_frames)
        level = (features - features.amax((1, 2), keepdim=True)).clamp(min=-60)
        power = (level * (math.log(10) / 10)).exp()
        contrast = (power / power.mean(1, keepdim=True) + 0.01).sqrt().sqrt()
        over_time = self.convs(torch.stack([level, contrast], dim=1)).amax(3)
        return self.dropout((over_time.mean(2) + over_time.amax(2)) / 2)


def _conv_unit(before: int, after: int, stride: tuple[int, int] = (1, 1)) -> list[nn.Module]:
    conv = nn.Conv2d(before, after, 3, stride, padding=1, bias=False)
    return [conv, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]


def _channels_last(convs: nn.Module) -> nn.Module:
    return convs.to(memory_format=torch.channels_last)


def _check_input(features: Tensor, *, frames: int) -> None:
    if features.dim() != 3 or features.size(1) < frames:
        raise ValueError(
            f"The backbone takes [batch, frames, bands] with at least {frames} frames, but the "
            f"input is {list(features.shape)}. AudioClips pads short recordings."
        )

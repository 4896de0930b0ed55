"""Random changes to log-mel features that leave their labels true."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchaudio.functional import mask_along_axis_iid

_EQUALIZER_POINTS = 6


class SpectrogramAugment(nn.Module):
    """Randomly changes each clip's timing, pitch and tone, and masks parts of it.

    In evaluation mode it returns its input unchanged.

    Args:
        crop: The number of frames to keep, or by default all. Do not crop if a tag may hold for
            only a part of a clip.
        stretch: The natural logarithm of the largest change of speed.
        shift: The largest shift of pitch, in bands.
        equalize: The largest gain of a smooth random filter, in decibels.
        mask: The largest width of a frequency mask, in bands. A time mask may be twice as many
            frames long. There are two masks of each kind.

    Shapes:
        Decibels ``[batch, frames, bands]`` to the same shape, with ``crop`` frames if it is given.

    Example:
        >>> SpectrogramAugment(crop=50)(torch.randn(2, 100, 64)).shape
        torch.Size([2, 50, 64])
    """

    def __init__(
        self,
        *,
        crop: int | None = None,
        stretch: float = 0.2,
        shift: float = 5.0,
        equalize: float = 12.0,
        mask: int = 8,
    ) -> None:
        super().__init__()
        self.crop, self.stretch, self.shift = crop, stretch, shift
        self.equalize, self.mask = equalize, mask

    def forward(self, features: Tensor) -> Tensor:
        """Augment a batch, with the shapes that the class describes."""
        if not self.training:
            return features
        return self._masked(self._equalized(self._shifted(self._retimed(features))))

    def _retimed(self, x: Tensor) -> Tensor:
        batch, length, _ = x.shape
        speed = (self.stretch * _uniform(x, 1)).exp()
        if self.crop is None:
            speed = torch.maximum(speed, 1 / speed)  # Slowing down would push events off the end.
        steps = torch.arange(self.crop or length, device=x.device)
        frames = (length * (1 + _uniform(x, 1)) + speed * steps).long() % length
        return x[torch.arange(batch, device=x.device)[:, None], frames]

    def _shifted(self, x: Tensor) -> Tensor:
        bands = torch.arange(x.size(2), device=x.device)
        source = (bands + self.shift * _uniform(x, 1)).clamp(0, x.size(2) - 1)[:, None]
        lower, upper = (x.gather(2, i.long().expand_as(x)) for i in (source.floor(), source.ceil()))
        return torch.lerp(lower, upper, source.frac())

    def _equalized(self, x: Tensor) -> Tensor:
        gains = self.equalize * _uniform(x, 1, _EQUALIZER_POINTS)
        return x + F.interpolate(gains, x.size(2), mode="linear", align_corners=True)

    def _masked(self, x: Tensor) -> Tensor:
        level = x.mean((1, 2), keepdim=True)
        x = x - level
        for axis, widest in [(1, 2 * self.mask), (2, self.mask)] * 2:
            x = mask_along_axis_iid(x, widest, 0.0, axis, p=0.25)
        return x + level

    def extra_repr(self) -> str:
        names = ("crop", "stretch", "shift", "equalize", "mask")
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


def _uniform(batch: Tensor, *shape: int) -> Tensor:
    return batch.new_empty(len(batch), *shape).uniform_(-1, 1)

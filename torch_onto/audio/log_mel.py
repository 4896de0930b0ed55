"""The paper's audio features."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torchaudio.transforms import MelSpectrogram

SILENCE_DB = -100.0
_FRAMES_PER_BLOCK = 4096


@dataclass(frozen=True, kw_only=True)
class LogMel:
    """Log-mel power in decibels, with the paper's settings and librosa's conventions.

    Example:
        >>> LogMel()(torch.zeros(32_000)).shape
        torch.Size([65, 64])
    """

    sample_rate: int = 32_000
    window: int = 1024
    hop: int = 500
    bands: int = 64
    low_hz: float = 50.0
    high_hz: float = 14_000.0

    def __post_init__(self) -> None:
        if min(self.window, self.hop, self.bands) < 1:
            raise ValueError(f"window, hop and bands must be positive: {self}.")
        if not 0 <= self.low_hz < self.high_hz <= self.sample_rate / 2:
            raise ValueError(f"Expected 0 <= low_hz < high_hz <= sample_rate / 2: {self}.")

    def __call__(self, waveform: Any) -> Tensor:
        """``[..., samples]`` at ``sample_rate`` to ``[..., frames, bands]``."""
        samples = torch.as_tensor(waveform)
        if not samples.is_floating_point():
            raise ValueError(f"A waveform holds floats from -1 to 1, not {samples.dtype}.")
        padded = torch.nn.functional.pad(samples.float(), [self.window // 2] * 2)
        mel = self._mel if samples.is_cpu else self._new_mel().to(samples.device)
        # In blocks, because the complex spectrum is 16 times the size of the result.
        step = _FRAMES_PER_BLOCK * self.hop
        blocks = [
            mel(padded[..., start : start + step - self.hop + self.window]).mT
            for start in range(0, padded.size(-1) - self.window + 1, step)
        ]
        return 10 * torch.cat(blocks, dim=-2).clamp(min=10 ** (SILENCE_DB / 10)).log10()

    def frames(self, seconds: float) -> int:
        """The number of frames in a recording of this length."""
        return 1 + math.ceil(seconds * self.sample_rate) // self.hop

    @cached_property
    def _mel(self) -> MelSpectrogram:
        return self._new_mel()

    def _new_mel(self) -> MelSpectrogram:
        return MelSpectrogram(
            self.sample_rate,
            n_fft=self.window,
            hop_length=self.hop,
            f_min=self.low_hz,
            f_max=self.high_hz,
            n_mels=self.bands,
            center=False,
            norm="slaney",
            mel_scale="slaney",
        ).float()

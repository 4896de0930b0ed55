"""The paper's audio features."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchaudio.functional import melscale_fbanks

from .._arrays import is_plain_cpu

SILENCE_DB = -100.0
_FRAMES_PER_BLOCK = 768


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
        module = self._module if samples.is_cpu else self.as_module().to(samples.device)
        # In blocks, which stay in the cache: the complex spectrum is 16 times the result's size.
        half, length, step = self.window // 2, samples.size(-1), _FRAMES_PER_BLOCK * self.hop
        blocks = []
        for start in range(-half, length + half - self.window + 1, step):
            stop = min(start + step - self.hop + self.window, length + half)
            silence = (max(-start, 0), max(stop - length, 0))
            block = nn.functional.pad(samples[..., max(start, 0) : stop].float(), silence)
            blocks.append(module.decibels(block))
        return torch.cat(blocks, dim=-2)

    @property
    def frame_rate(self) -> float:
        return self.sample_rate / self.hop

    def frames(self, seconds: float) -> int:
        """The number of frames in a recording of this length."""
        return 1 + math.ceil(seconds * self.sample_rate) // self.hop

    def as_module(self) -> "LogMelModule":
        """The same features as a layer, to export with a model."""
        return LogMelModule(self)

    @cached_property
    def _module(self) -> "LogMelModule":
        return self.as_module()


class LogMelModule(nn.Module):
    """``[..., samples]`` to ``[..., frames, bands]``."""

    window: Tensor
    filters: Tensor

    def __init__(self, settings: LogMel) -> None:
        super().__init__()
        self.hop, bins = settings.hop, settings.window // 2 + 1
        edges = (settings.low_hz, settings.high_hz)
        filters = melscale_fbanks(
            bins, *edges, settings.bands, settings.sample_rate, *["slaney"] * 2
        )
        self.register_buffer("window", torch.hann_window(settings.window, dtype=torch.float32))
        self.register_buffer("filters", filters.float())

    def forward(self, waveform: Tensor) -> Tensor:
        return self.decibels(nn.functional.pad(waveform, [len(self.window) // 2] * 2))

    def decibels(self, padded: Tensor) -> Tensor:
        size = len(self.window)
        if torch.compiler.is_exporting():  # ONNX Runtime's own transform is slow and imprecise.
            angles = torch.outer(torch.arange(len(self.filters)), torch.arange(size)) % size
            angles = angles * (2 * math.pi / size)
            basis = torch.cat([angles.cos(), angles.sin()]) * self.window
            parts = nn.functional.conv1d(padded[:, None], basis[:, None], stride=self.hop)
            bands = self._dense_bands(*parts.mT.chunk(2, -1))
        else:
            bands = self._bands(torch.fft.rfft(padded.unfold(-1, size, self.hop) * self.window))
        return 10 * bands.clamp(min=10 ** (SILENCE_DB / 10)).log10()

    def _bands(self, spectrum: Tensor) -> Tensor:
        if spectrum.requires_grad or spectrum.dtype != torch.cfloat or not is_plain_cpu(spectrum):
            return self._dense_bands(spectrum.real, spectrum.imag)
        from .bands import band_powers

        frames = spectrum.reshape(-1, spectrum.size(-1))
        bands = band_powers(frames.numpy(), *self._rows_and_spans)
        return torch.from_numpy(bands).view(*spectrum.shape[:-1], bands.shape[1])

    @cached_property
    def _rows_and_spans(self) -> tuple[np.ndarray, np.ndarray]:
        rows = self.filters.numpy().T.copy()
        first, from_end = (rows > 0).argmax(1), (rows[:, ::-1] > 0).argmax(1)
        return rows, np.column_stack([first, rows.shape[1] - from_end]).astype(np.uint32)

    def _dense_bands(self, real: Tensor, imaginary: Tensor) -> Tensor:
        return (real.square() + imaginary.square()) @ self.filters


@dataclass(frozen=True)
class Waveform:
    """In place of :class:`LogMel`, for an encoder that computes its own features."""

    sample_rate: int

    def __call__(self, waveform: Any) -> Tensor:
        return torch.as_tensor(waveform)[..., None]

    @property
    def frame_rate(self) -> float:
        return self.sample_rate

    def frames(self, seconds: float) -> int:
        return math.ceil(seconds * self.sample_rate)

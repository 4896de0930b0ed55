"""The paper's audio features."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torchaudio.functional import melscale_fbanks

SILENCE_DB = -100.0
_FRAMES_PER_BLOCK = 768


@dataclass(frozen=True, kw_only=True)
class LogMel:
    r"""Computes log-mel power in decibels, with the paper's settings and librosa's conventions.

    .. math:: S = 10 \log_{10} \max(|X|^2 M, 10^{-10})

    Here :math:`X` is the short-time Fourier transform over centred Hann windows, and :math:`M`
    holds Slaney's mel filters.

    Args:
        sample_rate: The waveform's rate, in hertz.
        window: The length of each frame, in samples.
        hop: The distance between frames, in samples.
        bands: The number of mel bands.
        low_hz: The lower edge of the lowest band.
        high_hz: The upper edge of the highest band, at most half of ``sample_rate``.

    Shapes:
        A waveform ``[..., samples]`` of floats from -1 to 1, to ``[..., frames, bands]``.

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
        """Map ``[..., samples]`` at ``sample_rate`` to ``[..., frames, bands]``."""
        samples = torch.as_tensor(waveform)
        if not samples.is_floating_point():
            raise ValueError(f"A waveform holds floats from -1 to 1, not {samples.dtype}.")
        module = self._module if samples.is_cpu else self.as_module().to(samples.device)
        # Blocks bound the memory, because the complex spectrum is 16 times the result's size.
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
        """The number of frames in a second."""
        return self.sample_rate / self.hop

    def frames(self, seconds: float) -> int:
        """Count the frames that a recording gives.

        Args:
            seconds: The recording's length.

        Returns:
            The number of frames.
        """
        return 1 + math.ceil(seconds * self.sample_rate) // self.hop

    def as_module(self) -> "LogMelModule":
        """Return a layer that computes the same features, to export with a model."""
        return LogMelModule(self)

    @cached_property
    def _module(self) -> "LogMelModule":
        return self.as_module()


class LogMelModule(nn.Module):
    """The layer behind :class:`LogMel`, from ``[..., samples]`` to ``[..., frames, bands]``."""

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
        """As ``forward``, for a waveform that has half a window of padding at each end."""
        size = len(self.window)
        if torch.compiler.is_exporting():  # ONNX Runtime's own transform is slow and imprecise.
            angles = torch.outer(torch.arange(len(self.filters)), torch.arange(size)) % size
            angles = angles * (2 * math.pi / size)
            basis = torch.cat([angles.cos(), angles.sin()]) * self.window
            parts = nn.functional.conv1d(padded[:, None], basis[:, None], stride=self.hop)
            real, imaginary = parts.mT.chunk(2, -1)
        else:
            spectrum = torch.fft.rfft(padded.unfold(-1, size, self.hop) * self.window)
            real, imaginary = spectrum.real, spectrum.imag
        bands = (real.square() + imaginary.square()) @ self.filters
        return 10 * bands.clamp(min=10 ** (SILENCE_DB / 10)).log10()


@dataclass(frozen=True)
class Waveform:
    """Takes the place of :class:`LogMel` for an encoder that computes its own features."""

    sample_rate: int

    def __call__(self, waveform: Any) -> Tensor:
        return torch.as_tensor(waveform)[..., None]

    @property
    def frame_rate(self) -> float:
        return self.sample_rate

    def frames(self, seconds: float) -> int:
        return math.ceil(seconds * self.sample_rate)

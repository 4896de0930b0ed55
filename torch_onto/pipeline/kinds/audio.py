"""Recordings, as windows of log-mel features or of a pretrained encoder's input."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..._messages import option
from ...audio import AudioClips, LogMel, stored_features
from ...audio.clips import window_frames
from ...audio.features import default_cache
from ...audio.log_mel import Waveform
from ...nn.backbones.pretrained import transformers
from ..samples import Samples

_SHORTEST_WINDOW, _USUAL_LONGEST, _LONGEST_WINDOW = 1, 10, 30


@dataclass(frozen=True)
class AudioInputs:
    """Windows that cover all of each recording. A shorter recording is repeated to fill one.

    Args:
        seconds: The length of a window.
        features: What is computed from each waveform.
        extractor: The settings of a pretrained encoder's feature extractor.
    """

    seconds: float
    features: LogMel | Waveform
    extractor: dict[str, Any] | None = None
    holds: ClassVar = "recordings"

    @classmethod
    def learn(cls, samples: Samples, seconds: float | None, encoder: str | None) -> Self:
        """By default a window holds three quarters of the samples whole, within 1 to 10 s."""
        kind = cls(0, LogMel())
        if encoder is not None:
            extractor = transformers().AutoFeatureExtractor.from_pretrained(encoder)
            kind = cls(0, Waveform(extractor.sampling_rate), json.loads(extractor.to_json_string()))
        longest = kind._longest_window
        if seconds is None:
            frames = np.quantile(list(map(len, kind._decoded(samples))), 0.75) - 1
            usual = np.ceil(frames / kind.features.frame_rate)
            seconds = min(float(usual.clip(_SHORTEST_WINDOW, _USUAL_LONGEST)), longest)
        elif not min(_SHORTEST_WINDOW, longest) <= seconds <= longest:
            raise ValueError(
                f"This model takes windows of {_SHORTEST_WINDOW} to {longest:g} seconds, so "
                f"{option('seconds', seconds)} will not do. A longer recording gets several."
            )
        return replace(kind, seconds=seconds)

    @property
    def share(self) -> float:
        """How much of the encoder's input a window fills. Whisper pads all to 30 seconds."""
        return min(1.0, self.seconds / (self.extractor or {}).get("chunk_length", self.seconds))

    def encode(self, samples: Samples) -> Samples:
        clips = AudioClips(self._decoded(samples), frames=self.features.frames(self.seconds))
        return replace(
            samples,
            values=clips.features,
            kind=self,
            inputs=_Lazy(len(clips), lambda index: self._prepared(clips[index][0])),
            owners=clips.owners,
            times=clips.spans / self.features.frame_rate,
        )

    def exported(self, scorer: nn.Module, *, multi_label: bool) -> tuple[nn.Module, Tensor, int]:
        rate, frames = self.features.sample_rate, self.features.frames(self.seconds)
        if isinstance(self.features, Waveform):
            return scorer, self._prepared(torch.zeros(frames, 1))[None], 1
        whole = _WholeRecording(self.features, frames, scorer, multi_label)
        return whole, torch.zeros(2, round(2.5 * self.seconds * rate)), 2

    def metadata(self) -> dict[str, Any]:
        return {"sample_rate": self.features.sample_rate}

    @property
    def _longest_window(self) -> float:
        """A feature extractor silently cuts off what is longer than its encoder's input."""
        match self.extractor:
            case {"feature_extractor_type": "ASTFeatureExtractor", "max_length": frames}:
                return frames / 100
            case {"max_length_s": seconds} | {"chunk_length": seconds}:  # CLAP and Whisper.
                return seconds
        return _LONGEST_WINDOW

    def _decoded(self, samples: Samples) -> Sequence[Tensor]:
        """Each sample's ``[frames, bands]``, from its file or its waveform."""
        if not isinstance(samples.values[0], Path):
            return [self.features(torch.tensor(waveform)) for waveform in samples.values]
        whole = stored_features(samples.values, self.features, cache=default_cache())
        if (segments := samples.segments) is None:
            return whole
        rate = self.features.frame_rate
        return _Lazy(len(whole), lambda i: _segment(whole[i], segments[i], rate, samples.ids[i]))

    def _prepared(self, window: Tensor) -> Tensor:
        if self.extractor is None:
            return window
        rate, extractor = self.features.sample_rate, self._extractor
        prepared = extractor(window[:, 0].numpy(), sampling_rate=rate, return_tensors="pt")
        return prepared[extractor.model_input_names[0]][0].float()

    @cached_property
    def _extractor(self) -> Any:
        library, settings = transformers(), dict(self.extractor or {})
        kind: Any = getattr(library, settings.pop("feature_extractor_type"))
        if not (isinstance(kind, type) and issubclass(kind, library.SequenceFeatureExtractor)):
            raise ValueError(f"{kind} is no feature extractor for audio. Choose an audio encoder.")
        return kind(**settings)


@dataclass(frozen=True)
class _Lazy(Sequence[Any]):
    """Items that are computed when they are used, so that they need not fit in memory."""

    length: int
    item: Any

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        return self.item(index)


def _segment(whole: Tensor, times: np.ndarray, frame_rate: float, id: str) -> Tensor:
    start, end = np.minimum(times * frame_rate, len(whole)).astype(int)
    if start >= len(whole):
        raise ValueError(
            f'A segment of "{id}" starts at {times[0]:g} s, but the recording ends at '
            f"{len(whole) / frame_rate:.1f} s. If the files are already cut, name both columns of "
            f"times with {option('ignore')}."
        )
    return whole[start : end + 1]


class _WholeRecording(nn.Module):
    """Waveforms ``[batch, samples]`` of any length to each one's probabilities."""

    def __init__(self, log_mel: LogMel, frames: int, scorer: nn.Module, multi_label: bool) -> None:
        super().__init__()
        self.log_mel, self.scorer = log_mel.as_module(), scorer
        self.frames, self.multi_label = frames, multi_label

    def forward(self, waveform: Tensor) -> Tensor:
        features = self.log_mel(waveform)
        rows = window_frames(features.size(1), self.frames)
        windows = features[:, rows]
        scores = self.scorer(windows.flatten(0, 1)).unflatten(0, windows.shape[:2])
        return scores.amax(1) if self.multi_label else scores.mean(1)

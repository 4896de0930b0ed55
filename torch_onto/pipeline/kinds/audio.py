"""Recordings, as windows of log-mel features or of a pretrained encoder's input."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from ...audio import AudioClips, LogMel, stored_features
from ...audio.clips import window_frames
from ...audio.features import default_cache
from ...audio.log_mel import Waveform
from ...io.files import AUDIO_SUFFIXES, files_under
from ...nn.backbones.pretrained import transformers
from ...samples import SampleLabels
from .items import Items

_SHORTEST_WINDOW, _LONGEST_WINDOW = 1, 10


@dataclass(frozen=True)
class AudioInputs:
    """Windows of ``seconds`` that cover all of each recording. A shorter one is repeated."""

    seconds: float
    features: LogMel | Waveform
    extractor: dict[str, Any] | None = None
    """The settings of a pretrained encoder's feature extractor."""

    @classmethod
    def learn(
        cls, data: Path, labels: SampleLabels, seconds: float | None, encoder: str | None
    ) -> Self:
        """By default a window holds three quarters of the samples whole, within 1 to 10 s."""
        inputs = cls(seconds or 0, LogMel())
        if encoder is not None:
            extractor = transformers().AutoFeatureExtractor.from_pretrained(encoder)
            settings = json.loads(extractor.to_json_string())
            inputs = cls(seconds or 0, Waveform(extractor.sampling_rate), settings)
        if seconds is not None:
            if not _SHORTEST_WINDOW <= seconds <= 30:
                raise ValueError(f"The window must be from 1 to 30 seconds, but is {seconds:g}.")
            return inputs
        frames = np.quantile(list(map(len, inputs._samples(data, labels))), 0.75) - 1
        usual = np.ceil(frames / inputs.features.frame_rate)
        return replace(inputs, seconds=float(usual.clip(_SHORTEST_WINDOW, _LONGEST_WINDOW)))

    @property
    def share(self) -> float:
        """How much of the encoder's input a window fills. Whisper pads all to 30 seconds."""
        return min(1.0, self.seconds / (self.extractor or {}).get("chunk_length", self.seconds))

    def labelled(self, data: Path, labels: SampleLabels) -> Items:
        return self._items(labels.ids, self._samples(data, labels))

    def unlabelled(self, paths: Sequence[Path]) -> Items:
        files = files_under(paths, AUDIO_SUFFIXES)
        return self._items(list(map(str, files)), self._stored(files))

    def exported(self, scorer: nn.Module, *, multi_label: bool) -> tuple[nn.Module, Tensor, int]:
        rate, frames = self.features.sample_rate, self.features.frames(self.seconds)
        if isinstance(self.features, Waveform):
            return scorer, torch.stack([self._prepared(torch.zeros(frames, 1))] * 2), 1
        whole = _WholeRecording(self.features, frames, scorer, multi_label)
        return whole, torch.zeros(2, round(2.5 * self.seconds * rate)), 2

    def _stored(self, files: Sequence[Path]) -> Sequence[Tensor]:
        return stored_features(files, self.features, cache=default_cache())

    def _samples(self, data: Path, labels: SampleLabels) -> Sequence[Tensor]:
        features = self._stored(labels.files(data, suffixes=AUDIO_SUFFIXES))
        if labels.segments is None:
            return features
        return _Segments(features, labels, self.features.frame_rate)

    def _items(self, ids: list[str], features: Sequence[Tensor]) -> Items:
        clips = AudioClips(features, frames=self.features.frames(self.seconds))
        times = clips.spans / self.features.frame_rate
        return Items(ids, _Windows(clips, self._prepared), clips.owners, times)

    def _prepared(self, window: Tensor) -> Tensor:
        if self.extractor is None:
            return window
        rate, extractor = self.features.sample_rate, self._extractor
        prepared = extractor(window[:, 0].numpy(), sampling_rate=rate, return_tensors="pt")
        return prepared[extractor.model_input_names[0]][0]

    @cached_property
    def _extractor(self) -> Any:
        library, settings = transformers(), dict(self.extractor or {})
        kind: Any = getattr(library, settings.pop("feature_extractor_type"))
        if not (isinstance(kind, type) and issubclass(kind, library.SequenceFeatureExtractor)):
            raise ValueError(f"{kind} is no feature extractor for audio. Choose an audio encoder.")
        return kind(**settings)


@dataclass(frozen=True)
class _Windows:
    clips: AudioClips
    prepared: Any

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> Tensor:
        return self.prepared(self.clips[index][0])


@dataclass(frozen=True)
class _Segments(Sequence[Any]):
    features: Sequence[Tensor]
    labels: Any
    frame_rate: float

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, index: Any) -> Any:
        whole, times = self.features[index], self.labels.segments[index]
        start, end = np.minimum(times * self.frame_rate, len(whole)).astype(int)
        if start >= len(whole):
            raise ValueError(
                f'A segment of "{self.labels.ids[index]}" starts at {times[0]:g} s, but the '
                f"recording ends at {len(whole) / self.frame_rate:.1f} s. If the files are already "
                "cut, name both columns of times with ignore=."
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

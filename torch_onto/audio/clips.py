"""Recordings of any length as windows of one length."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from .log_mel import SILENCE_DB

Padding = Literal["repeat", "silence"]


class AudioClips(Dataset[tuple[Tensor, Tensor]]):
    """A data set of ``(window, targets)`` that covers all of every recording.

    Args:
        features: Each recording's ``[frames, bands]``.
        y: ``[recordings, labels]``. Each window carries its recording's targets.
        frames: The window's length. A longer recording gives several, spread evenly.
        padding: How a shorter recording fills its window. The paper pads with silence.
    """

    def __init__(
        self,
        features: Sequence[Tensor],
        y: Tensor | None = None,
        *,
        frames: int,
        padding: Padding = "repeat",
    ) -> None:
        if y is not None and len(y) != len(features):
            raise ValueError(f"There are {len(features)} recordings but {len(y)} rows of targets.")
        if frames < 1 or padding not in ("repeat", "silence"):
            raise ValueError(
                f'frames must be positive and padding "repeat" or "silence": {frames=}, {padding=}.'
            )
        self.features, self.frames, self.padding = features, frames, padding
        self.y = torch.empty(len(features), 0) if y is None else y
        self._windows = [
            (recording, start)
            for recording, values in enumerate(features)
            for start in _starts(len(values), frames)
        ]

    def select(self, recordings: Iterable[int]) -> "AudioClips":
        """The windows of these recordings alone."""
        rows = [int(row) for row in recordings]
        features = [self.features[row] for row in rows]
        return AudioClips(features, self.y[rows], frames=self.frames, padding=self.padding)

    def pool(self, scores: Tensor, reduce: Literal["amax", "mean"] = "amax") -> Tensor:
        """Turn one row for each window into one for each recording.

        The maximum suits tags; the mean keeps single-label probabilities adding up.
        """
        if len(scores) != len(self):
            raise ValueError(f"There are {len(self)} windows but {len(scores)} rows of scores.")
        owners = torch.tensor([recording for recording, _ in self._windows], device=scores.device)
        pooled = scores.new_zeros(len(self.features), scores.size(1))
        index = owners[:, None].expand_as(scores)
        return pooled.scatter_reduce(0, index, scores, reduce, include_self=False)

    def __len__(self) -> int:
        return len(self._windows)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        recording, start = self._windows[index]
        window = self.features[recording][start : start + self.frames]
        missing = self.frames - len(window)
        if missing and self.padding == "repeat":
            window = window[torch.arange(self.frames) % len(window)]
        elif missing:
            window = torch.nn.functional.pad(window, (0, 0, 0, missing), value=SILENCE_DB)
        return window, self.y[recording]


def _starts(length: int, frames: int) -> list[int]:
    return np.linspace(0, max(length - frames, 0), math.ceil(length / frames), dtype=int).tolist()

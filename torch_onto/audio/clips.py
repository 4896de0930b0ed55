"""Recordings of any length as windows of one length."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from .._arrays import pool_rows
from .log_mel import SILENCE_DB

type Padding = Literal["repeat", "silence"]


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
        windows = [
            (recording, start, min(start + frames, length))
            for recording, length in enumerate(map(len, features))
            for start in _starts(length, frames, np)
        ]
        table = np.array(windows, dtype=np.int64).reshape(-1, 3)
        #: Each window's recording.
        self.owners = table[:, 0]
        #: ``[windows, 2]``: each window's first frame, and the one after its last.
        self.spans = table[:, 1:]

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
        return pool_rows(scores, self.owners, reduce)

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        recording, start = int(self.owners[index]), int(self.spans[index, 0])
        # A copy, because a view of features on disk would keep their file open.
        window = self.features[recording][start : start + self.frames].clone()
        missing = self.frames - len(window)
        if missing and self.padding == "repeat":
            window = window[torch.arange(self.frames) % len(window)]
        elif missing:
            window = torch.nn.functional.pad(window, (0, 0, 0, missing), value=SILENCE_DB)
        return window, self.y[recording]


def window_frames(length: int, frames: int) -> Tensor:
    """``[windows, frames]``: the frames that :class:`AudioClips` takes, in a form that exports."""
    rows = _starts(length, frames, torch)[:, None] + torch.arange(frames)
    return rows % torch.full((), length, dtype=torch.long)


def _starts(length: int, frames: int, arrays: Any) -> Any:
    # No branches, so that the length of an exported model's input stays free.
    order = arrays.arange((length + frames - 1) // frames)
    return order * (length - frames) // order[-1:].clip(1)

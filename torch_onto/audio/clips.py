"""Recordings of any length as windows of one length."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from .._arrays import pool_rows
from .log_mel import SILENCE_DB

type Padding = Literal["repeat", "silence"]


class AudioClips(Dataset[tuple[Tensor, Tensor]]):
    """A data set of ``(window, targets)`` pairs, whose windows cover every recording whole.

    Args:
        features: One tensor ``[frames, bands]`` for each recording.
        y: The targets, ``[recordings, labels]``. Each window gets those of its recording.
        frames: The window's length. A longer recording gives several evenly spaced windows.
        padding: Whether a shorter recording fills its window by ``"repeat"`` or with
            ``"silence"``, as in the paper.

    Example:
        >>> clips = AudioClips([torch.zeros(30, 64), torch.zeros(250, 64)], frames=100)
        >>> clips.owners.tolist()
        [0, 1, 1, 1]
        >>> clips.pool(torch.rand(len(clips), 5)).shape
        torch.Size([2, 5])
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
        if frames < 1:
            raise ValueError(f"frames must be positive, but is {frames}.")
        if padding not in ("repeat", "silence"):
            raise ValueError(f'padding must be "repeat" or "silence", but is {padding!r}.')
        self.features, self.frames, self.padding = features, frames, padding
        self.y = torch.empty(len(features), 0) if y is None else y
        windows = [
            (recording, start, min(start + frames, length))
            for recording, length in enumerate(map(len, features))
            for start in _starts(length, frames).tolist()
        ]
        table = np.array(windows, dtype=np.int64).reshape(-1, 3)
        #: The index of each window's recording.
        self.owners = table[:, 0]
        #: ``[windows, 2]``: each window's first frame, and the one after its last.
        self.spans = table[:, 1:]

    def select(self, recordings: Iterable[int]) -> "AudioClips":
        """Take a subset of the recordings.

        Args:
            recordings: Their indices.

        Returns:
            A data set of their windows alone.
        """
        rows = [int(row) for row in recordings]
        features = [self.features[row] for row in rows]
        return AudioClips(features, self.y[rows], frames=self.frames, padding=self.padding)

    def pool(self, scores: Tensor, reduce: Literal["amax", "mean"] = "amax") -> Tensor:
        """Combine the scores of each recording's windows.

        Args:
            scores: ``[windows, channels]``, in this data set's order.
            reduce: ``"amax"`` suits tags, which may hold in one window only. ``"mean"`` keeps the
                sum of single-label probabilities at 1.

        Returns:
            ``[recordings, channels]``.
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
    rows = _starts(length, frames)[:, None] + torch.arange(frames)
    return rows % torch.full((), length, dtype=torch.long)


def _starts(length: int, frames: int) -> Tensor:
    # A branch on the length would fix the input's size in an exported model.
    order = torch.arange((length + frames - 1) // frames)
    return order * (length - frames) // order[-1:].clip(1)

"""DCASE 2019 Task 5 (SONYC-UST): annotations, audio folders and prediction files."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .._arrays import UNKNOWN, to_numpy
from .._messages import quoted, suggestion
from ..io import StrPath, atomic_path, read_table
from ..taxonomy import Taxonomy
from ..taxonomy.formats.dcase import dcase_parts, dcase_tags, read_dcase_groups
from .download import download_archive, download_file
from .recordings import Recordings

URL = "https://zenodo.org/records/3338310/files"
ANNOTATIONS, TAXONOMY = "annotations.csv", "dcase-ust-taxonomy.yaml"
_ARCHIVES = {
    "train": "audio-dev.tar.gz",
    "validate": "audio-dev.tar.gz",
    "test": "audio-eval.tar.gz",
}
_FOLDERS = {
    "train": ["train", "audio-dev/train"],
    "validate": ["validate", "audio-dev/validate"],
    "test": ["audio-eval", "test"],
}
_VERIFIED_ANNOTATOR = 0


class Dcase2019Task5:
    """Urban sound tagging, by Cartwright et al. and the Zooniverse volunteers.

    Args:
        root: The folder with ``annotations.csv`` and ``dcase-ust-taxonomy.yaml``.
        download: Fetch what is missing. Audio is fetched when a split's recordings are asked for.
        url: Where the files are served.
    """

    def __init__(self, root: StrPath, *, download: bool = False, url: str = URL) -> None:
        self.root, self._url = Path(root).expanduser(), url if download else None
        for name in (TAXONOMY, ANNOTATIONS):
            if download:
                download_file(url, name, self.root)
            elif not (self.root / name).is_file():
                raise FileNotFoundError(
                    f"{self.root} has no {name}. Give the data set's folder, or ask to download it."
                )
        self.groups = read_dcase_groups(self.root / TAXONOMY)
        self.taxonomy = Taxonomy(*dcase_parts(self.groups))
        #: The labels and the incomplete ("X") tags, in the order of the challenge's files.
        self.tags = dcase_tags(self.groups)

        self._table = table = read_table(self.root / ANNOTATIONS, key="audio_filename")
        self._names = np.array(table.text("audio_filename"))
        self._splits = np.array(table.choices("split", list(_FOLDERS)))
        self._verified = table.numbers(["annotator_id"])[:, 0] == _VERIFIED_ANNOTATOR
        self._votes = table.numbers(
            [f"{tag}_presence" for tag in self.tags],
            rule="1, 0 or -1",
            valid=lambda votes: np.isin(votes, (1, 0, UNKNOWN)),
        )

    def clips(self, split: str) -> list[str]:
        """List a split's clips, in the row order of every other method.

        Args:
            split: ``"train"``, ``"validate"`` or ``"test"``.

        Returns:
            The file names, sorted.
        """
        return np.unique(self._names[self._rows(split)]).tolist()

    def truth(self, split: str = "validate") -> dict[str, np.ndarray]:
        """Give the ground truth by tag, in the form that the challenge's metrics take.

        Outside the train split only the verified annotation counts, as in the challenge.

        Args:
            split: ``"train"``, ``"validate"`` or ``"test"``.

        Returns:
            For each tag, ``[clips]``: 1 if any annotator marked it, and -1 if none judged it.
        """
        rows = self._rows(split)
        names, clip_of_row = np.unique(self._names[rows], return_inverse=True)
        votes = np.full((len(names), len(self.tags)), float(UNKNOWN))
        np.maximum.at(votes, clip_of_row, self._votes[rows])
        return dict(zip(self.tags, votes.T, strict=True))

    def targets(self, split: str) -> torch.Tensor:
        """Give the training targets.

        Where a group's incomplete ("X") tag is marked, its unmarked tags are unknown.

        Args:
            split: ``"train"``, ``"validate"`` or ``"test"``.

        Returns:
            ``[clips, labels]`` of 1, 0, and -1 for unknown.
        """
        truth = self.truth(split)
        for coarse, fine, incomplete in self.groups:
            marked = [truth[tag] == 1 for tag in (*fine, incomplete) if tag]
            truth[coarse][np.any(marked, axis=0)] = 1
            for tag in fine if incomplete else ():
                truth[tag][marked[-1] & (truth[tag] == 0)] = UNKNOWN
        return torch.tensor(np.column_stack([truth[label] for label in self.taxonomy])).float()

    def recordings(self, split: str) -> Recordings:
        """Find a split's audio, and download it if that was asked for.

        Args:
            split: ``"train"``, ``"validate"`` or ``"test"``.

        Returns:
            The files and their targets, with each clip's sensor as its group.
        """
        names = self.clips(split)
        if self._url and not self._audio_folder(split):
            download_archive(self._url, _ARCHIVES[split], self.root)
        folder = self._audio_folder(split)
        if folder is None:
            raise FileNotFoundError(
                f"{self.root} has no audio for the {split} split. Unpack {_ARCHIVES[split]} there, "
                f"to give one of {quoted(_FOLDERS[split])}, or ask to download it."
            )
        sensors = dict(zip(self._names.tolist(), self._table.text("sensor_id"), strict=True))
        files = [folder / name for name in names]
        return Recordings(files, self.targets(split), [sensors[name] for name in names])

    def read_predictions(self, path: StrPath, split: str = "validate") -> dict[str, np.ndarray]:
        """Read any system's predictions, for one level or both, matched to the clips by name.

        Args:
            path: A table in the challenge's format.
            split: ``"train"``, ``"validate"`` or ``"test"``.

        Returns:
            For each tag, its probabilities ``[clips]``.
        """
        table = read_table(path, key="audio_filename")
        row_of, clips = table.rows_by("audio_filename"), self.clips(split)
        missing, extra = sorted(set(clips) - row_of.keys()), sorted(row_of.keys() - set(clips))
        if missing or extra:
            lacks = f" It lacks {quoted(missing, most=3)}." if missing else ""
            adds = f" It adds {quoted(extra, most=3)}." if extra else ""
            raise ValueError(f"{path} needs a row for each clip of the {split} split.{lacks}{adds}")
        for column in table.other_columns(self.tags):
            if column[:1].isdigit():  # A misspelled tag would otherwise go unscored.
                hint = suggestion(column, self.tags)
                raise ValueError(
                    f'{path}: the column "{column}" is not a tag of the taxonomy.{hint}'
                )
        tags = [incomplete for *_, incomplete in self.groups if incomplete and incomplete in table]
        labels = np.array(self.taxonomy.labels)
        levels = [labels[level].tolist() for level in self.taxonomy.levels]
        given = [level for level in levels if any(tag in table for tag in level)]
        tags += [tag for level in given or levels for tag in level]
        scores = table.numbers(
            tags, rule="a probability from 0 to 1", valid=lambda p: (p >= 0) & (p <= 1)
        )
        return dict(zip(tags, scores[[row_of[clip] for clip in clips]].T, strict=True))

    def by_tag(self, scores: Any) -> dict[str, np.ndarray]:
        """Name the columns of a matrix of scores, for scoring or writing.

        Args:
            scores: ``[clips, labels]``.

        Returns:
            For each label, its scores ``[clips]``.
        """
        self.taxonomy.check_width(scores.shape, "scores")
        return dict(zip(self.taxonomy, to_numpy(scores).astype(float).T, strict=True))

    def write_predictions(
        self, path: StrPath, scores: Mapping[str, np.ndarray], split: str = "validate"
    ) -> None:
        """Write predictions in the challenge's CSV format.

        Args:
            path: The file to write.
            scores: Each tag's probabilities ``[clips]``. A tag without any gets 0.
            split: ``"train"``, ``"validate"`` or ``"test"``.
        """
        clips = self.clips(split)
        columns = [np.asarray(scores.get(tag, [0] * len(clips))).tolist() for tag in self.tags]
        with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            rows = zip(clips, *columns, strict=True)
            csv.writer(file, lineterminator="\n").writerows([["audio_filename", *self.tags], *rows])

    def _rows(self, split: str) -> np.ndarray:
        rows = (self._splits == split) & (self._verified | (split == "train"))
        if not rows.any():
            raise ValueError(
                f'{self._table.path} has no usable rows for the split "{split}". It has '
                f"{quoted(np.unique(self._splits))}; outside train, only annotator_id 0 counts."
            )
        return rows

    def _audio_folder(self, split: str) -> Path | None:
        return next(
            (self.root / name for name in _FOLDERS[split] if (self.root / name).is_dir()), None
        )

"""Samples' targets, and how they find their features or files."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from .._arrays import UNKNOWN
from .._messages import quoted, repeated, suggestion
from ..io import StrPath
from ..io.files import files_under, visible_files
from ..taxonomy import Taxonomy
from .features import feature_table, feature_values, read_features

_SUFFIX = re.compile(r"\.[a-z]\w{0,4}$")


@dataclass(frozen=True, eq=False, repr=False)
class SampleLabels:
    """What :func:`read_labels` found. Every result has a row for each of ``ids``, in order."""

    taxonomy: Taxonomy
    ids: list[str]
    """They repeat only where a file has several segments."""
    targets: sp.csr_array
    """Sparse ``[samples, labels]``: 1 for the labels and their ancestors, and -1 for unknown."""
    segments: np.ndarray | None = None
    """``[samples, 2]``: starts and ends in seconds, if the file has them."""
    id_heading: str | None = None
    label_headings: tuple[str, ...] = ()
    groups: np.ndarray | None = None
    """Each sample's group, if ``read_labels`` was given the column."""
    sheet: tuple[Path, str | None] | None = None
    """The label file and its chosen sheet."""

    @property
    def y(self) -> np.ndarray:
        """The targets as a dense array."""
        return self.targets.astype(np.float32).toarray()

    def select(
        self, ids: Iterable[Any], *, missing: Literal["error", "absent", "unknown"] = "error"
    ) -> SampleLabels:
        """The samples with these ids, in this order.

        ``missing`` says what an id without a row is: a slip, a sample with no label at all, or one
        that nobody labelled.
        """
        if missing not in ("error", "absent", "unknown"):
            raise ValueError(f'missing must be "error", "absent" or "unknown", but is {missing!r}.')
        wanted, rows = list(map(str, ids)), dict[str, list[int]]()
        for row, own in enumerate(self.ids):
            rows.setdefault(own, []).append(row)
        if missing == "error":
            _refuse_missing(
                [each for each in wanted if each not in rows],
                rows,
                "row of labels",
                'Pass missing="absent" if they have none.',
            )
        chosen = [(each, row) for each in wanted for row in rows.get(each, [len(self)])]
        order = [row for _, row in chosen]
        filler = np.full((1, len(self.taxonomy)), UNKNOWN * (missing == "unknown"), dtype=np.int8)
        targets = sp.vstack([self.targets, sp.csr_array(filler)], format="csr")[order]
        segments = None if self.segments is None else np.vstack([self.segments, [0, np.inf]])[order]
        ids, groups = [each for each, _ in chosen], self.groups
        if groups is not None:  # A sample without a row is a group of its own.
            groups = np.array([groups[row] if row < len(self) else each for each, row in chosen])
        return replace(self, ids=ids, targets=targets, segments=segments, groups=groups)

    def features(
        self, source: Any, *, ids: Sequence[Any] | None = None, id: str | None = None
    ) -> Any:
        """``[samples, features]``, joined by id. Missing values are NaN.

        Args:
            source: A table's path (this may be the label file), a data frame, a mapping from id
                to vector, or a matrix.
            ids: For a matrix, the id of each row.
            id: For a table or a data frame, the heading of the ids.
        """
        if isinstance(source, str | os.PathLike):
            keys, table, headings, _ = self.feature_table(source, id)
            values = feature_values(table, headings)
        else:
            keys, values = read_features(source, ids, id, self.id_heading, self.label_headings)
        if twice := repeated(keys):
            raise ValueError(
                f"The features have several rows for {quoted(twice)}. Keep one of each."
            )
        rows = self._matched(keys, "row of features")
        return values[rows]

    def feature_table(self, path: StrPath, id: str | None = None) -> Any:
        """The rows' ids, the table, the headings of its features, and that of the ids."""
        sheet = self.sheet[1] if self.sheet and self.sheet[0] == Path(path) else None
        return feature_table(path, sheet, id, self.id_heading, self.label_headings)

    def files(self, folder: StrPath, *, suffixes: Iterable[str] | None = None) -> list[Path]:
        """Each sample's file under ``folder``. An id is its path there, its name or its stem.

        With ``suffixes``, as in ``[".wav"]``, no other file counts.
        """
        files = visible_files(folder) if suffixes is None else files_under([folder], suffixes)
        paths = [file.relative_to(folder).as_posix() for file in files]
        return [files[row] for row in self._matched(paths, f"file in {folder}")]

    def _matched(self, keys: list[str], what: str) -> list[int]:
        """For each id, the position of the key that it names."""
        exact, loose = {key: [row] for row, key in enumerate(keys)}, dict[str, list[int]]()
        if not exact.keys() >= set(self.ids):
            for row, key in enumerate(keys):
                for spelling in set(_spellings(key)):
                    loose.setdefault(spelling, []).append(row)
        found = {own: exact.get(own) or _first_match(own, loose, keys) for own in self.ids}
        _refuse_missing(
            [own for own in found if not found[own]],
            keys,
            what,
            "Fix the ids, or select the others.",
        )
        for own, rows in found.items():
            if len(rows) > 1:
                raise ValueError(
                    f'"{own}" may be {quoted(keys[r] for r in rows)}. Give it in full.'
                )
        if twice := repeated(keys[rows[0]] for rows in found.values()):
            raise ValueError(f"Several ids mean {quoted(twice)}. Spell each sample one way.")
        if unused := [
            keys[row] for row in sorted(set(range(len(keys))) - {r[0] for r in found.values()})
        ]:
            warnings.warn(
                f"{quoted(unused, most=3)} have no labels, and are left out. If they are samples "
                'without any, give each a row, or in Python call select(ids, missing="absent").',
                stacklevel=3,
            )
        return [found[own][0] for own in self.ids]

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"SampleLabels(samples={len(self)}, labels={len(self.taxonomy)})"


def _spellings(key: str) -> list[str]:
    """A path from each of its folders on, with and without its suffix."""
    parts = key.replace("\\", "/").casefold().split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    return [*tails, *(_SUFFIX.sub("", tail) for tail in tails)]


def _first_match(own: str, loose: dict[str, list[int]], keys: list[str]) -> list[int]:
    """The keys that are the id made longer, or else the one that the id makes longer."""
    full, *shorter = _spellings(own)
    whole = ([row for row in loose.get(s, []) if keys[row].casefold() == s] for s in shorter)
    return loose.get(full) or next(filter(None, whole), [])


def _refuse_missing(missing: list[str], available: Iterable[str], what: str, fix: str) -> None:
    if missing:
        hint = suggestion(missing[0], available)
        raise ValueError(f"There is no {what} for {quoted(missing, most=3)}.{hint} {fix}")

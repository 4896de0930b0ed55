"""Labels that are known by their path from a root."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .parts import Parts, Repeats

PATH_MARKS = (
    "->",
    "=>",
    ">>",
    ">",
    "\N{RIGHTWARDS ARROW}",
    "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
    "::",
)


class Entry(NamedTuple):
    name: str
    parent: int | None
    """The position of its parent's entry."""
    id: str | None = None


def entry_parts(
    entries: Sequence[Entry], repeats: Repeats | None, order: Iterable[int] = ()
) -> Parts:
    """Label each entry by its id, or its name if no other has it, or else its parent and name.

    The entries at the positions ``order`` come first.
    """
    if repeats not in (None, "distinct", "same"):
        raise ValueError(f'repeats must be "distinct" or "same", but is {repeats!r}.')
    counts = Counter(entry.id or entry.name for entry in entries)
    labels: list[str] = []
    names: dict[str, str] = {}
    for name, parent, own_id in entries:
        is_shared = bool(own_id) or repeats == "same"
        if is_shared or parent is None or counts[name] == 1:
            labels.append(own_id or name)
        else:
            labels.append(f"{labels[parent]}/{name}")
        if labels[-1] in names and not (is_shared and names[labels[-1]] == name):
            raise ValueError(
                f'"{labels[-1]}" would be the label of both "{names[labels[-1]]}" and "{name}". '
                "Give one of them another id or name."
            )
        names[labels[-1]] = name
    edges = [(labels[e.parent], labels[i]) for i, e in enumerate(entries) if e.parent is not None]
    ordered = list(dict.fromkeys([*map(labels.__getitem__, order), *labels]))
    return Parts(ordered, edges, [names[label] for label in ordered])


def path_parts(
    paths: Iterable[Sequence[str]], repeats: Repeats | None, ids: Sequence[str] | None = None
) -> Parts:
    """``ids[i]`` is the label of the end of path ``i``.

    A path whose first names are empty continues the one before it, as in an outline.
    """
    positions: dict[Entry, int] = {}
    ends: dict[int, str] = {}
    above: list[int | None] = []
    for row, path in enumerate(paths):
        if not any(path):
            continue
        start = next(depth for depth, name in enumerate(path) if name)
        above = [*above, *(above[-1:] or [None]) * start][:start]
        end = above[-1] if above else None
        for name in path[start:]:
            end = positions.setdefault(Entry(name, end), len(positions)) if name else end
            above.append(end)
        own_id = ids[row] if ids else ""
        if end is not None and ends.setdefault(end, own_id) != own_id:
            raise ValueError(
                f'"{" > ".join(filter(None, path))}" has two ids, "{ends[end]}" and "{own_id}". '
                "Keep one, or rename one of them."
            )
    entries = [Entry(name, parent, ends.get(i)) for i, (name, parent, _) in enumerate(positions)]
    # If every label has a row of its own, the rows give the order.
    return entry_parts(entries, repeats, ends if len(ends) == len(entries) else ())


def outline_entries(rows: Iterable[tuple[int, str, str | None]]) -> list[Entry]:
    """From each row's indent, name and id. Its parent is the last row with a smaller indent."""
    positions: dict[Entry, int] = {}
    above: list[tuple[int, int]] = []
    for indent, name, own_id in rows:
        while above and above[-1][0] >= indent:
            above.pop()
        entry = Entry(name, above[-1][1] if above else None, own_id)
        above.append((indent, positions.setdefault(entry, len(positions))))
    return list(positions)


def path_mark(texts: Sequence[str], *, slashes: bool = False) -> str | None:
    """The mark that parts these texts into paths, if they are paths."""
    for mark in (*PATH_MARKS, "/") if slashes else PATH_MARKS:
        # A space on both sides, where there is one, keeps a name such as "age >65" whole.
        for spelled in (f" {mark} ", mark):
            paths = [text for text in texts if spelled in text]
            starts = {split_path(text, spelled)[0] for text in paths if text.strip(f" {mark}")}
            is_mostly_paths = 2 * len(paths) > len(texts) and (
                mark != "/" or len(starts) < len(paths)
            )
            # Among many roots without children, a path shows itself by starting at one of them.
            if is_mostly_paths or not starts.isdisjoint(map(str.strip, texts)):
                return spelled
    return None


def split_path(text: str, mark: str) -> list[str]:
    return [name for part in re.split(mark.replace(" ", r"\s"), text) if (name := part.strip())]

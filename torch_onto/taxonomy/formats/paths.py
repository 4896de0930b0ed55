"""Labels that are known by their path from a root."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from .parts import Parts, Reading, Repeats

PATH_MARKS = ("->", "=>", ">>", ">", "\u2192", "\u203a", "::", "---", "--")
MAX_LABEL_LENGTH = 10_000


class Tree:
    """Entries in reading order. Each is a name, the position of its parent, and perhaps an id."""

    def __init__(self) -> None:
        self.positions: dict[tuple[str, int | None, str], int] = {}
        self.ids: dict[int, str] = {}
        self.texts: dict[int, str] = {}

    def add(self, name: str, parent: int | None, id: str = "", text: str = "") -> int:
        position = self.positions.setdefault((name, parent, id), len(self.positions))
        if text:
            self.texts[position] = text
        return position

    def parts(self, repeats: Repeats | None) -> Parts:
        """An entry's label is its id, or its name if that is unique, or else "parent/name"."""
        if repeats not in (None, "distinct", "same"):
            raise ValueError(f'repeats must be "distinct" or "same", but is {repeats!r}.')
        entries = [(n, p, own or self.ids.get(i)) for (n, p, own), i in self.positions.items()]
        counts = Counter(own or name for name, _, own in entries)
        labels: list[str] = []
        names: dict[str, str] = {}
        for name, parent, own in entries:
            label, is_shared = own or name, own or repeats == "same"
            if not is_shared and parent is not None and counts[name] > 1:
                label = f"{labels[parent]}/{name}"
            if len(label) > MAX_LABEL_LENGTH:
                raise ValueError(f"A label passes the limit of {MAX_LABEL_LENGTH:,} characters.")
            if label in names and not (is_shared and names[label] == name):
                raise ValueError(
                    f'"{label}" would be the label of both "{names[label]}" and "{name}". Give one '
                    "of them another id or name."
                )
            labels.append(label)
            names[label] = name
        if len(self.ids) == len(entries):  # Every label has a row, so the rows give the order.
            names = {labels[i]: names[labels[i]] for i in self.ids}
        edges = [(labels[p], labels[i]) for i, (_, p, _) in enumerate(entries) if p is not None]
        return Parts.of(names, edges, {labels[i]: text for i, text in self.texts.items()})


def path_parts(
    paths: Iterable[Sequence[str]],
    repeats: Repeats | None,
    ids: Sequence[str] | None = None,
    texts: Sequence[str] | None = None,
) -> Parts:
    """``ids[i]`` and ``texts[i]`` are the label and the description of the end of path ``i``.

    A path whose first names are empty continues the one before it, as merged cells do.
    """
    tree, above = Tree(), list[int | None]()
    for row, path in enumerate(paths):
        if not any(path):
            continue
        start = next(depth for depth, name in enumerate(path) if name)
        above = [*above, *(above[-1:] or [None]) * start][:start]
        end: Any = above[-1] if above else None
        for name in path[start:]:
            above.append(end := tree.add(name, end) if name else end)
        if tree.ids.setdefault(end, own := ids[row] if ids else "") != own:
            raise ValueError(
                f'"{" > ".join(filter(None, path))}" has two ids, "{tree.ids[end]}" and "{own}". '
                "Keep one, or rename one of them."
            )
        if texts and texts[row]:
            tree.texts[end] = texts[row]
    return tree.parts(repeats)


def outline_parts(rows: Iterable[tuple[int, str, str, str]], repeats: Repeats | None) -> Parts:
    """From each row's indent, name, id and description. Its parent is the last less indented."""
    tree, above = Tree(), list[tuple[int, int]]()
    for indent, name, own, text in rows:
        while above and above[-1][0] >= indent:
            above.pop()
        above.append((indent, tree.add(name, above[-1][1] if above else None, own, text)))
    return tree.parts(repeats)


def path_mark(texts: Sequence[str], *, slashes: bool = False, least: float = 0) -> str | None:
    """The mark that most texts have, or that a share ``least`` have and one has after a root."""
    for mark in filter("\n".join(texts).__contains__, (*PATH_MARKS, *"/" * slashes)):
        for spelled in (f" {mark} ", mark):
            paths = [text for text in texts if spelled in text]
            starts = {name for text in paths for name in split_path(text, spelled)[:1]}
            # These marks are common inside names, so their paths must share a start.
            is_sure = mark not in ("/", "--", "---") or len(starts) < len(paths)
            if not any(character.isalnum() for name in starts for character in name):
                continue
            if 2 * len(paths) > len(texts) and is_sure:
                return spelled
            if len(paths) >= least * len(texts) and not starts.isdisjoint(map(str.strip, texts)):
                return spelled
    return None


def split_path(text: str, mark: str) -> list[str]:
    # Only a text that is not printable can have a tab or a no-break space beside its marks.
    parts = text.split(mark) if text.isprintable() else re.split(mark.replace(" ", r"\s"), text)
    return list(filter(None, map(str.strip, parts)))


def split_paths(texts: Iterable[str], mark: str, reading: Reading) -> list[list[str]]:
    """Among spaced marks, a tight one also splits if what it follows is a root or a known path."""
    paths, tight = [split_path(text, mark) for text in texts], mark.strip()
    if tight in ("/", mark) or not (uneven := [path for path in paths if tight in "\n".join(path)]):
        return paths
    known = {tuple(path[:depth]) for path in paths for depth in range(1, min(len(path), 99) + 1)}
    for path in uneven:
        names = [piece for name in path for piece in split_path(name, tight)]
        depth = next(depth for depth, name in enumerate(path) if tight in name)
        has_word = re.search(rf"\w\s?{tight}\s?[^\W\d]", path[depth])  # Unlike "age >65".
        if tuple(names[: depth + 1]) in known or (has_word and not depth):
            path[:] = names
        elif has_word:
            reading.warn(f'"{path[depth]}" is read as one name. If it is two, write "{mark}".')
    return paths

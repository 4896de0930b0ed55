"""Labels as paths of names, which need no taxonomy to be read and can give one."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise, takewhile
from typing import NamedTuple

import scipy.sparse as sp

from .._arrays import from_columns
from .._messages import quoted
from ..io import Table
from ..io.lists import lists_in, split_list
from ..io.spelling import loosely
from ..taxonomy import Taxonomy
from ..taxonomy.formats.paths import path_mark, path_parts, split_path
from .form import LabelForm
from .headings import MISSING

type Names = tuple[str, ...]

_BLANKS = MISSING - {"none"} | {"-"}
_MOST_PARENTS_PER_NAME = 1.15


class Placed(NamedTuple):
    """Rows of paths, as labels of a taxonomy."""

    marks: sp.csr_array
    unseen: dict[int, list[Names]]
    """By row, the paths that the taxonomy lacks. ``marks`` has as much of each as it knows."""


def form_of(cells: Iterable[str], *, may_be_paths: bool = True) -> LabelForm:
    """The form that a column's cells show: names, paths or lists, and one or several of them."""
    distinct = [cell for cell in dict.fromkeys(cells) if cell.casefold() not in _BLANKS]
    nested = [own for cell in distinct if (own := lists_in(cell))]
    if 2 * len(nested) > len(distinct):
        return LabelForm("lists", separator=";")
    listed = [split_list(cell) for cell in distinct if _is_list(cell)]
    is_listed = 2 * len(listed) > len(distinct)
    texts = list(chain(*listed)) if is_listed else distinct
    if may_be_paths and (mark := path_mark(texts) or _slash(texts)):
        return LabelForm("paths", mark, _separator_of_paths(texts, mark))
    separator = "" if is_listed else _separator(distinct, is_sure=not may_be_paths)
    listed = listed if is_listed else [_split(cell, separator) for cell in distinct]
    if may_be_paths and separator != "\n" and _are_paths(listed):
        if is_listed:
            return LabelForm("lists")
        if separator == "|":
            return LabelForm("paths", " | " if " | " in "".join(distinct) else "|")
    return LabelForm(separator=separator)


def row_paths(table: Table, form: LabelForm) -> list[list[Names]]:
    """Each row's labels, as paths."""
    rows = list(map(tuple, table.columns(form.headings).tolist()))
    found: dict[Names, list[Names]] = {}
    for row, cells in enumerate(rows):
        if cells in found:
            continue
        if form.layout == "levels":
            paths: Sequence[Sequence[str]] = [_of_levels(cells, form.headings, table.place(row))]
        else:
            paths = [path for cell in cells for path in _of_cell(cell, form)]
        found[cells] = [tuple(map(_whole, path)) for path in paths if path]
    return list(map(found.__getitem__, rows))


def taxonomy_of(rows: Sequence[list[Names]], source: object, *, merging: bool = True) -> Taxonomy:
    """The tree of these paths. A name under two parents is two labels."""
    counts = Counter(chain(*rows))
    if not counts:
        raise ValueError(f"{source} gives no sample a label, so there is no taxonomy to find.")
    paths = _spelled_alike(counts, source) if merging else list(counts)
    return Taxonomy(*path_parts(sorted(paths), None))


def placed(rows: Sequence[list[Names]], taxonomy: Taxonomy) -> Placed:
    """Follow each path down from a root. A lone name may be any label that has it to itself."""
    names = taxonomy.names
    edges = [*((-1, root) for root in taxonomy.roots), *taxonomy.edge_index.T.tolist()]
    below = {(above, spell(names[own])): own for spell in (_key, str) for above, own in edges}
    counts = Counter(map(_key, names))
    alone = {_key(name): own for own, name in enumerate(names) if counts[_key(name)] == 1}

    def end(path: Names) -> tuple[int, bool]:
        at = -1
        for name in path:
            own = below.get((at, name), below.get((at, _key(name))))
            if (own := alone.get(_key(name)) if own is None and len(path) == 1 else own) is None:
                return at, False
            at = own
        return at, True

    ends = {path: end(path) for path in set(chain(*rows))}
    columns = [sorted({ends[path][0] for path in own} - {-1}) for own in rows]
    unseen = {row: [p for p in own if not ends[p][1]] for row, own in enumerate(rows)}
    return Placed(from_columns(columns, len(taxonomy)), {r: u for r, u in unseen.items() if u})


def with_headings(form: LabelForm, headings: Sequence[str]) -> LabelForm:
    return replace(form, headings=tuple(headings), gave_taxonomy=True)


def _of_levels(cells: Names, headings: Sequence[str], place: str) -> Names:
    is_filled = [cell.casefold() not in _BLANKS | {"none"} for cell in cells]
    depth = len(list(takewhile(bool, is_filled)))
    if any(is_filled[depth:]):
        raise ValueError(
            f'{place}: "{headings[depth]}" is empty, but a level below it is not. Fill it in.'
        )
    return cells[:depth]


def _of_cell(cell: str, form: LabelForm) -> list[Sequence[str]]:
    if cell.casefold() in _BLANKS:
        return []
    items = split_list(cell) if _is_list(cell) else _split(cell, form.separator)
    if form.layout == "lists":
        return [[name.strip() for name in own] for own in lists_in(cell) or [items]]
    if form.layout == "paths":
        return [_steps(item, form.mark) for item in items]
    return [[item.strip()] for item in items]


def _steps(text: str, mark: str) -> list[str]:
    """People leave out the spaces around an arrow, but a tight slash or dash is part of a name."""
    tight = mark.strip()
    is_comparison = f"{tight}=" in text or any(f"{tight}{digit}" in text for digit in range(10))
    return split_path(text, mark if tight in "/---" or is_comparison else tight)


def _is_list(cell: str) -> bool:
    return cell[:1] + cell[-1:] == "[]"


def _split(cell: str, separator: str) -> list[str]:
    return split_path(cell, separator) if separator else [cell]


def _slash(texts: list[str]) -> str | None:
    return None if "://" in "".join(texts) else path_mark(texts, slashes=True)


def _separator_of_paths(cells: list[str], mark: str) -> str:
    """The mark after which a path starts again from a root, unlike in "Home > Food, Drink"."""
    for separator in ";|,\n":
        lists = [_split(cell, separator) for cell in cells]
        starts = [[_steps(item, mark) for item in own] for own in lists]
        roots = {own[0][0] for own in starts if own and own[0]}
        later = [path for own in starts for path in own[1:] if path]
        is_sure = separator != ","
        if 2 * sum(p[0] in roots or (is_sure and len(p) > 1) for p in later) > len(later):
            return separator
    return ""


def _separator(cells: list[str], *, is_sure: bool) -> str:
    """The mark whose pieces recur. Names hold commas too, so there a piece must stand alone."""
    for separator in "\n;|,":
        lists = [_split(cell, separator) for cell in cells if separator in cell]
        counts = Counter(chain(*lists) if separator != "," else ()) + Counter(cells * 2)
        recurring = sum(any(counts[piece] > 1 for piece in own) for own in lists)
        if lists and (is_sure or 2 * recurring > len(lists)):
            return separator
    return ""


def _are_paths(lists: list[list[str]]) -> bool:
    """Whether names keep their places: nearly each has one parent, or each has one depth."""
    steps = {step for own in lists for step in pairwise([None, *own])}
    places = {place for own in lists for place in enumerate(own)}
    names = {name for _, name in places}
    is_ordered = len(steps) <= _MOST_PARENTS_PER_NAME * len(names) or len(places) == len(names)
    return is_ordered and any(depth for depth, _ in places)


def _spelled_alike(counts: Mapping[Names, int], source: object) -> set[Names]:
    """Among siblings, names that differ only in case or spacing take their commonest spelling."""
    spellings: dict[Names, Counter[str]] = {}
    keys = {path: tuple(map(_key, path)) for path in counts}
    for path, count in counts.items():
        for depth, name in enumerate(path, 1):
            spellings.setdefault(keys[path][:depth], Counter())[name] += count
    usual = {key: max(own, key=own.__getitem__) for key, own in spellings.items()}
    if others := [name for key, own in spellings.items() for name in own if name != usual[key]]:
        warnings.warn(
            f"{source}: {quoted(others, most=3)} differ from other labels only in case or "
            "spacing, and are read as those.",
            stacklevel=2,
        )
    return {tuple(usual[key[: n + 1]] for n in range(len(key))) for key in keys.values()}


def _key(name: str) -> str:
    """Case may be all that tells short codes apart, such as "a" and "A"."""
    return loosely(name) if len(name) > 2 else name


def _whole(name: str) -> str:
    """A spreadsheet writes a whole number with ".0"."""
    return name[:-2] if name.endswith(".0") and name[:-2].isdecimal() else name

"""Rows that each hold a parent and a child."""

import re
import warnings
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter

import numpy as np

from ..._messages import quoted
from ...io.lists import split_list
from ...io.spelling import fold, heading_words
from ...io.table import Table
from .columns import Roles, is_id_heading
from .parts import Parts

_IS_A = re.compile(r"(rdfs|skos)?(isa|subclass(of)?|kindof|typeof|broader|hyper(nym)?|hyponym)")


def edge_parts(rows: list[list[str]], parent: str | int | None) -> Parts:
    """From rows of two cells, or of one for a label without edges. ``parent`` is 0, 1 or None."""
    widths = set(map(len, rows))
    edges = rows if widths == {2} else [row for row in rows if len(row) > 1]
    if max(widths, default=0) > 2:
        wide = next(row for row in edges if len(row) > 2)
        raise ValueError(f"An edge is two labels, but one row is {quoted(wide)}.")
    if parent not in (None, 0, 1):
        raise ValueError(f"An edge list has the columns 0 and 1, but parent is {parent!r}.")
    if (_parent_column(edges) if parent is None else parent) == 1:
        rows, edges = [row[::-1] for row in rows], [row[::-1] for row in edges]
    return Parts(list(dict.fromkeys(chain.from_iterable(rows))), edges)


def edge_table_parts(table: Table, roles: Roles) -> Parts:
    """From a column of parents and one of children, each perhaps with its ids beside it."""
    others = [heading for heading in table.header if heading and heading not in roles.headings]
    sides = [roles.parents or others[:1], roles.children or others[:1]]
    if not all(sides):
        raise ValueError(f"{table.path} needs a column of ids or names. Choose it with id=.")
    ends = [table.column(side[0]) for side in sides]
    shown = [table.column(side[-1] if is_id_heading(side[0]) else side[0]) for side in sides]
    relations = [
        h for h in others if heading_words(h) & {"relation", "relationship", "predicate", "type"}
    ]
    kept = are_is_a(table.column(relations[0]).tolist()) if relations else None
    is_a = np.array(kept or [True] * len(table))
    if fold(sides[1][0]) == "children":  # A row for each, which is its own name.
        lists = [split_list(cell, lambda _: False) or [""] for cell in ends[1]]
        rows = np.arange(len(table)).repeat(list(map(len, lists)))
        children = np.array(list(chain.from_iterable(lists)), dtype=object)
        ends, shown, is_a = [ends[0][rows], children], [shown[0][rows], children], is_a[rows]
    pairs, spelled = np.stack(ends, axis=1), np.stack(shown, axis=1)
    is_filled = pairs != ""
    labels, names = pairs[is_filled].tolist(), np.where(spelled == "", pairs, spelled)[is_filled]
    first_names = dict(zip(reversed(labels), reversed(names.tolist()), strict=True))
    labels = list(dict.fromkeys(labels))
    edges = pairs[is_filled.all(1) & is_a].tolist()
    return Parts(labels, edges, list(map(first_names.__getitem__, labels)))


def are_is_a(relations: Sequence[str]) -> list[bool] | None:
    """Which rows state is-a, if this is a column of relations."""
    kinds = {relation: bool(_IS_A.fullmatch(fold(relation))) for relation in set(relations)}
    if not any(kinds.values()):
        return None
    if others := sorted(relation for relation, is_a in kinds.items() if not is_a):
        warnings.warn(
            f"The relations {quoted(others)} are not is-a, and give no edges.", stacklevel=2
        )
    return [kinds[relation] for relation in relations]


def _parent_column(edges: list[list[str]]) -> int:
    """The one that gives far fewer roots, or else the only one that gives a forest."""
    left, right = (set(map(itemgetter(side), edges)) for side in (0, 1))
    roots = [len(left - right), len(right - left)]
    if min(roots) == 0 or max(roots) >= 2 * min(roots):  # No root means a cycle, reported later.
        return int(roots[1] < roots[0])
    count = len(set(map(tuple, edges)))
    if (len(right) == count) != (len(left) == count):
        return int(len(left) == count)
    raise ValueError(
        f"Either column may be the parent, as in {quoted(edges[0])}. Pass parent=0 if it is the "
        'first or parent=1 if the second, or format="codes" if these are codes and their names.'
    )

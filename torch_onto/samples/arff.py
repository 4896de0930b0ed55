"""An ARFF file's rows as a matrix of features, and a table of the other attributes."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._arrays import sparse_targets
from .._messages import errors_at
from ..io import Table
from ..io.arff import Arff
from ..io.numbers import spreadsheet_numbers
from ..io.spelling import fold
from .lookup import Lookup
from .parsed import Parsed


class _Entries(NamedTuple):
    """The values that the rows give, flat, each with its row and its attribute."""

    arff: Arff
    lines: Sequence[int]
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    def table(self, attributes: list[int]) -> Table:
        """These attributes as strings. What a sparse row omits has the first declared value."""
        chosen = [self.arff.attributes[column] for column in attributes]
        zeros = [{"nominal": "".join(a.values[:1]), "numeric": "0"}.get(a.kind, "") for a in chosen]
        cells = np.tile(np.array(zeros, object), (len(self.lines), 1))
        kept, places = self._among(attributes)
        cells[self.rows[kept], places] = self.values[kept]
        return Table(self.arff.path, [each.name for each in chosen], cells, self.lines)

    def numbers(self, attributes: list[int]) -> Any:
        """These attributes as a matrix, which is sparse if the rows are."""
        kept, places = self._among(attributes)
        texts = self.values[kept]
        texts[texts == "?"] = "nan"
        numbers = spreadsheet_numbers(texts)
        for entry in kept[~np.isfinite(numbers)]:
            if (text := self.values[entry]).casefold() not in ("?", "", "nan", "na"):
                raise ValueError(
                    f"{self.arff.path}, line {self.lines[self.rows[entry]]}: "
                    f'"{self.arff.attributes[self.columns[entry]].name}" must be a number or "?", '
                    f'but is "{text}".'
                )
        shape = len(self.lines), len(attributes)
        if not self.arff.is_sparse:
            return numbers.reshape(shape)
        return sp.csr_array((numbers, (self.rows[kept], places)), shape)

    def _among(self, attributes: list[int]) -> tuple[np.ndarray, np.ndarray]:
        places = np.full(len(self.arff.attributes), -1)
        places[attributes] = range(len(attributes))
        kept = np.flatnonzero((places >= 0)[self.columns])
        return kept, places[self.columns[kept]]


def parse_arff(arff: Arff, lookup: Lookup, chosen: Sequence[str], aside: Sequence[str]) -> Parsed:
    """``chosen`` attributes are the labels, and those ``aside`` are no features."""
    if not (arff.attributes and (numbered := list(arff.rows()))):
        raise ValueError(f"{arff.path} has no rows under @DATA.")
    lines, columns, values = zip(*numbered, strict=True)
    entries = _Entries(
        arff,
        lines,
        np.repeat(np.arange(len(lines)), list(map(len, values))),
        np.concatenate(
            [np.arange(len(c)) if type(c) is range else np.array(c, int) for c in columns]
        ),
        np.fromiter(chain.from_iterable(values), object),
    )
    names = [each.name for each in arff.attributes]
    kinds = _kinds(arff, lookup, set(map(fold, chosen)), set(map(fold, aside)))
    numeric, nominal, flags, others = (
        [column for column, own in enumerate(kinds) if own in wanted]
        for wanted in (["numeric"], ["nominal"], ["flag"], ["class", "other"])
    )
    blocks: list[Any] = [entries.numbers(numeric)]
    features, categories = [names[column] for column in numeric], entries.table(nominal)
    for name, _, allowed in map(arff.attributes.__getitem__, nominal):
        cells = np.array(categories.choices(name, [*allowed, "?"]))[:, None]
        block = np.where(cells == "?", np.nan, cells == allowed)
        blocks.append(sp.csr_array(block) if arff.is_sparse else block)
        features += [f"{name}={value}" for value in allowed]
    marks = None
    if flags:
        given = sp.csr_array(entries.numbers(flags))
        with errors_at(arff.path):
            places = np.array(lookup.columns(names[column] for column in flags))
            parts = given.data, places[given.indices], given.indptr
            marks = sparse_targets(sp.csr_array(parts, (len(lines), len(lookup.labels))))
    labels = [name for name, kind in zip(names, kinds, strict=True) if kind in ("class", "flag")]
    return Parsed(
        entries.table(others),
        "ARFF",
        dict.fromkeys(labels, "label") | dict.fromkeys(features, "feature"),
        {"row weights": "training does not take them"} if arff.is_weighted else {},
        sp.hstack(blocks, format="csr") if arff.is_sparse else np.hstack(blocks),
        features,
        marks,
    )


def _kinds(arff: Arff, lookup: Lookup, chosen: set[str], aside: set[str]) -> list[str]:
    """The labels are Clus's hierarchical class, Mulan's 0/1 flags, or Weka's nominal class."""
    kinds, is_flat = [], arff.class_column is None
    has_exact = any(each.name in lookup.taxonomy for each in arff.attributes)
    for name, kind, values in arff.attributes:
        is_flag = is_flat and values == ["0", "1"]
        is_label = name in lookup.taxonomy if has_exact else lookup.knows(name)
        is_spelled_flag = is_flat and is_label and len(values) == 2  # Such as {false,true}.
        if is_flag and fold(name) not in aside and (fold(name) in chosen if chosen else is_label):
            kinds.append("flag" if is_label or len(chosen) > 1 else "class")
        elif fold(name) in chosen or kind == "hierarchical":
            kinds.append("class")
        elif fold(name) in aside or kind not in ("numeric", "nominal") or is_spelled_flag:
            kinds.append("other")
        else:
            kinds.append("numeric" if is_flag else kind)
    last = arff.attributes[-1]
    if not {"class", "flag"} & set(kinds) and any(map(lookup.knows, last.values)):
        kinds[-1] = "class"
    return kinds

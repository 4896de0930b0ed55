"""Label files of every format, as tables. A format is known by what the file holds."""

import io
import re
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from ..io import StrPath, Table, read_text
from ..io.arff import Arff
from ..io.files import content_suffix
from ..io.grid import SEPARATORS, WORKBOOKS, Grid, read_workbook, split_cells
from ..io.json_tree import read_json
from ..io.numbers import is_number
from ..io.table import MAX_TITLE_LINES
from .arff import parse_arff
from .documents import parse_document
from .exports import with_known_roles
from .header import headed_table, is_heading_word
from .headings import suggested_role
from .lookup import Lookup
from .parsed import Parsed

_FASTTEXT = re.compile(r"(?<!\S)__label__(\S+)", re.ASCII)
_LIBSVM = re.compile(r"([-+\d.,\s]*\s)?(qid:\d+\s+)?\d+:[-+.\de]+(\s+\d+:\S+)*\s*(#.*)?")


def parse(
    path: StrPath, lookup: Lookup, sheet: str | None, chosen: Sequence[str], aside: Sequence[str]
) -> Parsed:
    """Read a file once. The user named ``chosen`` as its labels, and ``aside`` as other columns."""
    suffix = content_suffix(path)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return with_known_roles(parse_document(read_json(path), path, lookup))
    if suffix in WORKBOOKS:
        grid = read_workbook(path, sheet)
    else:
        text = read_text(path)
        if suffix == ".arff":
            return parse_arff(Arff(text, path), lookup, chosen, aside)
        start = [line for line in text[: 2**20].split("\n")[:MAX_TITLE_LINES] if line.strip()]
        if _is_fasttext(start):
            return _fasttext(text, path)
        if 2 * sum(bool(_LIBSVM.fullmatch(line)) for line in start) >= max(len(start), 1):
            return _libsvm(text, path)
        grid = _grid(text, path, lookup, chosen or aside)
    return with_known_roles(headed_table(grid, lookup, chosen or aside))


def _grid(text: str, path: StrPath, lookup: Lookup, named: Sequence[str]) -> Grid:
    grid = split_cells(text, None, path)
    if "\\" in text:  # Audacity gives a label's frequencies a line of their own.
        rows = ([] if row[0] == "\\" and any(map(is_number, row)) else row for row in grid.rows)
        grid = Grid.of(path, rows, grid.lines)
    firsts = [row[0] for row in grid.rows[:MAX_TITLE_LINES]]
    if firsts and any(grid.rows[0][1:]) and any(map(is_heading_word, grid.rows[0])):
        return grid
    for mark in ", ":  # The first cell may hold the start of the labels: "a.wav,dog;cat".
        rests = (cell.partition(mark)[2].strip() for cell in firsts if not lookup.knows_all(cell))
        if 2 * sum(map(lookup.knows_all, rests)) > len(firsts):
            by_spaces = (line.split(None, 1) for line in text.split("\n"))
            return split_cells(text, mark, path) if mark == "," else Grid.of(path, by_spaces)
    if len(firsts) > 1 and not any(grid.rows[0][1:]):
        is_text = suggested_role(firsts[0]) == "text" or firsts[0] in named
        is_list = suggested_role(firsts[0]) == "label" and lookup.knows_all(firsts[1])
        if (is_text or is_list) and not any(map(is_heading_word, grid.rows[1])):
            return split_cells(text, "\0", path)  # One column, whose cells keep their commas.
    return grid


def _is_fasttext(lines: list[str]) -> bool:
    """A label may stand anywhere in its line, and the first line need not have one."""
    first = "".join(lines[:1])
    has_header = any(map(is_heading_word, re.split(f"[{SEPARATORS}]", first[:1000])))
    return any(map(_FASTTEXT.search, [first] if has_header else lines))


def _fasttext(text: str, path: StrPath) -> Parsed:
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    rows = [["\n".join(_FASTTEXT.findall(n)), _FASTTEXT.sub("", n).strip()] for n in lines.values()]
    table = Table(path, ["label", "text"], np.array(rows, object), list(lines))
    return Parsed(table, "fastText", {"label": "label", "text": "text"})


def _libsvm(text: str, path: StrPath) -> Parsed:
    """Feature ``i`` is column ``i``, so that files agree whether they count from 0 or from 1."""
    from sklearn.datasets import load_svmlight_file

    # The extreme classification data sets start with their numbers of rows, features and labels.
    text = re.sub(r"\A\d+ \d+ \d+ *(?=\n)", "", text).replace(", ", ",")
    lines = [n for n, line in enumerate(text.split("\n"), 1) if line.partition("#")[0].strip()]
    try:
        x, y = load_svmlight_file(io.BytesIO(text.encode()), multilabel=True, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(f'{path}: each line must be like "0,2 1:0.5 3:1", but {error}') from None
    cells = [[",".join(f"{label:.15g}" for label in labels)] for labels in y]
    table = Table(path, ["label"], np.array(cells, object), lines)
    layout = f"libsvm, with {x.shape[1]:,} columns of sparse features"
    return Parsed(table, layout, {"label": "label"}, matrix=sp.csr_array(x))

"""Text files and workbooks: tables, paths, outlines and lists."""

import re
from dataclasses import replace

from ..._messages import errors_at
from ...io import StrPath, read_text
from ...io.files import content_suffix
from ...io.grid import SEPARATORS, Grid, commonest_separator, read_workbook, split_cells
from .columns import Roles
from .parts import MAX_BYTES, Options, Parts
from .paths import Entry, entry_parts, path_mark, path_parts, split_path
from .rows import grid_parts, row_parts
from .tables import find_table

_SAMPLED_LINES = 500
_COMMENT = re.compile(r"^[ \t]*(?:#(?:[ \t#].*)?|```.*)$", re.MULTILINE)
_OUTLINE = re.compile(r"((?:[\s\u2502\u251c\u2514\u2500]|[-*+\u2022](?=\s))*)(.*)")
_PATH_ID = re.compile(r"([^\s,;|]*\d[^\s,;|]*)(?:\s[-\u2013\u2014]\s|\s*[\t,;|]\s*)(.+)")
_PARENT_AND_COLON = re.compile(r"^([^:,;\t\n]+):[ \t]+(?=\S)", re.MULTILINE)


def read_sheet(path: StrPath, options: Options) -> Parts:
    return grid_parts(read_workbook(path, options.sheet, limit=MAX_BYTES), options)


def read_taxo(path: StrPath, options: Options) -> Parts:
    """SemEval's format: a number, a child and its parent on each line."""
    grid = split_cells(_text(path), "\t", path)
    rows = [list(filter(None, row)) for row in grid.rows]
    if set(map(len, rows)) != {3} or not rows[0][0].isdecimal():
        return read_lines(path, options)
    return row_parts([row[1:] for row in rows], Options(format="edges", parent=1))


def read_lines(path: StrPath, options: Options) -> Parts:
    """Try the layouts from the one with the surest sign, a header, to the one with the least."""
    text = _text(path)
    lines = list(filter(str.strip, text.split("\n")))
    if not lines:
        raise ValueError(f"{path} has no labels.")
    sample = lines[:: len(lines) // _SAMPLED_LINES + 1]
    separator, share = commonest_separator(text, SEPARATORS)
    is_delimited = share >= 0.5 or content_suffix(path) in (".csv", ".tsv")
    grid = split_cells(text, separator, path) if is_delimited else None
    if grid and options.format != "indented" and find_table(grid, options):
        return grid_parts(grid, options)

    mark = path_mark(sample, slashes=options.format == "paths" or share < 0.5)
    if mark and options.format in (None, "paths"):
        if grid and not any(any(row[1:]) for row in grid.rows):  # One column, perhaps quoted.
            lines = [row[0] for row in grid.rows]
        return _path_lines(lines, mark, path, options)
    if options.format == "indented" or (options.format is None and _is_outline(sample, share)):
        with errors_at(path):
            return entry_parts(_outline_entries(lines), options.repeats)
    if 2 * len(_PARENT_AND_COLON.findall("\n".join(sample))) > len(sample):
        listed = split_cells(_PARENT_AND_COLON.sub(r"\1,", text), ",", path)
        return grid_parts(listed, replace(options, format="children", header=False))
    return grid_parts(grid or _words(text, sample, path, options), options)


def _text(path: StrPath) -> str:
    text = read_text(path, limit=MAX_BYTES)
    if "\0" in text:
        raise ValueError(f"{path} is not text. Save it as UTF-8, or as an .xlsx workbook.")
    return _COMMENT.sub("", text) if "#" in text or "```" in text else text


def _is_outline(sample: list[str], separator_share: float) -> bool:
    """Lines of a table may have stray spaces too, but nearly all of them have its separator."""
    indents = {_indent_and_name(line)[0] for line in sample}
    has_cells = separator_share >= 0.9 or any("\t" in line.strip() for line in sample)
    return len(indents) > 1 and not has_cells


def _indent_and_name(line: str) -> tuple[int, str]:
    indent, name = _OUTLINE.match(line).groups()  # type: ignore[union-attr]
    return len(indent.expandtabs(4)), name.strip()


def _outline_entries(lines: list[str]) -> list[Entry]:
    positions: dict[Entry, int] = {}
    above: list[tuple[int, int]] = []
    for indent, name in map(_indent_and_name, lines):
        if not name:
            continue
        while above and above[-1][0] >= indent:
            above.pop()
        entry = Entry(name.removesuffix(":") or name, above[-1][1] if above else None)
        above.append((indent, positions.setdefault(entry, len(positions))))
    return list(positions)


def _path_lines(lines: list[str], mark: str, path: StrPath, options: Options) -> Parts:
    lines = [line.strip() for line in lines]
    matches = [_PATH_ID.fullmatch(line) for line in lines]
    numbered = [match for match in matches if match]
    ids = None
    # Above numbered paths, a first line without a number is a title.
    if (
        all(matches[1:])
        and len({match[1] for match in numbered}) == len(set(lines[not matches[0] :])) > 1
    ):
        ids, lines = [match[1] for match in numbered], [match[2].strip('"') for match in numbered]
    elif options.header or (
        options.header is None and Roles.of(lines[:1]).headings and mark not in lines[0]
    ):
        lines = lines[1:]
    with errors_at(path):
        return path_parts((split_path(line, mark) for line in lines), options.repeats, ids)


def _words(text: str, sample: list[str], path: StrPath, options: Options) -> Grid:
    """Split at spaces if they part labels, rather than the words of one name."""
    words = [line.split() for line in sample]
    firsts = {row[0] for row in words}
    parts_labels = (
        options.format in ("edges", "children", "codes")
        or all(len(row) == 2 for row in words[1:])
        or any(word in firsts for row in words for word in row[1:] if any(map(str.isdigit, word)))
    )
    splits = 0 if not parts_labels else 1 if options.format == "codes" else -1
    rows = (line.strip().split(None, splits) for line in text.split("\n"))
    return Grid.of(path, enumerate(rows, start=1))

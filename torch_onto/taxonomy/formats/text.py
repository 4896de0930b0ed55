"""Text files and workbooks: tables, paths, outlines and lists."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..._messages import errors_at
from ...io import StrPath, read_text
from ...io.files import content_suffix
from ...io.grid import SEPARATORS, Grid, commonest_separator, read_workbook, split_cells
from ...io.spelling import fold
from .edges import edge_parts
from .parts import MAX_BYTES, Options, Parts
from .paths import entry_parts, outline_entries, path_mark, path_parts, split_path
from .rows import grid_parts
from .tables import find_table

_SAMPLED_LINES = 500
_COMMENT = re.compile(r"^[ \t]*(?:#(?:[ \t#].*)?|```.*)$", re.MULTILINE)
_OUTLINE = re.compile(r"((?:[\s\u2502\u251c\u2514\u2500]|[-*+\u2022](?=\s)|#+(?=\s))*)(.*)")
_PATH_ID = re.compile(
    r"(?:([^\s,;|]*\d[^\s,;|]*)(?:\s[-\u2013\u2014]\s|\s*[\t,;|])|(\S+)\s+:\s)\s*(.+)"
)
_PARENT_AND_COLON = re.compile(r"^([^:,;\t\n]+):[ \t]+(?=\S)", re.MULTILINE)


def read_sheet(path: StrPath, options: Options) -> Parts:
    return grid_parts(read_workbook(path, options.sheet, limit=MAX_BYTES), options)


def read_taxo(path: StrPath, options: Options) -> Parts:
    """SemEval's format: a number, a child and its parent on each line."""
    grid = split_cells(_text(path), "\t", path)
    rows = [list(filter(None, row)) for row in grid.rows]
    if set(map(len, rows)) != {3} or not rows[0][0].isdecimal():
        return read_lines(path, options)
    return edge_parts([row[1:] for row in rows], 1)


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
            return entry_parts(outline_entries(_outline_rows(lines)), options.repeats)
    if 2 * len(set(_PARENT_AND_COLON.findall("\n".join(sample)))) > len(sample):
        listed = split_cells(_PARENT_AND_COLON.sub(r"\1,", text), ",", path)
        return grid_parts(listed, replace(options, format="children", header=False))
    grid = grid or _words(text, sample, path, options)
    is_list = options.header is None and _is_heading(lines[0])
    return grid_parts(grid.after(is_list), options)


def _text(path: StrPath) -> str:
    text = read_text(path, limit=MAX_BYTES)
    if "\0" in text:
        raise ValueError(f"{path} is not text. Save it as UTF-8, or as an .xlsx workbook.")
    if content_suffix(path) == ".md":  # There "#" starts a heading.
        return text
    return _COMMENT.sub("", text) if "#" in text or "```" in text else text


def _is_outline(sample: list[str], separator_share: float) -> bool:
    """Lines of a table may have stray spaces too, but nearly all of them have its separator."""
    starts = {_OUTLINE.match(line)[1] for line in sample}  # type: ignore[index]
    has_cells = separator_share >= 0.9 or any("\t" in line.strip() for line in sample)
    return bool("".join(starts).strip()) or (len(starts) > 1 and not has_cells)


def _outline_rows(lines: list[str]) -> Iterator[tuple[int, str, None]]:
    for line in lines:
        start, name = _OUTLINE.match(line).groups()  # type: ignore[union-attr]
        # Markdown's headings stand above all that is indented.
        indent = start.count("#") - 7 if "#" in start else len(start.expandtabs(4))
        if name := name.strip():
            yield indent, name.removesuffix(":") or name, None


def _path_lines(lines: list[str], mark: str, path: StrPath, options: Options) -> Parts:
    lines = list(dict.fromkeys(map(str.strip, lines)))
    matches = [_PATH_ID.fullmatch(line) for line in lines]
    numbered = [match for match in matches if match]
    ids = None
    # Above numbered paths, a first line without a number is a title.
    if all(matches[1:]) and len({match[1] or match[2] for match in numbered}) == len(numbered) > 1:
        ids = [match[1] or match[2] for match in numbered]
        lines = [match[3].strip('"') for match in numbered]
    elif options.header or (options.header is None and _is_heading(lines[0])):
        lines = lines[1:]
    paths = [split_path(line, mark) for line in lines]
    # "a > b" and "b > c" are edges, not paths from a root.
    are_edges = set(map(len, paths)) == {2} and not {a for a, _ in paths}.isdisjoint(
        b for a, b in paths if a != b
    )
    with errors_at(path):
        return path_parts(paths, options.repeats or ("same" if are_edges else None), ids)


def _is_heading(line: str) -> bool:
    return fold(line) in (
        "path",
        "paths",
        "name",
        "names",
        "label",
        "labels",
        "category",
        "categories",
    )


def _words(text: str, sample: list[str], path: StrPath, options: Options) -> Grid:
    """Split at spaces if they part labels, rather than the words of one name."""
    words = [line.split() for line in sample]
    firsts = {row[0] for row in words}
    parts_labels = (
        options.format in ("edges", "children", "codes")
        or all(len(row) == 2 for row in words[1:])
        or (
            len(firsts) == len(words)
            and sum(w in firsts for row in words for w in row[1:]) >= len(words) / 3
        )
    )
    splits = 0 if not parts_labels else 1 if options.format == "codes" else -1
    return Grid.of(path, [line.split(None, splits) for line in text.split("\n")])

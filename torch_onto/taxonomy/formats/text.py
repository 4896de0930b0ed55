"""Text files and workbooks: tables, paths, outlines and lists."""

import re
from collections.abc import Iterator

from ..._messages import option
from ...io import read_text
from ...io.files import content_suffix
from ...io.grid import SEPARATORS, WORKBOOKS, Grid, commonest_separator, read_workbook, split_cells
from ...io.spelling import fold
from .codes import CODE, are_codes
from .columns import Roles
from .headers import LIST_HEADING, known_table
from .parts import MAX_BYTES, Parts, Reading
from .paths import outline_parts, path_mark, path_parts, split_paths
from .rows import grid_parts

_SAMPLED_LINES = 500
_COMMENT = re.compile(r"^[ \t]*(?:#(?:[ \t#].*)?|```\w*[ \t]*)$", re.MULTILINE)
_BULLETS = r"(?:[\s\u2502\u251c\u2514\u2500]|[-*+\u2022](?=\s)|#+(?=\s))*"
_OUTLINE = re.compile(rf"([| ]*[|`+]-- (?=\w)|{_BULLETS})(.*)")
_AFTER_ID = r"(?:\s[-\u2013\u2014]\s|\s*[\t,;|])"
_PATH_ID = re.compile(rf"(?:([^\s\d,;|]*\d[^\s,;|]*){_AFTER_ID}|(\S+)\s+:\s)\s*(.+)")
_PARENT_AND_COLON = re.compile(r"^([^:,;\t\n]+):[ \t]+(?=\S)", re.MULTILINE)
_CODE_AND_NAME = re.compile(r'([^\s,;|"]+) +(?:- )?(([^\s,;|]+)[^\t]*)')
_ALIGNED = re.compile(rf"{CODE.pattern}  +\S+  +\S")
# ICD-10-CM's order file has a row number, a code, a flag, a short name and a long one.
_ORDER_FILE = re.compile(r"^\d{5} (.{8})[01] .{61}", re.MULTILINE)


def read_lines(reading: Reading) -> Parts:
    """Look for each layout's sign, from the surest, which is a header, to the weakest."""
    path, layout, suffix = reading.path, reading.format, content_suffix(reading.path)
    if suffix in WORKBOOKS:
        return grid_parts(read_workbook(path, reading.sheet, limit=MAX_BYTES), reading)
    text = _without_comments(read_text(path, limit=MAX_BYTES), suffix)
    if not (lines := list(filter(str.strip, text.split("\n")))):
        raise ValueError("There are no labels.")
    sample = lines[:: len(lines) // _SAMPLED_LINES + 1]
    separator, share = commonest_separator(text, SEPARATORS)
    # Where rows are short, names may hold another mark more often than the separator occurs.
    headed = [each for each in SEPARATORS if len(Roles.of(lines[0].split(each, 99)).headings) > 1]
    if len(marks := ["\t"] if suffix == ".tsv" and "\t" in text else headed) == 1:
        [separator] = marks
    is_delimited = share >= 0.5 or suffix in (".csv", ".tsv")
    grid = split_cells(text, separator, path) if is_delimited else Grid(path, [], [])
    if suffix == ".taxo" and all(re.match(r"\d+\t+[^\t]+\t+\S", line) for line in sample):
        reading.parent, reading.header = 2, False  # SemEval's number, child and parent.
        return grid_parts(Grid.of(path, [[*filter(None, row)] for row in grid.rows]), reading)
    if is_delimited and layout != "indented" and known_table(grid, reading):
        return grid_parts(grid, reading)

    after_ids = [match[3] for match in map(_PATH_ID.fullmatch, sample) if match]
    mark = path_mark(sample, slashes=bool(layout) or share < 0.5)
    mark = mark or (path_mark(after_ids, least=0.1) if len(after_ids) == len(sample) else None)
    if mark and layout in (None, "paths"):
        # Paths may hold commas, but tabs or a last cell of numbers make a table.
        is_table = separator == "\t" or all(CODE.fullmatch(row[-1]) for row in grid.rows[1:])
        if is_table and share >= 0.9:
            return grid_parts(grid, reading)
        is_column = grid.rows and not any(any(row[1:]) for row in grid.rows)  # It may be quoted.
        return path_lines([row[0] for row in grid.rows] if is_column else lines, mark, reading)
    if layout == "indented" or (layout is None and _is_outline(sample, share)):
        reading.decide("an indented outline")
        return outline_parts(_outline_rows(lines), reading.repeats)
    return grid_parts(_cells(text, sample, grid if is_delimited else None, reading), reading)


def _without_comments(text: str, suffix: str) -> str:
    if "\0" in text:
        raise ValueError("This is not text. Save it as UTF-8, or as an .xlsx workbook.")
    if suffix != ".md" and ("#" in text or "```" in text):  # In Markdown "#" starts a heading.
        text = _COMMENT.sub("", text)
    return _ORDER_FILE.sub(r"\1", text) if _ORDER_FILE.match(text) else text


def _cells(text: str, sample: list[str], delimited: Grid | None, reading: Reading) -> Grid:
    """Split lines at a colon, at runs of spaces, after a code, at a separator or at any space."""
    path, layout, lines = reading.path, reading.format, text.split("\n")
    parents = set(_PARENT_AND_COLON.findall("\n".join(sample)))
    if layout in (None, "children", "codes") and 2 * len(parents) > len(sample):
        reading.header = False
        return _colon_grid(text, reading)
    if layout in (None, "codes") and all(map(_ALIGNED.match, sample[1:] or sample)):
        return Grid.of(path, (re.split(" {2,}", line.strip()) for line in lines))
    if layout in (None, "codes") and _are_codes_and_names(sample):
        rows = (line.split(None, 1) for line in lines)
        return Grid.of(path, ([cell.removeprefix("- ") for cell in row] for row in rows))
    if delimited:
        return delimited
    splits = _splits(sample, layout)
    return Grid.of(path, [line.split(None, splits) for line in lines])


def _colon_grid(text: str, reading: Reading) -> Grid:
    """From lines "parent: a, b". Without such lists, they may as well be "id: name"."""
    grid = split_cells(_PARENT_AND_COLON.sub(r"\1,", text), ",", reading.path)
    firsts, seconds = ([row[c] for row in grid.rows if row[c:]] for c in (0, 1))
    are_names = are_codes(firsts) and not are_codes(seconds)
    if reading.format == "children" or (any(row[2:] for row in grid.rows) and not are_names):
        reading.format = "children"
        return grid
    return Grid.of(reading.path, (line.split(":", 1) for line in text.split("\n")))


def _are_codes_and_names(sample: list[str]) -> bool:
    matches = [match for line in sample if (match := _CODE_AND_NAME.fullmatch(line.strip()))]
    codes, words = {match[1] for match in matches}, [match[3] for match in matches]
    return len(codes) > 0.9 * len(sample) and are_codes(codes) and not are_codes(words)


def _is_outline(sample: list[str], separator_share: float) -> bool:
    """Lines of a table may have stray spaces too, but nearly all of them have its separator."""
    starts = {match[1] for match in map(_OUTLINE.match, sample) if match}
    has_cells = separator_share >= 0.9 or any("\t" in line.strip() for line in sample)
    return bool("".join(starts).strip()) or (len(starts) > 1 and not has_cells)


def _outline_rows(lines: list[str]) -> Iterator[tuple[int, str, str, str]]:
    for start, name in (match.groups() for match in map(_OUTLINE.match, lines) if match):
        # Markdown's headings stand above all that is indented.
        indent = start.count("#") - 7 if "#" in start else len(start.expandtabs(4))
        if name := name.strip():
            yield indent, name.removesuffix(":") or name, "", ""


def path_lines(lines: list[str], mark: str, reading: Reading) -> Parts:
    lines, ids = list(dict.fromkeys(map(str.strip, lines))), None
    matches = [_PATH_ID.fullmatch(line) for line in lines]
    numbered = {match[1] or match[2]: match[3].strip('"') for match in matches if match}
    # Above numbered paths, a first line without a number is a title.
    if all(matches[1:]) and len(numbered) == sum(map(bool, matches)) > 1:
        reading.leave_out([] if matches[0] else lines[:1], "a title")
        ids, lines = list(numbered), list(numbered.values())
    elif reading.header or (reading.header is None and LIST_HEADING.fullmatch(fold(lines[0]))):
        lines = lines[1:]
    reading.decide(f'paths with "{mark.strip()}"{", each after its id" if ids else ""}')
    paths = split_paths(lines, mark, reading)
    # "a > b" and "b > c" are edges, not paths from a root.
    ends = {path[-1] for path in paths if len(set(path)) > 1}
    are_edges = all(len(path) == 2 for path in paths) and any(path[0] in ends for path in paths)
    return path_parts(paths, reading.repeats or ("same" if are_edges else None), ids)


def _splits(sample: list[str], layout: str | None) -> int:
    """How often to split a line at spaces, which may part labels or the words of one name."""
    if layout in ("codes", "flat"):
        return int(layout == "codes")
    words = [line.split() for line in sample]
    firsts = {row[0] for row in words}
    recurring = sum(word in firsts for row in words for word in row[1:])
    are_children = len(firsts) == len(words) and 3 * recurring >= len(words)
    are_pairs = all(len(row) == 2 for row in words[1:])
    if layout in ("edges", "children") or are_pairs or are_children:
        return -1
    if not layout and all(row[1:] for row in words):
        raise ValueError(
            f'A line such as "{sample[-1].strip()[:80]}" may be one label or several. Pass '
            f"{option('format', 'flat')} if it is one, or {option('format', 'children')} if it is "
            "a parent and its children."
        )
    return 0

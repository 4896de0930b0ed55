"""Codes whose prefixes are their ancestors, as in NAICS, ICD and numbered outlines."""

import re
from collections.abc import Sequence

from ..._messages import quoted, repeated
from .parts import Parts

_RANGE = re.compile(r"([A-Za-z]*)(\d{1,4})[-\u2013]\1(\d{1,4})")
_MARKS = "./-_ "


def code_parts(codes: Sequence[str], names: Sequence[str]) -> Parts:
    """Each code's parent is the longest other code that starts it, or a range that holds one."""
    named = dict.fromkeys(zip(codes, names, strict=True))
    if twice := repeated(code for code, _ in named):
        raise ValueError(f"Each code needs one name, but {quoted(twice)} have several. Keep one.")
    stems = {code.rstrip(_MARKS): code for code in codes}
    covering: dict[str, str] = {}
    for code in codes:
        for member in _range_members(code, stems):
            covering[member] = code
    # "1.10" follows "1.9" and is not below "1.1", but "A00.10" is below "A00.1".
    is_outline = (
        all(re.fullmatch(r"\d+(\.\d+)*", stem) for stem in stems)
        and any(stem.count(".") > 1 or stem.endswith(".9") for stem in stems)
        and not any(re.search(r"(^|\.)0\d", stem) for stem in stems)
    )
    ranges, edges = set(covering.values()), []
    for stem, code in stems.items():
        lengths = range(len(stem), 0, -1) if code not in ranges else ()
        for prefix in (stem[:n] for n in lengths if not is_outline or stem[n : n + 1] == "."):
            if parent := (prefix != stem and stems.get(prefix)) or covering.get(prefix):
                edges.append((parent, code))
                break
    return Parts([code for code, _ in named], edges, [name or code for code, name in named])


def _range_members(code: str, stems: dict[str, str]) -> list[str]:
    match = _RANGE.fullmatch(code)
    if not match or len(match[2]) != len(match[3]) or match[2] >= match[3]:
        return []
    letters, first, last = match.groups()
    if not letters and first in stems:  # "11-12" is then the child of "11".
        return []
    return [f"{letters}{n:0{len(first)}}" for n in range(int(first), int(last) + 1)]

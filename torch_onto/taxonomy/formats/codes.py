"""Codes that spell out their ancestors, as in NAICS, ICD, MeSH, UNSPSC, CPV and outlines."""

import re
from collections.abc import Collection

from ..._messages import option

CODE = re.compile(r"[^\s\d]*\d\S*")
_RANGE = re.compile(r"([A-Z]?\d\w*)\s?[-\u2013]\s?([A-Z]?\d\w*)")
_PADDED = re.compile(r"(\d\d-\d{4}|\d{3,30})(-\d)?(?!\S)")
_OUTLINE = re.compile(r"(0|[1-9]\d*)(\.(0|[1-9]\d*))*")


def are_codes(cells: Collection[str]) -> bool:
    return 2 * sum(map(bool, map(CODE.fullmatch, cells))) > len(cells)


def nested_share(cells: Collection[str]) -> float:
    """The share of cells that are codes below another. Row numbers are not."""
    codes = dict.fromkeys(filter(None, cells))
    numbers = [int(code) for code in codes if re.fullmatch(r"0|[1-9]\d{0,17}", code)]
    is_counter = numbers and max(numbers) - min(numbers) < 2 * len(numbers) == 2 * len(codes)
    if is_counter or not are_codes(codes):
        return 0
    return len(code_edges(codes, strict=False)) / len(cells)


def code_edges(codes: Collection[str], *, strict: bool = True) -> list[tuple[str, str]]:
    """A code's parent is the longest other code that starts it, or else the narrowest range."""
    digits = {code: m[1].replace("-", "") for code in codes if (m := _PADDED.match(code))}
    if len(digits) == len(codes) and any(text.endswith("0000") for text in digits.values()):
        width = max(map(len, digits.values()))  # A spreadsheet may have dropped a leading zero.
        digits = {code: text.zfill(min(width, len(text) + 1)) for code, text in digits.items()}
    if len(digits) == len(codes) and len(set(map(len, digits.values()))) == 1:
        return _padded_edges(digits, strict)
    stems, spans = dict[str, str](), dict[str, tuple[str, str]]()
    for code in codes:
        first, last = match.groups() if (match := _RANGE.fullmatch(code)) else ("", " ")
        # After "11", "11-12" is its child. Before it, it is a range.
        if len(first) == len(last) and first <= last and not (first.isdecimal() and first in stems):
            spans[code] = (first, f"{last}~")
        else:
            stems[code] = code.rstrip("./-_ ")
    # "1.10" follows "1.9" and is not below "1.1", but "A00.10" is below "A00.1".
    dots = max((stem.count(".") for stem in stems.values()), default=0)
    is_numbered = all(map(_OUTLINE.fullmatch, stems.values()))
    if dots > 2 or (is_numbered and (dots > 1 or any(s.endswith(".9") for s in stems.values()))):
        stems = {code: f"{stem}." for code, stem in stems.items()}
    parents, ranges, above = _parents(stems), set(spans), list[str]()
    spans |= {code: (code, code) for code in stems if code not in parents}
    widest_first = sorted(spans, key=lambda code: spans[code][1], reverse=True)
    for code in sorted(widest_first, key=lambda code: spans[code][0]):
        while above and spans[above[-1]][1] < spans[code][1]:
            above.pop()
        parents |= {code: above[-1]} if above else {}
        above += [code] * (code in ranges)
    return [(parents[code], code) for code in codes if code in parents]


def _padded_edges(digits: dict[str, str], strict: bool) -> list[tuple[str, str]]:
    """Codes that are filled with zeros have a digit for each level (CPV, SOC) or two (UNSPSC)."""
    readings = []
    for step in (1, 2):
        ends = {code: max(len(own.rstrip("0")), 1 + (len(own) > 5)) for code, own in digits.items()}
        stems = {code: digits[code][: end + -end % step] for code, end in ends.items()}
        readings.append(edges := [(parent, code) for code, parent in _parents(stems).items()])
        above = {code: len(stems[parent]) for parent, code in edges}
        skips = sum(len(stem) - above.get(code, 1) > step for code, stem in stems.items())
        if "-" in next(iter(digits)) or 10 * skips <= len(edges):
            return edges
    if strict and readings[0] != readings[1]:
        raise ValueError(
            "These codes skip levels, so a level may have one digit or two. Add the missing codes, "
            f"or a column of parents for {option('parent')}."
        )
    return edges


def _parents(stems: dict[str, str]) -> dict[str, str]:
    """For each code, the one whose stem is the longest start of its own, if there is one."""
    parents, above = dict[str, str](), list[str]()
    for code in sorted(stems, key=stems.__getitem__):
        while above and not stems[code][:-1].startswith(stems[above[-1]]):
            above.pop()
        parents |= {code: above[-1]} if above else {}
        above.append(code)
    return {code: parents[code] for code in stems if code in parents}

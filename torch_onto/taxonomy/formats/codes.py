"""Codes that spell out their ancestors, as in NAICS, ICD, MeSH, UNSPSC, CPV and outlines."""

import re
from collections.abc import Collection

from ..._messages import option

CODE = re.compile(r"[^\s\d]*\d\S*")
_RANGE = re.compile(r"([A-Z]?\d\w*)\s?[-\u2013]\s?([A-Z]?\d\w*)")
_PADDED = re.compile(r"(\d{3,})(-\d)?|\d\d-\d{4}")


def are_codes(cells: Collection[str]) -> bool:
    return 2 * sum(map(bool, map(CODE.fullmatch, cells))) > len(cells)


def nested_share(cells: Collection[str]) -> float:
    """The share of cells that are codes below another. Row numbers are not."""
    codes = dict.fromkeys(filter(None, cells))
    numbers = [int(code) for code in codes if re.fullmatch(r"0|[1-9]\d{0,17}", code)]
    if not are_codes(codes) or (
        numbers and max(numbers) - min(numbers) < 2 * len(numbers) == 2 * len(codes)
    ):
        return 0
    return len(code_edges(codes, strict=False)) / len(cells)


def code_edges(codes: Collection[str], *, strict: bool = True) -> list[tuple[str, str]]:
    """A code's parent is the longest other code that starts it, or else the narrowest range."""
    if len(set(map(len, codes))) == 1 and all(map(_PADDED.fullmatch, codes)):
        return _padded_edges(codes, strict)
    stems: dict[str, str] = {}
    ranges: dict[str, tuple[str, ...]] = {}
    for code in codes:
        first, last = match.groups() if (match := _RANGE.fullmatch(code)) else ("", " ")
        # After "11", "11-12" is its child. Before it, it is a range.
        if len(first) == len(last) and first <= last and not (first.isdecimal() and first in stems):
            ranges[code] = (first, last)
        else:
            stems[code.rstrip("./-_ ")] = code
    # "1.10" follows "1.9" and is not below "1.1", but "A00.10" is below "A00.1".
    is_outline = any(stem.count(".") > 2 for stem in stems) or (
        all(re.fullmatch(r"(0|[1-9]\d*)(\.(0|[1-9]\d*))*", stem) for stem in stems)
        and any(stem.count(".") > 1 or stem.endswith(".9") for stem in stems)
    )
    parents = {}
    for stem, code in stems.items():
        ends = (
            n for n in range(min(len(stem) - 1, 200), 0, -1) if not is_outline or stem[n] == "."
        )
        parents[code] = next((stems[stem[:n]] for n in ends if stem[:n] in stems), None)
    narrowest = sorted(
        sorted(ranges, key=ranges.__getitem__), key=lambda r: ranges[r][0], reverse=True
    )
    for code in (code for code in codes if not parents.get(code)):
        low, high = ranges.get(code, (code, code))
        holding = (
            r
            for r in narrowest
            if ranges[r][0] <= low and high[: len(ranges[r][1])] <= ranges[r][1]
        )
        parents[code] = next((r for r in holding if r != code), None)
    return [(parent, code) for code in codes if (parent := parents[code])]


def _padded_edges(codes: Collection[str], strict: bool) -> list[tuple[str, str]]:
    """Codes that are filled with zeros have a digit for each level (CPV, SOC) or two (UNSPSC)."""
    digits = {re.sub(r"-\d$|-", "", code): code for code in codes}
    readings = []
    for step in (1, 2):
        stems = {}
        for text, code in digits.items():
            length = max(len(text.rstrip("0")), 1 + (len(text) > 5))
            stems[text[: length + -length % step]] = code
        above = {
            s: next((s[:n] for n in range(len(s) - 1, 0, -1) if s[:n] in stems), "") for s in stems
        }
        readings.append([(stems[parent], stems[stem]) for stem, parent in above.items() if parent])
        skips = sum(len(stem) - len(parent) > step for stem, parent in above.items() if parent)
        if "-" in next(iter(codes)) or 10 * skips <= len(readings[-1]):
            return readings[-1]
    if strict and readings[0] != readings[1]:
        raise ValueError(
            "These codes skip levels, so a level may have one digit or two. Add the missing codes, "
            f"or a column of parents for {option('parent')}."
        )
    return readings[1]

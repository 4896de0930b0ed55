"""Finding each sample's file, or its row in another table, by its id."""

import re
import warnings
from collections.abc import Iterable

from .._messages import option, quoted, repeated, suggestion

_SUFFIX = re.compile(r"\.[a-z]\w{0,4}$")


def matched(ids: list[str], keys: list[str], what: str) -> list[int]:
    """For each id, the position of the key that it names."""
    exact, loose = {key: [row] for row, key in enumerate(keys)}, dict[str, list[int]]()
    if not exact.keys() >= set(ids):
        for row, key in enumerate(keys):
            for spelling in set(_spellings(key)):
                loose.setdefault(spelling, []).append(row)
    found = {own: exact.get(own) or _first_match(own, loose, keys) for own in ids}
    fix = f"Fix the ids, or name their column with {option('id')}."
    refuse_missing([own for own in found if not found[own]], keys, what, fix)
    for own, rows in found.items():
        if len(rows) > 1:
            raise ValueError(f'"{own}" may be {quoted(keys[r] for r in rows)}. Give it in full.')
    taken = [rows[0] for rows in found.values()]
    if twice := repeated(keys[row] for row in taken):
        raise ValueError(f"Several ids mean {quoted(twice)}. Spell each sample one way.")
    if unused := [keys[row] for row in sorted(set(range(len(keys))) - set(taken))]:
        warnings.warn(
            f"{quoted(unused, most=3)} have no labels, and are left out. If they are samples "
            'without any, give each a row, or in Python call select(ids, missing="absent").',
            stacklevel=3,
        )
    return [found[own][0] for own in ids]


def _spellings(key: str) -> list[str]:
    """A path from each of its folders on, with and without its suffix."""
    parts = key.replace("\\", "/").casefold().split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    return [*tails, *(_SUFFIX.sub("", tail) for tail in tails)]


def _first_match(own: str, loose: dict[str, list[int]], keys: list[str]) -> list[int]:
    """The keys that are the id made longer, or else the one that the id makes longer."""
    full, *shorter = _spellings(own)
    whole = ([row for row in loose.get(s, []) if keys[row].casefold() == s] for s in shorter)
    return loose.get(full) or next(filter(None, whole), [])


def refuse_missing(missing: list[str], available: Iterable[str], what: str, fix: str) -> None:
    if missing:
        hint = suggestion(missing[0], available)
        raise ValueError(f"There is no {what} for {quoted(missing, most=3)}.{hint} {fix}")

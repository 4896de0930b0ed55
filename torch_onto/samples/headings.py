"""What the headings of a label file mean."""

import re
from collections.abc import Sequence

from .._messages import quoted
from ..io.spelling import heading_words
from ..io.table import Table
from .lookup import Lookup

MARKS = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "x"], 1),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n"], 0),
    **dict.fromkeys(["-1", "-1.0", "-1,0", "?", "na", "n/a", "nan", ""], -1),
}
# The first role that a heading's words fit is its role.
ROLES = {
    "annotator": "annotator annotators rater worker labeler labeller coder judge reviewer",
    "start": "start onset begin",
    "end": "end offset stop",
    "label": "label labels class classes tag tags category categories target targets mid mids",
    "value": "confidence present presence",
    "file": "file filename fname filepath path",
    "id": "id ytid key uuid",
    "sample": "sample clip image audio recording item document doc",
    "name": "name index",
    "split": "fold split train test valid validation verified",
}
_AFFIXES = re.compile(r"^(?:label|class|tag|is|has)[_:. ]|_presence$", re.IGNORECASE)


def role_of(heading: str) -> str | None:
    words = heading_words(heading)
    if len(words) > 3 or "date" in words or re.search(r"=|\.\w", heading):
        return None
    return next((role for role, own in ROLES.items() if words.intersection(own.split())), None)


def label_of(heading: str, lookup: Lookup) -> str | None:
    return next(filter(lookup.knows, [heading, _AFFIXES.sub("", heading)]), None)


def by_role(headings: Sequence[str]) -> dict[str, list[str]]:
    roles = {heading: role_of(heading) for heading in headings}
    return {role: [h for h in headings if roles[h] == role] for role in ROLES}


def id_heading(table: Table, free: Sequence[str]) -> str | None:
    """The column of files or of ids, or else the first, if it holds more than numbers."""
    roles, first = by_role(free), table.header[0]
    ids = roles["id"] + roles["sample"]
    named = (
        roles["file"] or [h for h in ids if "sample" in heading_words(h)] or ids or roles["name"]
    )
    if not roles["file"] and len({len(set(table.column(heading))) for heading in named}) > 1:
        raise ValueError(
            f"{table.path}: any of {quoted(named)} may be the sample. Choose with id=."
        )
    if (
        not named
        and first in [*free, ""]
        and not all(map(is_number, filter(None, table.cells[:, 0])))
    ):
        return first
    return next(iter(named), None)


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", cell))

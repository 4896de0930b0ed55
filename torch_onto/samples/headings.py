"""What a heading suggests, and what a cell looks like. A role needs both."""

import re
from functools import lru_cache

from ..io.files import AUDIO_SUFFIXES
from ..io.spelling import heading_phrase

MISSING = frozenset(["", "?", "na", "n/a", "nan", "null", "none"])
GAPS = MISSING | {"-", "#n/a", "nat", "<na>"}
"""What an input's cell may say in place of a value."""
_MARKS = {
    **dict.fromkeys(["true", "yes", "y", "x"], 1),
    **dict.fromkeys(["false", "no", "n"], 0),
    **dict.fromkeys(["?", "na", "n/a", "nan", ""], -1),
}
_EVENT = "((time|segment|seg|event|clip|audio|video|call|label|annotation|rel|t) )?"
_UNIT = "( time)?( in)?( s| secs?| seconds| ms)?"
# The last noun decides, so "file size" is no file. The first pattern that fits gives the role.
_ROLES = {
    "annotator": "(annotator|rater|worker|labell?er|coder|judge|reviewer)( id| name| label| .)?",
    "start": f"{_EVENT}(start|onset|begin){_UNIT}",
    "end": f"{_EVENT}(end|offset|stop){_UNIT}",
    "label": r"(\w+ ){0,2}(label|class|classe|tag|target|mid|category|categorie)s?( \w+){0,2}",
    "presence": "confidence|(is )?present|presence",
    "file": r"(\w+ ){0,2}(file|filename|fname|filepath|path)( name| id)?",
    "sample": "id|ytid|uuid|(sample|clip|image|audio|video|recording|item|doc(ument)?)( id| name)?",
    "id": r"(\w+ )+(id|uuid)",
    "name": r"name|index|(\w+ )?key",
    "split": r"(\w+ )?(fold|split)|(is )?(train|test|valid|validation)|manually verified",
    "text": r"(\w+ )?(text|title|description|sentence|abstract|review|content|token)s?",
}
_OTHER_SUFFIXES = "jpe?g|png|gif|bmp|tiff?|webp|mp4|m4a|avi|mov|mkv|webm|txt|pdf|npy"
FILE_NAME = re.compile(rf".+(\.({_OTHER_SUFFIXES})|\{'|\\'.join(AUDIO_SUFFIXES)})", re.IGNORECASE)


@lru_cache(maxsize=256)
def mark_of(cell: str) -> int | None:
    """1, 0 or -1, if the cell spells one of them."""
    if number := re.fullmatch(r"([-+]?[01])([.,]0*)?(e\+?0+)?", cell.casefold()):
        return int(number[1])
    return _MARKS.get(cell.casefold())


@lru_cache(maxsize=2**16)
def suggested_role(heading: str) -> str | None:
    phrase = heading_phrase(heading) if len(heading) < 80 else ""
    return next((role for role, own in _ROLES.items() if re.fullmatch(own, phrase)), None)

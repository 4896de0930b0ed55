"""What a column's heading suggests that it holds. Its cells must then bear that out."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from ...io.spelling import fold, heading_phrase, heading_words

_PARENT = {"parent", "parents", "broader", "superclass", "superclasses", "hypernym", "hypernyms"}
_PARENT_HEADINGS = {"isa", "subclassof", "subtypeof", "supertype", "pid", "ancestor"}
_CHILD = {"child", "children", "narrower", "subclass", "subclasses", "hyponym", "hyponyms"}
_ID = {"id", "ids", "code", "codes", "mid", "key", "uri", "iri", "identifier", "uuid", "wnid"}
_NAME = ["name", "title", "label", "term", "category", "class", "concept", "topic", "tag", "node"]
_DESCRIPTION = {"description", "desc", "definition", "gloss", "caption", "text", "lbl", "value"}
_SYNONYM = {"synonym", "synonyms", "alias", "aliases", "alt"}
_RELATION = {"relation", "relationship", "predicate", "type"}
_PATH = {"path", "breadcrumb", "breadcrumbs", "hierarchy", "lineage"}
# "Number of children", "has parent" and "concept type" describe a label without naming one.
_ATTRIBUTE = {"count", "num", "number", "n", "has", "is", "type"}
_NUMBERED = re.compile(
    r"(?:level|tier|lvl|lv|l|cat|category|depth|rank|class)(\d{1,9})(name|label|)"
)
_KIND = re.compile(
    r"(?P<stem>.*?)(?:(?P<id>id|code|uri|iri)|(?P<text>description|definition)"
    r"|(?P<name>name|title|(?:preferred)?(?:label|term)))?"
)
# Each runs from coarse to fine. The first of which a header has two columns gives the levels.
_RANKS = [
    "domain superkingdom kingdom phylum subphylum class subclass order suborder superfamily family "
    "subfamily tribe genus species subspecies",
    "supercategory maincategory category subcategory subsubcategory",
    "superclass class subclass",
    "coarse coarselabel coarseclass middle fine finelabel fineclass",
]


class Roles(NamedTuple):
    """The headings of each kind, the likeliest first."""

    ids: list[str]
    names: list[str]
    parents: list[str]
    children: list[str]
    paths: list[str]
    levels: list[str]
    depths: list[str]
    coded_levels: list[tuple[str, str, str]]
    """Each level's columns of ids, of names and, if it has one, of descriptions."""
    descriptions: list[str]
    synonyms: list[str]
    relations: list[str]

    @classmethod
    def of(cls, header: Sequence[str]) -> "Roles":
        return _roles(tuple(header))

    @property
    def headings(self) -> set[str]:
        """Those that say something of the structure."""
        single = self.ids + self.names + self.parents + self.children + self.paths + self.levels
        return set(chain(single, self.depths, *(level[:2] for level in self.coded_levels)))


def is_id_heading(heading: str) -> bool:
    return bool(heading_words(heading) & _ID) or heading == "LabelName"  # As in Open Images.


@lru_cache(maxsize=256)  # Every record of a document asks.
def _roles(header: tuple[str, ...]) -> Roles:
    levels = _levels(header)
    free = {h: heading_words(h) for h in header if h not in levels}

    def take(words: set[str], headings: Sequence[str] | set[str] = ()) -> list[str]:
        found = [h for h, own in free.items() if own & words and not own & _ATTRIBUTE]
        found += [h for h in free if fold(h) in headings and h not in found]
        return sorted((h for h in found if free.pop(h)), key=is_id_heading, reverse=True)

    # A column "child of" holds parents, and one "parent of" children.
    reverse = {fold(h): own for h, own in free.items() if heading_phrase(h).endswith(" of")}
    above, below = ({h for h in reverse if reverse[h] & words} for words in (_CHILD, _PARENT))
    inverted = take(set(), below)
    parents, children = take(_PARENT, _PARENT_HEADINGS | above), take(_CHILD)
    parents.sort(key=lambda heading: not _is_plain_link(heading))
    children = inverted + [heading for heading in children if parents or _is_plain_link(heading)]
    aliases = take(_SYNONYM)
    ids, paths = take(_ID, ["labelname"] * ("LabelName" in free)), take(_PATH)
    names = [heading for word in _NAME for heading in take({word})]
    texts = take(_DESCRIPTION) or [h for h in names[1:] if heading_words(h) & _DESCRIPTION]
    depths = take(set(), ("level", "depth", "tier"))
    coded = _coded_levels([h for h in header if h not in parents + children + aliases])
    kinds = [heading for heading, own in free.items() if own & _RELATION]
    return Roles(ids, names, parents, children, paths, levels, depths, coded, texts, aliases, kinds)


def _is_plain_link(heading: str) -> bool:
    """True of "parent id" and "child names", but not of "parent path" or "child safe"."""
    words = heading_words(heading) - _PARENT - _CHILD - {*_NAME, "list"}
    return is_id_heading(heading) or all(word.endswith("s") for word in words)


def _levels(header: Sequence[str]) -> list[str]:
    folded = {fold(heading): heading for heading in header}
    numbered = {int(m[1]): folded[m[0]] for m in map(_NUMBERED.fullmatch, folded) if m}
    if len(numbered) > 1:
        return [numbered[number] for number in sorted(numbered)]
    for ranks in _RANKS:
        if len(found := [folded[rank] for rank in ranks.split() if rank in folded]) > 1:
            return found
    return [folded["supercategory"]] if "supercategory" in folded else []


def _coded_levels(header: Sequence[str]) -> list[tuple[str, str, str]]:
    """From headings such as "Family, Family Name, Class, Class Name", by number or order."""
    groups: dict[str, dict[str | None, str]] = {}
    for match, heading in zip(map(_KIND.fullmatch, map(fold, header)), header, strict=True):
        if match and match["stem"]:
            groups.setdefault(match["stem"], {}).setdefault(match.lastgroup, heading)
    levels = []
    for stem in sorted(groups, key=lambda stem: re.sub(r"\D", "", stem).zfill(3)):
        own = groups[stem]
        code, name = own.get("id") or own.get("stem"), own.get("name") or own.get("stem")
        if code and (name := name or own.get("text")) and code != name:
            levels.append((code, name, "" if own.get("text") == name else own.get("text", "")))
    return levels if len(levels) > 1 else []

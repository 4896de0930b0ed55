"""What a column's heading says that it holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from ...io.spelling import fold, heading_words

_PARENT = {"parent", "parents", "broader", "superclass", "superclasses", "hypernym", "hypernyms"}
_PARENT_HEADINGS = {"isa", "subclassof", "subtypeof", "supertype", "pid", "ancestor"}
_CHILD = {"child", "children", "narrower", "subclass", "subclasses", "hyponym", "hyponyms"}
_ID = {"id", "ids", "code", "codes", "mid", "key", "uri", "iri", "identifier", "uuid", "wnid"}
_NAME = ["name", "title", "label", "term", "category", "class", "concept", "topic", "tag", "node"]
_DESCRIPTION = {"text", "lbl", "description", "desc", "caption", "value"}
_PATH = {"path", "breadcrumb", "breadcrumbs", "hierarchy", "lineage"}
_NUMBERED = re.compile(r"(?:level|tier|lvl|lv|l|cat|category|depth|rank|class)(\d+)(name|label|)")
_KIND = re.compile(r"(.*?)(id|code|name|title|label)?")
# Each runs from coarse to fine. The first of which a header has two columns gives the levels.
_RANKS = [
    "domain superkingdom kingdom phylum subphylum class subclass order suborder superfamily family "
    "subfamily tribe genus species subspecies",
    "supercategory maincategory category subcategory subsubcategory",
    "superclass class subclass",
    "coarse coarselabel coarseclass middle fine finelabel fineclass",
]


@dataclass(frozen=True)
class Roles:
    """The headings of each kind, the likeliest first."""

    ids: list[str]
    names: list[str]
    parents: list[str]
    children: list[str]
    paths: list[str]
    levels: list[str]
    coded_levels: list[tuple[str, str]]
    """Levels that each have a column of ids and one of names."""
    depth: str | None
    descriptions: list[str]

    @classmethod
    def of(cls, header: Sequence[str]) -> "Roles":
        return cls._of(tuple(header))

    @classmethod
    @lru_cache(maxsize=256)  # Every record of a document asks.
    def _of(cls, header: tuple[str, ...]) -> "Roles":
        levels = _levels(header)
        words = {heading: heading_words(heading) for heading in header if heading not in levels}
        # "Number of children" and "has parent" describe a label without linking it.
        words = {
            h: own for h, own in words.items() if not own & {"count", "num", "number", "n", "has"}
        }
        parents = [h for h in words if words[h] & _PARENT or fold(h) in _PARENT_HEADINGS]
        children = [h for h in words if words[h] & _CHILD and h not in parents]
        own = [h for h in words if h not in parents + children]
        ids = [h for h in own if is_id_heading(h)]
        paths = [h for h in own if words[h] & _PATH and h not in ids]
        names = [h for word in _NAME for h in own if word in words[h] and h not in ids + paths]
        parents, children = (
            sorted(hs, key=is_id_heading, reverse=True) for hs in (parents, children)
        )
        names = list(dict.fromkeys(names))
        depth = next((h for h in header if fold(h) in ("level", "depth", "tier")), None)
        descriptions = [h for h in own if words[h] & _DESCRIPTION]
        coded = _coded_levels([h for h in header if h not in parents + children])
        return cls(ids, names, parents, children, paths, levels, coded, depth, descriptions)

    @property
    def headings(self) -> set[str]:
        single = [self.ids, self.names, self.parents, self.children, self.paths, self.levels]
        return set(chain(*single, *self.coded_levels, filter(None, [self.depth])))


def is_id_heading(heading: str) -> bool:
    # Open Images calls its ids LabelName.
    return bool(heading_words(heading) & _ID) or heading == "LabelName"


def _levels(header: Sequence[str]) -> list[str]:
    folded = {fold(heading): heading for heading in header}
    numbered = {int(m[1]): folded[m[0]] for m in map(_NUMBERED.fullmatch, folded) if m}
    if len(numbered) > 1:
        return [numbered[number] for number in sorted(numbered)]
    for ranks in _RANKS:
        if len(found := [folded[rank] for rank in ranks.split() if rank in folded]) > 1:
            return found
    return [folded["supercategory"]] if "supercategory" in folded else []


def _coded_levels(header: Sequence[str]) -> list[tuple[str, str]]:
    """From headings such as "Family, Family Name, Class, Class Name", in their order."""
    groups: dict[str, dict[str, str]] = {}
    for heading in header:
        stem, kind = _KIND.fullmatch(fold(heading)).groups("")  # type: ignore[union-attr]
        groups.setdefault(stem, {})["id" if kind in ("id", "code") else kind and "name"] = heading
    pairs = [
        (own.get("id") or own[""], own.get("name") or own[""])
        for stem, own in groups.items()
        if stem and len(own) > 1
    ]
    return pairs if len(pairs) > 1 else []

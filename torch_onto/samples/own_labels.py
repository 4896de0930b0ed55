"""Which columns hold the labels, when there is no taxonomy to recognize them by."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from .._messages import option, quoted
from ..io.spelling import heading_phrase, heading_stem
from ..taxonomy.formats.columns import Roles
from .columns import GIVES_LABELS_AWAY, Columns, is_fraction
from .form import LabelForm
from .headings import FILE_NAME, MISSING, suggested_role
from .paths import form_of, with_headings

# "Category text" and "class size" say something about a label, but are none.
_LABEL = re.compile(
    r"(\w+ ){0,2}(labels?|class(es)?|tags?|targets?|categor(y|ies)|taxonomy)"
    r"( (names?|paths?|tree|ids?|index|codes?|number))?"
)
_RANK = re.compile(
    r"\b(sub|super)\w*|\b(domain|area|field|department|aisle|division|section|segment|sector|"
    r"industry|family|group|brick|type|topic|genre|categor(y|ies)|class|label|level|tier|coarse|"
    r"fine)\b"
)
_MOST_STRAYS = 0.2
"""The share of rows that may have a name's second parent, as "accessories" has many."""


def own_form(columns: Columns, known: LabelForm | None, *, may_be_paths: bool) -> LabelForm:
    """The columns of labels and their form: as they were named or ``known``, or by evidence."""
    table, headings = columns.table, columns.having("label")
    if known and known.headings and all(heading in table for heading in known.headings):
        usual = list(map(table.heading, known.headings))
        if not headings or set(headings) == set(usual):
            return with_headings(known, usual)
    headings = headings or _found(columns)
    levels = Roles.of(table.header).levels
    if set(headings) <= set(levels):
        others = [heading for heading in columns.free() if heading in levels]
        columns.left_out |= {h: GIVES_LABELS_AWAY for h in others if h not in headings}
        if len(headings) > 1:
            return with_headings(LabelForm("levels"), [h for h in levels if h in headings])
    for order in (headings, _coarse_first(columns, headings)) if len(headings) > 1 else ():
        if all(_nests(columns, *pair) for pair in pairwise(order)):
            return with_headings(LabelForm("levels"), order)
    cells = table.columns(headings).ravel().tolist()
    return with_headings(form_of(cells, may_be_paths=may_be_paths), headings)


def _found(columns: Columns) -> list[str]:
    """Headings that say so come first, then a column of paths, then the table's only levels."""
    free = [heading for heading in columns.free() if _may_be_classes(columns, heading)]
    headed = [heading for heading in free if _LABEL.fullmatch(heading_phrase(heading))]
    levels = Roles.of(columns.free()).levels
    levels = [heading for heading in levels if not columns.share(heading, is_fraction)]
    if not (len(levels) > 1 and {*levels} & {*free} and _are_levels(columns, levels, headed)):
        levels = _ranks(columns, free)
    rest = [heading for heading in headed if heading not in levels]
    if not levels and len(rest) > 1 and len(set(map(heading_stem, rest))) == 1:
        return rest  # As "tag 1" and "tag 2".
    choices = [*filter(None, [levels]), *([heading] for heading in rest)]
    choices = choices or [[heading] for heading in free if _holds_paths(columns, heading)]
    names = [h for h in free if columns.kind(h) != "feature" and columns.distinct([h]) > 1]
    for heading in (h for h in names if suggested_role(h) == "label" and h not in headed + levels):
        # As "label text" beside a "label" of numbers.
        counts = {columns.distinct(own) for own in (headed or free, [heading], [*headed, heading])}
        choices += [[heading]] * (bool(headed) and len(counts) == 1)
    if not choices and names and _chain(columns, names) == _coarse_first(columns, names):
        choices = [_coarse_first(columns, names)]
    if not choices:
        hint = f" It may be {quoted(names)}." if names else ""
        raise ValueError(
            f"{columns.table.path}: none of the columns {quoted(columns.table.header)} clearly "
            f"holds labels.{hint} Name it with {option('label')}, once for each level, or give "
            f"the labels with {option('taxonomy')}."
        )
    return _fullest(columns, choices)


def _ranks(columns: Columns, free: list[str]) -> list[str]:
    """Levels among headings such as "domain", "Y1" beside "Y2", or "X" beside "Sub-X"."""
    stems = {heading: heading_stem(heading).removeprefix("sub") for heading in free}
    counts = Counter(stems.values())
    ranked = [h for h in free if _RANK.search(heading_phrase(h)) or counts[stems[h]] > 1]
    ranked = [h for h in ranked if columns.distinct([h]) > 1 and not _holds_paths(columns, h)]
    names = [heading for heading in ranked if columns.kind(heading) != "feature"]
    return _chain(columns, names) or _chain(columns, ranked)


def _are_levels(columns: Columns, levels: list[str], headed: list[str]) -> bool:
    """Beside another column of labels, "cat1" and "cat2" may just be categorical features."""
    is_nested = all(_nests(columns, *pair) for pair in pairwise(levels))
    others = [heading for heading in headed if heading not in levels]
    counts = {columns.distinct(own) for own in (levels, levels + others, others or levels)}
    return is_nested or len(counts) == 1


def _fullest(columns: Columns, choices: list[list[str]]) -> list[str]:
    """The one that says all that the others do. Names come before numbers for the same classes."""
    everything = [heading for own in choices for heading in own]
    whole = [own for own in choices if columns.distinct(own) == columns.distinct(everything)]
    if not whole:
        raise ValueError(
            f"{columns.table.path}: the columns {quoted(everything)} may hold different labels. "
            f"Choose with {option('label')}, once for each level."
        )
    best = max(whole, key=lambda own: (columns.kind(own[-1]) != "feature", len(own)))
    columns.left_out |= {h: GIVES_LABELS_AWAY for h in everything if h not in best}
    return best


def _may_be_classes(columns: Columns, heading: str) -> bool:
    """Whether its values repeat, and are no measurements. Lists repeat in their items alone."""
    cells = _filled(columns, heading)
    if columns.share(heading, is_fraction) > 0.5 and len(set(cells)) > 20:
        return False
    if columns.share(heading, FILE_NAME.fullmatch) > 0.5 or columns.kind(heading) == "date":
        return False
    if _LABEL.fullmatch(heading_phrase(heading)) and columns.kind(heading) != "feature":
        return bool(cells)
    return len(cells) >= 1.5 * len(set(cells)) > 0


def _holds_paths(columns: Columns, heading: str) -> bool:
    return form_of(_filled(columns, heading)).layout != "labels"


def _chain(columns: Columns, headings: Sequence[str]) -> list[str]:
    """The most columns of which each divides the one before it, or none if no two do."""
    chains: list[list[str]] = []
    for heading in _coarse_first(columns, headings):
        above = (own for own in chains if _nests(columns, own[-1], heading))
        chains.append([*max(above, key=len, default=[]), heading])
    longest = max(chains, key=len, default=[])
    return longest if len(longest) > 1 else []


def _coarse_first(columns: Columns, headings: Sequence[str]) -> list[str]:
    """A deep level may have few names, since few rows reach it."""
    cells = {heading: _filled(columns, heading) for heading in headings}
    return sorted(headings, key=lambda h: len(set(cells[h])) / max(len(cells[h]), 1))


def _nests(columns: Columns, coarse: str, fine: str) -> bool:
    """Whether a fine name nearly always has one coarse name, which it shares with others."""
    rows = columns.table.columns([coarse, fine]).tolist()
    pairs = Counter((above, own) for above, own in rows if own.casefold() not in MISSING)
    usual, parents = Counter[str](), Counter[str]()
    for (above, own), count in pairs.items():
        usual[own] = max(usual[own], count)
        parents[above] += count
    strays, by_chance = (pairs.total() - n for n in (usual.total(), max([0, *parents.values()])))
    swapped = any((own, above) in pairs for above, own in pairs if above != own)
    is_finer = len(usual) > len(parents) and "" not in parents and not swapped
    return is_finer and strays <= min(_MOST_STRAYS * pairs.total(), by_chance / 3)


def _filled(columns: Columns, heading: str) -> list[str]:
    return [c for c in columns.table.column(heading).tolist() if c.casefold() not in MISSING]

"""Each column's role. A heading suggests one, and the column's cells must bear it out."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from .._messages import option, quoted, suggestion
from ..io import Table
from ..io.numbers import is_number
from ..io.spelling import fold
from ..taxonomy.formats.columns import Roles
from .headings import FILE_NAME, MISSING, mark_of, suggested_role
from .lookup import Lookup
from .parsed import Parsed

CLOCK = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):(\d\d(?:\.\d*)?)")
GIVES_LABELS_AWAY = "they give the labels away"
_SAMPLED_CELLS = 64
_MOST_FOLDS = 20
# Words with a space between them, a long string, or a script that is written without spaces.
_PROSE = re.compile(r"[^\W\d]{2}\W* |\w.{30}|[^\0-\u07ff]{5}")
_SUMS = ("total", "totals", "grandtotal", "sum")
_ID_ROLES = ("file", "sample", "id")


class Columns:
    """The roles of a table's columns, as the user named them or as they are found."""

    def __init__(self, parsed: Parsed, lookup: Lookup, named: Mapping[str, Sequence[str]]) -> None:
        self.table, self.lookup = parsed.table, lookup
        self._sample, self.kind = cache(self._sampled_cells), cache(self._kind)
        given = {
            self.table.heading(heading): role
            for role, own in named.items()
            for heading in own
            if heading in self.table or heading not in parsed.roles
        }
        # What the user names replaces what the format says.
        roles = {h: role for h, role in parsed.roles.items() if role not in given.values()} | given
        self.roles = {h: role for h, role in roles.items() if role != "ignore"}
        self.left_out = {h: why for h, why in parsed.left_out.items() if h not in roles}
        self.left_out |= {h: "ignored" for h, role in roles.items() if role == "ignore"}
        for heading in self.free():
            if not any(self.table.column(heading)) and not self._may_be_labels(heading):
                self.left_out[heading] = "empty"
            elif re.fullmatch(r"column 1|Unnamed: \d+", heading) and self._counts_rows(heading):
                self.left_out[heading] = "row numbers"

    def free(self, *suggested: str | None) -> list[str]:
        """The columns that have no role yet: all, or those whose heading suggests one of these."""
        free = (h for h in self.table.header if h not in self.roles and h not in self.left_out)
        return [h for h in free if not suggested or suggested_role(h) in suggested]

    def having(self, role: str) -> list[str]:
        return [heading for heading, own in self.roles.items() if own == role]

    def share(self, heading: str, test: Callable[[str], object]) -> float:
        """The share of a column's filled cells that pass, in a sample from top to bottom."""
        cells = self._sample(heading)
        return sum(count for cell, count in cells.items() if test(cell)) / max(cells.total(), 1)

    def holds_marks(self, heading: str) -> bool:
        return None not in map(mark_of, set(self.table.column(heading)))

    def refuse_row_of_sums(self) -> None:
        last = list(filter(None, self.table.cells[-1]))
        is_sum = last and fold(last[0]) in _SUMS and len(self.table.header) > 1
        if is_sum and not any(self.lookup.knows_all(c) for c in last if not is_number(c)):
            raise ValueError(
                f'{self.table.place(len(self.table) - 1)}: "{last[0]}" has no label, and looks '
                "like a row of sums. Delete the row, or give the sample another id."
            )

    def find_labels(self) -> None:
        """Take the columns that list labels, or else those of 0s and 1s that labels head."""
        if self.having("label"):
            return
        marks = dict.fromkeys(filter(self.lookup.named_by, self.free()))
        marks = marks if any(map(self.holds_marks, marks)) else {}
        levels = Roles.of([heading for heading in self.free() if heading not in marks]).levels
        named = [heading for heading in self.free("label") if heading not in marks]
        held = list(filter(self._holds_labels, named))
        # Numbers may pass for numbered labels by chance, so any other evidence comes first.
        others = [h for h in self.free(None, "name", "file") if h not in marks]
        others = [h for h in others if not ((marks or named) and self.kind(h) == "feature")]
        others = list(filter(self._holds_labels, others))
        stems = {re.sub(r"\d", "", fold(heading)) for heading in named}  # As in "tag 1, tag 2".
        is_weak = {*held} - {*levels} and all(self.kind(h) == "feature" for h in levels)
        has_levels = any(map(self._holds_labels, levels)) and not is_weak
        if len(levels) > 1 and (has_levels or not (named or marks or others)):
            found = levels
        elif held and len(named) > 1 and len(stems) == 1:
            found = named
        elif held:  # An annotation tool's export may have older labels beside the annotators'.
            found = self._agreeing(held + others if self.having("annotator") else held)
        elif others and marks:
            self._refuse_choice([*others, *marks])
        else:
            mistyped = [heading for heading in named if self.share(heading, self.lookup.knows_all)]
            found = self._agreeing(others) or mistyped[:1] or list(marks) or named[:1]
        self.roles |= dict.fromkeys(found, "label")
        if marks and found == list(marks):
            self._refuse_other_marks()

    def find_parts(self) -> None:
        """Take the columns that tell rows of one sample apart: times, annotator and presence."""
        times = [[h for h in self.free(role) if self._holds_times(h)] for role in ("start", "end")]
        if all(times) and not self.having("start"):
            self.roles |= {times[0][0]: "start", times[1][0]: "end"}
        for heading in filter(self.holds_marks, self.free("presence")[:1]):
            self.roles[heading] = "presence"
        if self.free(*_ID_ROLES, "name") + self.having("id") and not self.having("annotator"):
            voters = [h for h in self.free("annotator") if not self.share(h, _is_fraction)]
            self.roles |= dict.fromkeys(voters[:1], "annotator")

    def find_id(self, *, merging: bool) -> str | None:
        """The column that names the samples. Rows that repeat its value must be one sample."""
        if self.having("id"):
            return self.having("id")[0]
        questions = []
        for heading in self._id_candidates():
            key = [heading, *self.having("start"), *self.having("end")]
            is_file = self.share(heading, FILE_NAME.fullmatch) > 0.5
            if self._distinct(key) < len(self.table):
                if not (merging and (is_file or suggested_role(heading) in _ID_ROLES)):
                    continue
                differ, is_open = self._differences(key, is_file)
                if differ:
                    questions += [(heading, differ)] * (is_open and heading not in self.roles)
                    continue
            is_text = self.kind(heading) == "text" and suggested_role(heading) == "name"
            self.roles[heading] = "text" if is_text else "id"
            return heading
        for heading, differ in questions:
            raise ValueError(
                f'{self.table.path}: rows with the same "{heading}" differ in {quoted(differ)}. '
                f"Make them one sample with {option('id', heading)}, or keep them apart with "
                f"{option('group', heading)} or {option('ignore', heading)}."
            )
        return None

    def _differences(self, key: list[str], is_file: bool) -> tuple[list[str], bool]:
        """The inputs that tell rows with one key apart, and whether they may yet be one sample."""
        distinct = self._distinct(key)
        others = [h for h in self.free() if suggested_role(h) not in _ID_ROLES]
        differ = [heading for heading in others if self._distinct([*key, heading]) > distinct]
        texts = [heading for heading in differ if self.kind(heading) == "text"]
        adds_labels = self._distinct([*key, *self.having("label")]) > distinct
        if self.having("annotator") or self.having("presence") or (is_file and adds_labels):
            return texts, True  # The other columns describe an annotation, such as its box.
        is_sample = suggested_role(key[0]) == "sample" and adds_labels and not texts
        return differ, is_file or fold(key[0]) == "id" or (is_sample and fold(key[0]) != "item")

    def find_inputs(self, targets: np.ndarray | None) -> None:
        """Settle the other columns. ``targets`` has one number for each distinct set of labels."""
        for heading in self.free():
            if reason := self._reason_to_leave_out(heading, targets):
                self.left_out[heading] = reason
            else:
                is_code = suggested_role(heading) == "id"
                self.roles[heading] = "category" if is_code else self.kind(heading)

    def _reason_to_leave_out(self, heading: str, targets: np.ndarray | None) -> str | None:
        role, cells = suggested_role(heading), self.table.column(heading)
        is_code = role and self.kind(heading) != "text" and not self.share(heading, _is_fraction)
        if is_code and role in _ID_ROLES and len({*cells}) == len(cells):
            return "further ids"
        if is_code and role == "split" and len({*cells}) <= _MOST_FOLDS:
            return "a split"
        if self.share(heading, re.compile(r'\[["\[{\]]|\{"').match) > 0.5:
            return "lists or records"
        if (
            (targets is not None and is_class_number(heading, cells, targets))
            or (self.lookup.knows(heading) and not is_number(heading) and self.holds_marks(heading))
            or (self.kind(heading) != "feature" and self._holds_labels(heading))
        ):
            return GIVES_LABELS_AWAY
        return None

    def _id_candidates(self) -> list[str]:
        """From the surest heading to none at all."""
        files = [h for h in self.free("file") if self.kind(h) != "feature" or "name" in fold(h)]
        samples = self.free("sample")
        samples = [heading for heading in samples if "sample" in fold(heading)] or samples
        ids = [heading for heading in samples if fold(heading).endswith("id")]
        if not files and len({self._distinct([heading]) for heading in ids}) > 1:
            raise ValueError(
                f"{self.table.path}: any of {quoted(ids)} may be the sample. Choose with "
                f"{option('id')}."
            )
        others = sorted(self.free("id"), key=lambda heading: -self._distinct([heading]))
        media = self.free(None) + self.having("group")
        media = [heading for heading in media if self.share(heading, FILE_NAME.fullmatch) > 0.5]
        first = [h for h in self.free(None)[:1] if h == self.table.header[0]]
        first = [heading for heading in first if self.kind(heading) == "category"]
        found = [*files, *ids, *samples, *others, *media, *self.free("name"), *first]
        # Only a sure heading makes an empty cell a fault in the file.
        found = [h for h in found if h in files + ids or all(self.table.column(h))]
        return [h for h in found if h in ids or not self.share(h, _is_fraction)]

    def _agreeing(self, headings: list[str]) -> list[str]:
        """Several columns may hold one label as an id and a name, or at several levels."""
        for pair in pairwise(headings):
            cells = set(map(tuple, self.table.columns(pair).tolist()))
            orders = cells, {(b, a) for a, b in cells}
            if not any(all(self.lookup.implies(*own) for own in order) for order in orders):
                self._refuse_choice(headings)
        return headings

    def _refuse_choice(self, headings: list[str]) -> NoReturn:
        raise ValueError(
            f"{self.table.path}: the columns {quoted(headings)} hold different labels. Choose one "
            f"with {option('label')}, or list several to join them."
        )

    def _refuse_other_marks(self) -> None:
        for heading in filter(self.holds_marks, self.free(None, "label")):
            if any(self.table.column(heading)):
                hint = suggestion(heading, self.lookup.labels + self.lookup.taxonomy.names)
                raise ValueError(
                    f'{self.table.path}, line {self.table.header_line}: "{heading}" is not in the '
                    f"taxonomy.{hint} If it is no label, list the columns that are with "
                    f"{option('label')}."
                )

    def _kind(self, heading: str) -> str:
        cells = self._sample(heading)
        if not cells or self.share(heading, is_number) >= 0.5:
            return "feature"
        is_prose = 2 * sum(map(bool, map(_PROSE.search, cells))) > cells.total()
        return "text" if is_prose or suggested_role(heading) == "text" else "category"

    def _may_be_labels(self, heading: str) -> bool:
        return suggested_role(heading) == "label" or bool(self.lookup.named_by(heading))

    def _holds_labels(self, heading: str) -> bool:
        share = self.share(heading, self.lookup.knows_all)
        return share > 0 and share > self.share(heading, self._is_other)

    def _is_other(self, cell: str) -> bool:
        return not all(map(self.lookup.knows, self.lookup.items(cell)))

    def _holds_times(self, heading: str) -> bool:
        return self.share(heading, lambda cell: is_number(cell) or CLOCK.fullmatch(cell)) > 0.5

    def _counts_rows(self, heading: str) -> bool:
        is_unique = self._distinct([heading]) == len(self.table)
        return is_unique and self.share(heading, str.isdecimal) == 1

    def _distinct(self, headings: list[str]) -> int:
        columns = [self.table.column(heading).tolist() for heading in headings]
        return len(set(zip(*columns, strict=True) if columns[1:] else columns[0]))

    def _sampled_cells(self, heading: str) -> Counter[str]:
        cells = list(filter(None, self.table.column(heading).tolist()))
        cells = cells[:: len(cells) // _SAMPLED_CELLS + 1]
        return Counter(cell for cell in cells if cell.casefold() not in MISSING)


def is_class_number(heading: str, cells: Any, targets: np.ndarray) -> bool:
    """Whether a column such as "class id" has one value for each set of labels."""
    is_named = suggested_role(heading) == "label"
    return is_named and len(set(zip(targets, cells, strict=True))) == len(set(targets))


def _is_fraction(cell: str) -> bool:
    return is_number(cell) and bool(re.search(r"[.,]\d*[1-9]", cell))


def by_annotator(table: Table, lookup: Lookup) -> Table:
    """Columns such as "annotator 1" that hold labels become rows. A blank there is no vote."""
    own = [h for h in table.header if suggested_role(h) == "annotator"]
    own = [heading for heading in own if any(map(lookup.knows_all, set(table.column(heading))))]
    if len(own) < 2:
        return table
    votes = table.columns(own)
    rows, columns = np.nonzero((votes != "") | (votes == "").all(1, keepdims=True))
    kept = [heading for heading in table.header if heading not in own]
    parts = [table.columns(kept)[rows], np.array(own, object)[columns], votes[rows, columns]]
    header = [*kept, "annotator", "label"]
    return replace(table.take(rows), header=header, cells=np.column_stack(parts))

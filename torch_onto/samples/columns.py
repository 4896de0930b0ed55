"""Each column's role. A heading suggests one, and the column's cells must bear it out."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..io.dates import is_date
from ..io.numbers import is_number
from ..io.spelling import fold, heading_phrase
from .headings import GAPS, mark_of, suggested_role
from .lookup import Lookup
from .parsed import Parsed

CLOCK = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):(\d\d(?:\.\d*)?)")
GIVES_LABELS_AWAY = "they give the labels away"
_SAMPLED_CELLS = 64
_MOST_FOLDS = 20
# Words with a space between them, a long string, or a script that is written without spaces.
_PROSE = re.compile(r"[^\W\d]{2}\W* |\w.{30}|[^\0-\u07ff]{5}")
_CODE_HEADING = re.compile(r"(\w+ )*(zip|(zip|post|bar)?code|sku|ean|upc|gtin|isbn|mcc)")
_SUMS = ("total", "totals", "grandtotal", "sum")
ID_ROLES = ("file", "sample", "id")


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

    def find_parts(self) -> None:
        """Take the columns that tell rows of one sample apart: times, annotator and presence."""
        times = [[h for h in self.free(role) if self._holds_times(h)] for role in ("start", "end")]
        if all(times) and not self.having("start"):
            self.roles |= {times[0][0]: "start", times[1][0]: "end"}
        for heading in filter(self.holds_marks, self.free("presence")[:1]):
            self.roles[heading] = "presence"
        if self.free(*ID_ROLES, "name") + self.having("id") and not self.having("annotator"):
            voters = [h for h in self.free("annotator") if not self.share(h, is_fraction)]
            self.roles |= dict.fromkeys(voters[:1], "annotator")

    def find_inputs(self, targets: np.ndarray | None) -> None:
        """Settle the other columns. ``targets`` has one number for each distinct set of labels."""
        for heading in self.free():
            if reason := self._reason_to_leave_out(heading, targets):
                self.left_out[heading] = reason
            else:
                self.roles[heading] = "category" if self._is_code(heading) else self.kind(heading)

    def _is_code(self, heading: str) -> bool:
        """Whole numbers are codes if their heading says so, or if they are padded with zeros."""
        if suggested_role(heading) == "id":
            return True
        if self.kind(heading) != "feature" or self.share(heading, is_fraction):
            return False
        is_padded = self.share(heading, re.compile(r"0\d{2,}").fullmatch) > 0
        return is_padded or bool(_CODE_HEADING.fullmatch(heading_phrase(heading)))

    def _reason_to_leave_out(self, heading: str, targets: np.ndarray | None) -> str | None:
        role, cells = suggested_role(heading), self.table.column(heading)
        is_code = role and self.kind(heading) != "text" and not self.share(heading, is_fraction)
        if is_code and self.is_headed_as_id(heading) and len({*cells}) == len(cells):
            return "further ids"
        if is_code and role == "split" and len({*cells}) <= _MOST_FOLDS:
            return "a split"
        if self.share(heading, re.compile(r'\[["\[{\]]|\{"').match) > 0.5:
            return "lists or records"
        if (
            (targets is not None and is_class_number(heading, cells, targets))
            or (self.lookup.knows(heading) and not is_number(heading) and self.holds_marks(heading))
            or (self.kind(heading) != "feature" and self.holds_labels(heading))
        ):
            return GIVES_LABELS_AWAY
        return None

    def is_headed_as_id(self, heading: str) -> bool:
        """Over numbers, a noun such as "video" or "path" may as well head a feature."""
        is_plain = self.kind(heading) != "feature" or fold(heading).endswith(("id", "name"))
        return is_plain and suggested_role(heading) in ID_ROLES

    def _kind(self, heading: str) -> str:
        cells = self._sample(heading)
        if not cells or self.share(heading, is_number) >= 0.5:
            return "feature"
        if self.share(heading, is_date) >= 0.5:
            return "date"
        is_prose = 2 * sum(map(bool, map(_PROSE.search, cells))) > cells.total()
        is_prose = is_prose or self.share(heading, lambda cell: cell.count(" ") > 2) > 0.5
        return "text" if is_prose or suggested_role(heading) == "text" else "category"

    def _may_be_labels(self, heading: str) -> bool:
        return suggested_role(heading) == "label" or bool(self.lookup.named_by(heading))

    def holds_labels(self, heading: str) -> bool:
        share = self.share(heading, self.lookup.knows_all)
        return share > 0 and share > self.share(heading, self._is_other)

    def _is_other(self, cell: str) -> bool:
        return not all(map(self.lookup.knows, self.lookup.items(cell)))

    def _holds_times(self, heading: str) -> bool:
        return self.share(heading, lambda cell: is_number(cell) or CLOCK.fullmatch(cell)) > 0.5

    def _counts_rows(self, heading: str) -> bool:
        is_unique = self.distinct([heading]) == len(self.table)
        return is_unique and self.share(heading, str.isdecimal) == 1

    def distinct(self, headings: list[str]) -> int:
        columns = [self.table.column(heading).tolist() for heading in headings]
        return len(set(zip(*columns, strict=True) if columns[1:] else columns[0]))

    def _sampled_cells(self, heading: str) -> Counter[str]:
        cells = [cell for cell in self.table.column(heading).tolist() if cell and cell != "?"]
        cells = cells[:: len(cells) // _SAMPLED_CELLS + 1]
        return Counter(cell for cell in cells if cell.casefold() not in GAPS)


def is_class_number(heading: str, cells: Any, targets: np.ndarray) -> bool:
    """Whether a column such as "class id" has one value for each set of labels."""
    is_named = suggested_role(heading) == "label"
    return is_named and len(set(zip(targets, cells, strict=True))) == len(set(targets))


def is_fraction(cell: str) -> bool:
    return is_number(cell) and bool(re.search(r"[.,]\d*[1-9]", cell))

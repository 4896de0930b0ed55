"""The form in which labels were written, and in which answers are written in turn."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal

from ..taxonomy import Taxonomy
from .lookup import Lookup


@dataclass(frozen=True)
class LabelForm:
    """How the training data wrote its labels.

    Args:
        layout: ``"labels"`` is the taxonomy's own labels, ``"paths"`` is ``a > b`` or nested
            folders, ``"levels"`` is a column for each level, and ``"lists"`` is ``["a", "b"]``.
        mark: What stands between the names of a path.
        separator: What stands between several labels in one cell, if any cell had several.
        headings: The columns that held the labels.
        gave_taxonomy: Whether the taxonomy came from the labels, so that other data may have more.

    Example:
        >>> tax = Taxonomy.from_dict({"animal": ["dog", "cat"]})
        >>> LabelForm("paths", "/").items(tax, ["dog"])
        ['animal/dog']
    """

    layout: Literal["labels", "paths", "levels", "lists"] = "labels"
    mark: str = " > "
    separator: str = ""
    headings: tuple[str, ...] = ()
    gave_taxonomy: bool = False

    def items(self, taxonomy: Taxonomy, labels: Sequence[str]) -> list[Any]:
        """Write one answer as a list.

        Args:
            taxonomy: The model's.
            labels: The answer's most specific labels.

        Returns:
            A label or a path for each. Under ``"lists"``, a lone path is the list itself.
        """
        if self.layout == "labels":
            return list(labels)
        paths = [_path(taxonomy, label) for label in labels]
        if self.layout == "lists":
            return paths[0] if len(paths) == 1 and not self.separator else paths
        return list(map(self.mark.join, paths))

    def cell(self, lookup: Lookup, labels: Sequence[str]) -> str:
        """Write one answer as a table's cell.

        Args:
            lookup: That of the model's taxonomy.
            labels: The answer's most specific labels.

        Returns:
            Its items with the separator between them, or as JSON where that would be ambiguous.
        """
        if self.layout == "labels" or not labels:
            return lookup.cell(labels)
        items, separator = self.items(lookup.taxonomy, labels), self.separator.strip() or ";"
        if self.layout == "lists" or (len(items) > 1 and separator in "".join(items)):
            return json.dumps(items, ensure_ascii=False)
        return separator.join(items)

    def levels(self, taxonomy: Taxonomy, labels: Sequence[str]) -> dict[str, str]:
        """Write one answer in the training data's level columns.

        Args:
            taxonomy: The model's.
            labels: The answer's most specific labels, of which the columns hold the first.

        Returns:
            The name under each heading, which is empty below the answer. Other layouts give none.
        """
        if self.layout != "levels":
            return {}
        names = _path(taxonomy, labels[0]) if labels else []
        return dict(zip_longest(self.headings, names[: len(self.headings)], fillvalue=""))


def _path(taxonomy: Taxonomy, label: str) -> list[str]:
    """The names from a root down to the label, by the longest way if there are several."""
    names = [taxonomy.name(label)]
    while parents := taxonomy.parents(label):
        label = max(parents, key=lambda parent: taxonomy.depths[taxonomy.index(parent)])
        names.append(taxonomy.name(label))
    return names[::-1]

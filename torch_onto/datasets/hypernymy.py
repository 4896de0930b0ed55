"""Pairs of terms, labelled by whether the first is a hypernym of the second."""

from dataclasses import dataclass

import numpy as np

from .._messages import quoted
from ..io import StrPath, read_table
from ..io.grid import read_grid
from ..taxonomy import Taxonomy

_BLESS_RELATIONS = ("hyper", "mero", "coord", "random-n")


@dataclass(frozen=True, eq=False)
class LabelledPairs:
    """Pairs of terms, each labelled as is-a or not.

    Args:
        pairs: Pairs of strings, with the supposed hypernym first.
        y: ``[pairs]``: whether each is a true (hypernym, hyponym).
    """

    pairs: list[tuple[str, str]]
    y: np.ndarray

    def __post_init__(self) -> None:
        y = np.asarray(self.y)
        if y.shape != (len(self.pairs),) or not np.isin(y, (0, 1)).all():
            raise ValueError(f"y needs a 0 or a 1 for each of the {len(self.pairs)} pairs.")
        object.__setattr__(self, "y", y.astype(bool))
        object.__setattr__(self, "pairs", list(self.pairs))

    @classmethod
    def bless(cls, path: StrPath) -> "LabelledPairs":
        """Read BLESS (Baroni and Lenci) at ``path``: hypernyms, parts, siblings and other nouns."""
        grid = read_grid(path)
        for index, row in enumerate(grid.rows):
            if len(row) < 4 or not row[0].endswith("-n") or "-" not in row[3]:
                raise ValueError(
                    f'{grid.place(index)}: a BLESS row is like "dog-n, mammal, hyper, animal-n", '
                    f"but this is {quoted(row)}."
                )
        rows = [row[:4] for row in grid.rows if row[2] in _BLESS_RELATIONS]
        pairs = [(relatum.removesuffix("-n"), c.removesuffix("-n")) for c, _, _, relatum in rows]
        return cls(pairs, np.array([row[2] == "hyper" for row in rows]))

    @classmethod
    def entailment(cls, path: StrPath) -> "LabelledPairs":
        """Read ENTAILMENT (Baroni et al.) at ``path``: word1 (the hyponym), word2 and label."""
        table = read_table(path, key="word1")
        pairs = list(zip(table.text("word2"), table.text("word1"), strict=True))
        return cls(pairs, np.array(table.choices("label", ["True", "False"])) == "True")

    @classmethod
    def from_taxonomy(cls, taxonomy: Taxonomy, *, seed: int = 0) -> "LabelledPairs":
        """Every label with each of its ancestors, and as many random unrelated pairs.

        Args:
            taxonomy: Its names are the terms.
            seed: For the unrelated pairs.

        Returns:
            Equally many pairs of each class.
        """
        size, names = len(taxonomy), taxonomy.names
        below, above = taxonomy.encode_sparse(taxonomy).nonzero()
        found = {
            (a, b): True for a, b in zip(above.tolist(), below.tolist(), strict=True) if a != b
        }
        positives = len(found)
        if not 0 < 3 * positives <= size * (size - 1):
            raise ValueError(
                f"{size} labels with {positives} is-a pairs do not give as many unrelated pairs. "
                "Use a taxonomy with edges and more branches."
            )
        rng = np.random.default_rng(seed)
        while len(found) < 2 * positives:
            one, other = rng.integers(size, size=2).tolist()
            if one != other and not found.get((other, one)):
                found.setdefault((one, other), False)
        return cls([(names[a], names[b]) for a, b in found], np.array(list(found.values())))

    def __len__(self) -> int:
        return len(self.pairs)

"""The one owner of label order, and the ways in and out of it."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self

from .._messages import errors_at, quoted
from .._pyg import quiet_pyg
from ..io import StrPath, atomic_path
from ..io.collection import paused_collection
from .editing import Editing
from .formats import read_parts
from .formats.graphs import data_parts, networkx_parts, wordnet_parts
from .formats.names import read_names
from .formats.nested import nested_parts
from .formats.parts import MultiParent, Options, Parts, Repeats
from .formats.writing import WRITERS
from .semantics import Semantics
from .structure import checked_edges

type Names = Mapping[str, str] | StrPath | None


class Taxonomy(Semantics, Editing):
    """Labels in a fixed order, and the is-a edges between them: a tree, a forest or a DAG.

    Args:
        labels: Unique strings: the column order of every tensor.
        edges: ``(parent, child)`` pairs of labels.
        names: Readable names in the order of ``labels``. They may repeat.
        multi_parent: Whether a label with several parents is ``"all"`` of them, or ``"any"`` one.

    Example:
        >>> tax = Taxonomy.from_edges([("animal", "dog"), ("vehicle", "car")])
        >>> tax.labels
        ['animal', 'dog', 'vehicle', 'car']
        >>> tax.encode([["dog"]])
        tensor([[1., 1., 0., 0.]])
        >>> tax.decode([[0.4, 0.9, 0.7, 0.1]])
        [['dog', 'vehicle']]
    """

    @classmethod
    @paused_collection()
    def read(
        cls,
        path: StrPath,
        *,
        names: Names = None,
        descriptions: Names = None,
        multi_parent: MultiParent | None = None,
        format: str | None = None,
        parent: str | int | None = None,
        id: str | None = None,
        name: str | None = None,
        levels: Sequence[str] | None = None,
        header: bool | None = None,
        sheet: str | None = None,
        language: str | None = None,
        repeats: Repeats | None = None,
    ) -> Self:
        """Read a table, a list, YAML, JSON, OBO, OWL, SKOS or an ARFF header.

        The content settles how. Where it cannot, the error names the option that does.

        Args:
            names: Readable names for the ids: a mapping, or a second file.
            multi_parent: By default ``"all"``, but ``"any"`` for AudioSet's ontology.
            format: What a row or a line is. ``"edges"``: two labels. ``"children"``: a parent and
                its children. ``"levels"``: a cell for each level. ``"paths"``: ``A > B > C``.
                ``"indented"``: a name. ``"codes"``: a code that starts with its parent's.
            parent: The column of parents, by heading or by position from 0.
            id: The heading of the labels' ids.
            name: The heading of their names.
            levels: The headings of the levels, from the coarsest.
            header: Whether the first row is a header.
            sheet: The sheet of a workbook.
            language: That of the names in OWL or SKOS. By default English.
            repeats: As for :meth:`from_dict`.
        """
        options = Options(format, parent, id, name, levels, header, sheet, language, repeats)
        parts = _named(read_parts(path, options), names, descriptions)
        with errors_at(path):
            return cls(*parts._replace(multi_parent=multi_parent or parts.multi_parent))

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Sequence[str]],
        *,
        names: Names = None,
        descriptions: Names = None,
        multi_parent: MultiParent = "all",
    ) -> Self:
        """Build from ``(parent, child)`` pairs, with labels in order of first appearance."""
        pairs = checked_edges(edges)
        if isinstance(edges, set | frozenset):
            pairs.sort(key=tuple)  # A set's own order changes from run to run.
        labels = list(dict.fromkeys(chain.from_iterable(pairs)))
        return cls(*_named(Parts(labels, pairs, None, multi_parent), names, descriptions))

    @classmethod
    def from_dict(
        cls,
        tree: Any,
        *,
        descriptions: Names = None,
        repeats: Repeats | None = None,
        multi_parent: MultiParent = "all",
    ) -> Self:
        """Build from nested dicts and lists of names, in reading order.

        A name in several places gives distinct labels (``"animal/Other"``, ``"vehicle/Other"``),
        or with ``repeats="same"`` one label with several parents.
        """
        parts = nested_parts(tree, repeats)._replace(multi_parent=multi_parent)
        return cls(*_named(parts, None, descriptions))

    @classmethod
    def from_wordnet(cls, root: str = "entity.n.01", folder: StrPath | None = None) -> Self:
        """The kinds of ``root``, a noun synset. Labels are synsets, such as ``"dog.n.01"``.

        Args:
            folder: An ``nltk_data`` folder. By default, wherever NLTK looks.
        """
        return cls(*wordnet_parts(folder)).subtree(root)

    @classmethod
    def from_networkx(cls, graph: Any) -> Self:
        """From a ``DiGraph`` whose edges run from parent to child. A node may have a ``name``."""
        return cls(*networkx_parts(graph))

    @classmethod
    def from_data(cls, data: Any, *, labels: Sequence[str] | None = None) -> Self:
        """From PyG ``Data`` whose edges run from parent to child.

        The labels are ``labels``, or else ``data.labels``, or else the nodes' numbers.
        """
        return cls(*data_parts(data, None if labels is None else list(labels)))

    def to_networkx(self) -> Any:
        import networkx

        graph = networkx.DiGraph(multi_parent=self.multi_parent)
        graph.add_nodes_from((label, {"name": self.name(label)}) for label in self)
        graph.add_edges_from(self.edges)
        return graph

    def to_data(self) -> Any:
        import torch

        with quiet_pyg():
            from torch_geometric.data import Data

        fields = {"labels": self.labels, "names": self.names, "multi_parent": self.multi_parent}
        return Data(edge_index=torch.tensor(self.edge_index), num_nodes=len(self), **fields)

    def write(self, path: StrPath) -> None:
        """Write JSON, YAML, CSV, TSV or (as ``.txt``) paths, which read back equal."""
        suffix = Path(path).suffix.lower()
        if suffix not in WRITERS:
            raise ValueError(f"{path}: the suffix must be one of {quoted(WRITERS)}.")
        with atomic_path(path) as scratch:
            scratch.write_text(WRITERS[suffix](self.parts()), encoding="utf-8", newline="")
            with suppress(ValueError), warnings.catch_warnings(action="ignore"):
                if self.read(scratch) == self:
                    return
            raise ValueError(
                f"{path} would not read back the same: paths hold only trees, and tables lose the "
                "spaces around a name. Write .json, which holds any taxonomy."
            )


def _named(parts: Parts, names: Names, descriptions: Names) -> Parts:
    if descriptions is not None:
        texts = (
            descriptions
            if isinstance(descriptions, Mapping)
            else read_names(descriptions, parts.labels)
        )
        old = zip(parts.labels, parts.descriptions or [""] * len(parts.labels), strict=True)
        parts = parts._replace(descriptions=[texts.get(label, text) for label, text in old])
    if names is None:
        return parts
    by_label = names if isinstance(names, Mapping) else read_names(names, parts.labels)
    own = zip(parts.labels, parts.names or parts.labels, strict=True)
    return parts._replace(names=[by_label.get(label, name) for label, name in own])

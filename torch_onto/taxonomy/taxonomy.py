"""The one owner of label order, and the ways in and out of it."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

from .._messages import quoted
from .._pyg import quiet_pyg
from ..io import Account, StrPath, atomic_path
from ..io.collection import paused_collection
from .editing import Editing
from .formats import read_parts
from .formats.graphs import data_parts, networkx_parts, wordnet_parts
from .formats.names import with_names
from .formats.nested import nested_parts
from .formats.parts import MultiParent, Names, Parts, Reading, Repeats
from .formats.writing import WRITERS
from .semantics import Semantics
from .structure import checked_edges


class Taxonomy(Semantics, Editing):
    """Labels in a fixed order, and the is-a edges between them: a tree, a forest or a DAG.

    Wherever a method takes a label, it also takes a name that only one label has. Two taxonomies
    are equal if their labels, names, edges and ``multi_parent`` are, whatever their descriptions.

    Args:
        labels: Unique strings: the column order of every tensor.
        edges: ``(parent, child)`` pairs of labels.
        names: Readable names in the order of ``labels``. They may repeat.
        multi_parent: Whether a label with several parents is ``"all"`` of them, or ``"any"`` one.
        descriptions: A text for each label, such as its definition, or ``""`` if it has none.

    Example:
        >>> tax = Taxonomy.from_edges([("animal", "dog"), ("vehicle", "car")])
        >>> tax.labels
        ['animal', 'dog', 'vehicle', 'car']
        >>> tax.encode([["dog"]])
        tensor([[1., 1., 0., 0.]])
        >>> tax.decode([[0.4, 0.9, 0.7, 0.1]])
        [['dog', 'vehicle']]
    """

    #: What :meth:`read` decided about the file. It is ``None`` for any other taxonomy.
    account: Account | None = None

    @classmethod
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
        unknown_parents: Literal["drop", "add"] | None = None,
    ) -> Self:
        """Read a table, a list, YAML, JSON, OBO, OWL, SKOS, NCBI's dump, Mulan's XML or ARFF.

        A layout is taken only if the content shows it. Otherwise the error names the option that
        settles it.

        Args:
            path: The file, which may be compressed.
            names: Readable names for the ids: a mapping, or a second file.
            descriptions: Their descriptions, likewise. By default, those in the file.
            multi_parent: By default ``"all"``, but ``"any"`` for AudioSet's ontology.
            format: What a row or a line is. ``"edges"``: two labels. ``"children"``: a parent and
                its children. ``"levels"``: a cell for each level. ``"paths"``: ``A > B > C``.
                ``"indented"``: a name. ``"codes"``: a code that starts with its parent's.
                ``"flat"``: a label without edges.
            parent: The column of parents, by heading or by position from 0.
            id: The heading of the labels' ids.
            name: The heading of their names.
            levels: The headings of the levels, from the coarsest.
            header: Whether the first row is a header.
            sheet: The sheet of a workbook.
            language: That of the names in OWL or SKOS. By default English.
            repeats: As for :meth:`from_dict`.
            unknown_parents: For a parent that the file does not define, ``"drop"`` leaves out the
                link and ``"add"`` makes it a label.

        Returns:
            The taxonomy, whose :attr:`account` says what was decided.
        """
        choices = (header, sheet, language, repeats, unknown_parents)
        reading = Reading(path, names, format, parent, id, name, levels, *choices)
        try:
            with paused_collection():
                parts = with_names(read_parts(reading), reading.names, descriptions)
                taxonomy = cls(*parts._replace(multi_parent=multi_parent or parts.multi_parent))
        except ValueError as error:
            place = "" if str(error).startswith(str(path)) else f"{path}: "
            raise ValueError(f"{place}{error}") from None
        counts = {"labels": len(taxonomy), "edges": taxonomy.edge_index.shape[1]}
        counts |= {"roots": len(taxonomy.roots), "levels": int(taxonomy.depths.max()) + 1}
        if described := sum(map(bool, taxonomy.descriptions)):
            counts["descriptions"] = described
        taxonomy.account = Account(
            str(path), reading.layout, counts, reading.roles, reading.left_out
        )
        return taxonomy

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Sequence[str]],
        *,
        names: Names = None,
        descriptions: Names = None,
        multi_parent: MultiParent = "all",
    ) -> Self:
        """Build from edges, with the labels in order of first appearance.

        Args:
            edges: ``(parent, child)`` pairs of labels.
            names: Readable names for the labels: a mapping, or a file.
            descriptions: Their descriptions, likewise.
            multi_parent: As for :class:`Taxonomy`.
        """
        pairs = checked_edges(edges)
        if isinstance(edges, set | frozenset):
            pairs.sort(key=tuple)  # A set's own order changes from run to run.
        labels = list(dict.fromkeys(chain.from_iterable(pairs)))
        return cls(*with_names(Parts(labels, pairs, None, multi_parent), names, descriptions))

    @classmethod
    def from_dict(
        cls,
        tree: Any,
        *,
        descriptions: Names = None,
        repeats: Repeats | None = None,
        multi_parent: MultiParent = "all",
    ) -> Self:
        """Build from nested names, with the labels in reading order.

        Args:
            tree: Dicts and lists of names, to any depth.
            descriptions: Descriptions of the labels: a mapping, or a file.
            repeats: By default a name in several places gives ``"distinct"`` labels, such as
                ``"animal/Other"`` and ``"vehicle/Other"``. ``"same"`` gives one label with several
                parents.
            multi_parent: As for :class:`Taxonomy`.

        Example:
            >>> Taxonomy.from_dict({"animal": ["dog", "cat"]}).edges
            [('animal', 'dog'), ('animal', 'cat')]
        """
        parts = nested_parts(tree, repeats)._replace(multi_parent=multi_parent)
        return cls(*with_names(parts, None, descriptions))

    @classmethod
    def from_wordnet(cls, root: str = "entity.n.01", folder: StrPath | None = None) -> Self:
        """Build from WordNet. Labels are synsets, and descriptions their definitions and words.

        Args:
            root: The noun synset whose kinds are wanted, such as ``"dog.n.01"``.
            folder: An ``nltk_data`` folder. By default, wherever NLTK looks.
        """
        return cls(*wordnet_parts(folder)).subtree(root)

    @classmethod
    def from_networkx(cls, graph: Any) -> Self:
        """Build from a networkx graph.

        Args:
            graph: A ``DiGraph`` whose edges run from parent to child. A node may have a ``name``
                and a ``description``.
        """
        return cls(*networkx_parts(graph))

    @classmethod
    def from_data(cls, data: Any, *, labels: Sequence[str] | None = None) -> Self:
        """Build from a PyG graph.

        Args:
            data: ``Data`` whose ``edge_index`` runs from parent to child.
            labels: A label for each node. By default ``data.labels``, or else the nodes' numbers.
        """
        return cls(*data_parts(data, None if labels is None else list(labels)))

    def to_networkx(self) -> Any:
        """Return a ``DiGraph`` with edges from parent to child, for :meth:`from_networkx`."""
        import networkx

        graph = networkx.DiGraph(multi_parent=self.multi_parent)
        for label, name, text in zip(self, self.names, self.descriptions, strict=True):
            graph.add_node(label, name=name, **({"description": text} if text else {}))
        graph.add_edges_from(self.edges)
        return graph

    def to_data(self) -> Any:
        """Return PyG ``Data`` with edges from parent to child, for :meth:`from_data`."""
        import torch

        with quiet_pyg():
            from torch_geometric.data import Data

        fields = self.parts()._asdict()
        del fields["edges"]
        return Data(edge_index=torch.tensor(self.edge_index), num_nodes=len(self), **fields)

    def write(self, path: StrPath) -> None:
        """Write a file that reads back equal, or raise a ``ValueError`` and leave the old one.

        Args:
            path: Its suffix is ``.json``, ``.yaml``, ``.csv``, ``.tsv`` or, for paths, ``.txt``.
                Paths hold only trees, and no descriptions.
        """
        suffix = Path(path).suffix.lower()
        if suffix not in WRITERS:
            raise ValueError(f"{path}: the suffix must be one of {quoted(WRITERS)}.")
        if suffix == ".txt" and any(self.descriptions):
            warnings.warn(f"{path} will have no descriptions. .json keeps them.", stacklevel=2)
        with atomic_path(path) as scratch:
            scratch.write_text(WRITERS[suffix](self.parts()), encoding="utf-8", newline="")
            with suppress(ValueError), warnings.catch_warnings(action="ignore"):
                if self.read(scratch) == self:
                    return
            raise ValueError(
                f"{path} would not read back the same: paths hold only trees, and tables lose the "
                "spaces around a name. Write .json, which holds any taxonomy."
            )

"""Files to the parts of a taxonomy. A new format is a reader and a line in ``READERS``."""

import warnings
from collections.abc import Callable

from ..._messages import quoted, repeated
from ...io import StrPath
from ...io.files import content_suffix
from ...io.table import loosely
from .arff import read_arff_header
from .documents import read_document
from .obo import read_obo
from .parts import Options, Parts
from .rdf import read_rdf
from .text import read_lines, read_sheet, read_taxo

READERS: dict[str, Callable[[StrPath, Options], Parts]] = {
    ".arff": read_arff_header,
    ".obo": read_obo,
    ".taxo": read_taxo,
    **dict.fromkeys([".json", ".jsonl", ".ndjson", ".yaml", ".yml"], read_document),
    **dict.fromkeys([".nt", ".owl", ".rdf", ".skos", ".ttl", ".xml"], read_rdf),
    **dict.fromkeys([".xlsm", ".xlsx"], read_sheet),
}
"""By suffix. A file with any other is read as lines of text."""

LAYOUTS = ("children", "codes", "edges", "indented", "levels", "paths")


def read_parts(path: StrPath, options: Options) -> Parts:
    if options.format not in (None, *LAYOUTS):
        raise ValueError(f"format must be one of {quoted(LAYOUTS)}, but is {options.format!r}.")
    reader = READERS.get(content_suffix(path), read_lines)
    parts = reader(path, options)
    if reader in (read_lines, read_sheet):  # People type these.
        _warn_of_twins(parts.labels, path)
        if not parts.edges and options.format is None and parts.names in (None, parts.labels):
            warnings.warn(
                f"{path} is read as a flat list, with no edges. If it has some, pass format=.",
                stacklevel=3,
            )
    return parts


def _warn_of_twins(labels: list[str], path: StrPath) -> None:
    joined = "|".join(labels)
    if loosely(joined) == joined and ".|" not in joined:
        return
    if twins := set(repeated(map(loosely, labels))):
        alike = sorted((label for label in labels if loosely(label) in twins), key=loosely)
        warnings.warn(
            f"{path}: {quoted(alike)} differ only in letter case or spelling, and are read as "
            "different labels. If they are the same, spell them alike.",
            stacklevel=4,
        )

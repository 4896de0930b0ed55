"""Files to the parts of a taxonomy. A new format is a reader and a line in ``READERS``."""

import pkgutil
import warnings

from ..._messages import quoted, repeated
from ...io import StrPath
from ...io.files import content_suffix
from ...io.spelling import loosely, loosely_each
from .parts import Options, Parts

READERS = {
    ".arff": "arff:read_arff_header",
    ".obo": "obo:read_obo",
    ".taxo": "text:read_taxo",
    **dict.fromkeys([".json", ".jsonl", ".ndjson", ".yaml", ".yml"], "documents:read_document"),
    **dict.fromkeys([".nt", ".owl", ".rdf", ".skos", ".ttl", ".xml"], "rdf:read_rdf"),
    **dict.fromkeys([".xlsm", ".xlsx"], "text:read_sheet"),
}
"""Each suffix's ``read(path, options) -> Parts``. Any other file is read as lines of text."""

LAYOUTS = ("children", "codes", "edges", "indented", "levels", "paths")


def read_parts(path: StrPath, options: Options) -> Parts:
    if options.format not in (None, *LAYOUTS):
        raise ValueError(f"format must be one of {quoted(LAYOUTS)}, but is {options.format!r}.")
    reader = READERS.get(content_suffix(path), "text:read_lines")
    parts = pkgutil.resolve_name(f"{__name__}.{reader}")(path, options)
    if reader in ("text:read_lines", "text:read_sheet"):  # People type these.
        _warn_of_twins(parts.labels, path)
        if not parts.edges and options.format is None and parts.names in (None, parts.labels):
            warnings.warn(
                f"{path} is read as a flat list, with no edges. If it has some, pass format=.",
                stacklevel=3,
            )
    return parts


def _warn_of_twins(labels: list[str], path: StrPath) -> None:
    loose = loosely_each(labels)
    if loose != labels and (twins := set(repeated(loose))):
        alike = sorted((label for label in labels if loosely(label) in twins), key=loosely)
        warnings.warn(
            f"{path}: {quoted(alike)} differ only in letter case or spelling, and are read as "
            "different labels. If they are the same, spell them alike.",
            stacklevel=4,
        )

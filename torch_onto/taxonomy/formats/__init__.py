"""Files to the parts of a taxonomy. A new format is a reader and a line in ``READERS``."""

import pkgutil
from collections import Counter

from ..._messages import option, quoted, repeated
from ...io.files import content_suffix
from ...io.spelling import loosely, loosely_each
from .parts import Parts, Reading

READERS = {
    ".arff": "arff:read_arff_header",
    ".dmp": "ncbi:read_nodes",
    ".obo": "obo:read_obo",
    **dict.fromkeys([".json", ".jsonl", ".ndjson", ".yaml", ".yml"], "documents:read_document"),
    **dict.fromkeys([".jsonld", ".nt", ".owl", ".rdf", ".skos", ".ttl", ".xml"], "rdf:read_rdf"),
}
"""Each suffix's ``read(reading) -> Parts``. Any other file is a workbook or lines of text."""

LAYOUTS = ("children", "codes", "edges", "flat", "indented", "levels", "paths")


def read_parts(reading: Reading) -> Parts:
    for name, choices in {"format": LAYOUTS, "unknown_parents": ("drop", "add")}.items():
        if (value := getattr(reading, name)) not in (None, *choices):
            raise ValueError(f"{name} must be one of {quoted(choices)}, but is {value!r}.")
    reader = READERS.get(content_suffix(reading.path), "text:read_lines")
    parts = pkgutil.resolve_name(f"{__name__}.{reader}")(reading)
    if loops := {child for parent, child in parts.edges if parent == child}:
        # A label whose only parent is itself is a root. Any other loop is a cycle.
        parents = Counter(child for _, child in set(map(tuple, parts.edges)))
        roots = {label for label in loops if parents[label] == 1}
        parts = parts._replace(edges=[edge for edge in parts.edges if edge[1] not in roots])
    if not parts.edges and reading.format not in (None, "flat"):
        raise ValueError(
            f"{option('format', reading.format)} finds no edge between labels such as "
            f"{quoted(parts.labels, most=3)}. If there is none, pass {option('format', 'flat')}."
        )
    # People type these files, and may spell one label in two ways.
    if reader == "text:read_lines" and (twins := set(repeated(loosely_each(parts.labels)))):
        alike = sorted((label for label in parts.labels if loosely(label) in twins), key=loosely)
        reading.warn(
            f"{quoted(alike)} differ only in letter case or spelling, and are read as different "
            "labels. If they are the same, spell them alike."
        )
    return parts

"""NCBI's taxonomy dump, whose fields end in a tab and a bar."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from ...io import StrPath, read_text
from .parts import Parts, Reading, description

MAX_DUMP_BYTES = 1_000_000_000
_SYNONYMS = ("genbank common name", "common name", "synonym", "equivalent name")


def read_nodes(reading: Reading) -> Parts:
    beside = Path(reading.path).with_name("names.dmp")
    reading.names = reading.names or (beside if beside.is_file() else None)
    reading.decide("NCBI's nodes.dmp")
    edges = [(parent, child) for child, parent in _fields(reading.path, r"(\d+)\t\|\t(\d+)")]
    return Parts([child for _, child in edges], edges)


def read_scientific_names(path: StrPath) -> tuple[dict[str, str], dict[str, str]]:
    """Each taxon's scientific name in ``names.dmp``, and its other names as a description."""
    names, texts = {}, {}
    rows = _fields(path, r"(\d+)\t\|\t([^\t]*)\t\|\t[^\t]*\t\|\t([^\t]*)")
    for taxon, group in groupby(rows, itemgetter(0)):
        own = list(group)
        names[taxon] = next((name for _, name, kind in own if kind == "scientific name"), taxon)
        texts[taxon] = description(name for _, name, kind in own if kind in _SYNONYMS)
    return names, texts


def _fields(path: StrPath, start: str) -> Iterator[tuple[str, ...]]:
    pattern = re.compile(rf"{start}\t\|")
    for number, line in enumerate(read_text(path, limit=MAX_DUMP_BYTES).split("\n"), start=1):
        if match := pattern.match(line):
            yield match.groups()
        elif line.strip():
            raise ValueError(f"{path}, line {number}: give NCBI's nodes.dmp, with its names.dmp.")

"""The hierarchy in an ARFF header."""

from itertools import accumulate, chain, pairwise

from ...io import read_text
from ...io.arff import Arff
from .parts import Parts, Reading


def read_arff_header(reading: Reading) -> Parts:
    reading.decide("the hierarchical class of an ARFF header")
    return arff_parts(Arff(read_text(reading.path), reading.path), reading.format)


def arff_parts(arff: Arff, format: str | None) -> Parts:
    """``a/b`` is an edge if all entries are such pairs and they chain. Otherwise it is a path."""
    if arff.class_column is None:
        raise ValueError("No attribute is hierarchical. For Mulan's data, give its .xml of labels.")
    entries = [entry.split("/") for entry in arff.attributes[arff.class_column].values]
    are_pairs = all(len(entry) == 2 for entry in entries)
    firsts = {entry[0] for entry in entries}
    chained = "root" in firsts or any(e[-1] in firsts and e[-1] != e[0] for e in entries)
    if not (format == "edges" or (format is None and are_pairs and chained)):
        entries = [list(accumulate(entry, "{}/{}".format)) for entry in entries]
    edges = [edge for entry in entries for edge in pairwise(entry)]
    return Parts(list(dict.fromkeys(chain.from_iterable(entries))), edges)

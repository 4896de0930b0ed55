"""OBO ontologies, through obonet."""

import io

from ..._extras import require
from ...io import StrPath, read_text
from .parts import MAX_BYTES, Options, Parts


def read_obo(path: StrPath, options: Options) -> Parts:
    """The terms that are not obsolete, and the ``is_a`` links between them."""
    lines = read_text(path, limit=MAX_BYTES).split("\n")
    # obonet ends a stanza at an empty line, and only there.
    text = "".join(f"\n{s}\n" if s[0] == "[" else f"{s}\n" for s in map(str.strip, lines) if s)
    # A term that has only an id must not look like one that is merely referred to.
    text = text.replace("\n[Term]\n", "\n[Term]\nis_declared: true\n")
    try:
        graph = require("obonet", "An OBO file").read_obo(io.StringIO(f"ontology: _\n{text}"))
    except (ValueError, KeyError) as error:
        raise ValueError(f"{path} is not valid OBO: {' '.join(str(error).split())}") from None
    terms = {term: fields for term, fields in graph.nodes(data=True) if fields}
    edges = [
        (parent, child)
        for child, parent, relation in graph.edges(keys=True)
        if relation == "is_a" and parent in terms
    ]
    return Parts(list(terms), edges, [fields.get("name") or term for term, fields in terms.items()])

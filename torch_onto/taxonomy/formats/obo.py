"""OBO ontologies, as flat files or as OBO Graphs JSON."""

import re
from collections.abc import Iterable
from functools import cache, partial
from typing import Any

from ...io import read_text
from .parts import MAX_BYTES, Parts, Reading, description

_STANZA = re.compile(r"^[ \t]*\[(\w+)\].*", re.MULTILINE)
_CLAUSE = re.compile(
    r"^[ \t]*(id|name|is_a|alt_id|def|\w*synonym|is_obsolete|intersection_of)[ \t]*:[ \t]*(.*)",
    re.MULTILINE,
)
# A quoted text, or what stands before a comment and before modifiers such as {source="x"}.
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_VALUE = re.compile(r"(?:[^!{\\]+|\\.|\{(?![\w:/#.-]+ ?=))*")
_ESCAPES = {"n": "\n", "t": "\t", "W": " "}
_OBO_IRI = re.compile(r"^http://purl\.obolibrary\.org/obo/(\w+?)_(?=[^_/#]+$)")


def read_obo(reading: Reading) -> Parts:
    """The terms and their ``is_a`` links. Several stanzas with one id are one term."""
    reading.decide("an OBO ontology")
    pieces = _STANZA.split(read_text(reading.path, limit=MAX_BYTES).replace("\\\n", ""))
    terms: dict[str, dict[str, list[str]]] = {}
    for kind, stanza in zip(pieces[1::2], pieces[2::2], strict=True):
        clauses = [(tag, _value(tag, text)) for tag, text in _CLAUSE.findall(stanza)]
        if kind == "Term":
            term = terms.setdefault(dict(clauses).get("id", ""), {})
            for tag, value in clauses:
                term.setdefault("synonym" if tag.endswith("synonym") else tag, []).append(value)
    reading.leave_out(
        (key for key, term in terms.items() if "true" in term.get("is_obsolete", ())), "obsolete"
    )
    terms = {key: term for key, term in terms.items() if key not in reading.left_out}
    owners = {
        alt: key
        for key, term in terms.items()
        for alt in term.get("alt_id", ())
        if alt not in terms
    }
    stated, implied = (
        [(owners.get(up, up), key) for key, term in terms.items() for up in term.get(tag, ())]
        for tag in ("is_a", "intersection_of")
    )
    names = {key: term.get("name", [""])[0] for key, term in terms.items()}
    texts = {
        key: description(term.get("def", []) + term.get("synonym", []))
        for key, term in terms.items()
    }
    genera = [edge for edge in implied if edge[0] in names]
    return Parts.of(names, ontology_edges(names, stated, genera, reading), texts)


def _value(tag: str, text: str) -> str:
    quoted = tag.endswith(("def", "synonym")) and _QUOTED.match(text)
    value = quoted[1] if quoted else _VALUE.match(text)[0].strip()  # type: ignore[index]
    return re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), value) if "\\" in value else value


def obo_graph_parts(graphs: list[Any], reading: Reading) -> Parts:
    """Its ids are shortened as in an OBO file, to ``GO:0008150`` for example."""
    reading.decide("OBO Graphs")
    names, texts, stated, short = {}, {}, [], partial(_OBO_IRI.sub, r"\1:")
    try:
        for node in (node for graph in graphs for node in graph.get("nodes") or ()):
            label, meta = short(node["id"]), node.get("meta") or {}
            if meta.get("deprecated") or node.get("type", "CLASS") != "CLASS":
                reading.leave_out([label], "obsolete" if meta.get("deprecated") else "not a class")
            elif not names.get(label):
                notes = [meta.get("definition") or {}, *(meta.get("synonyms") or ())]
                names[label], texts[label] = (
                    node.get("lbl"),
                    description(n.get("val", "") for n in notes),
                )
        for edge in (edge for graph in graphs for edge in graph.get("edges") or ()):
            if edge["pred"] == "is_a" or edge["pred"].endswith("subClassOf"):
                stated.append((short(edge["obj"]), short(edge["sub"])))
            else:
                reading.left_out[short(edge["pred"])] = "not is-a"
    except (KeyError, TypeError, AttributeError):
        raise ValueError(
            'In OBO Graphs a node has an "id", and an edge "sub", "pred" and "obj".'
        ) from None
    return Parts.of(names, ontology_edges(names, stated, [], reading), texts)


def ontology_edges(
    labels: dict[str, Any],
    stated: Iterable[tuple[str, str]],
    implied: list[tuple[str, str]],
    reading: Reading,
) -> list[tuple[str, str]]:
    """The stated edges between labels, and the implied ones that no longer path repeats."""
    edges = [(parent, child) for parent, child in stated if parent != child and child in labels]
    outside = dict.fromkeys(p for p, _ in edges if p not in labels and p not in reading.left_out)
    labels |= outside if reading.unknown_parents == "add" else {}
    reading.leave_out((parent for parent in outside if parent not in labels), "not defined here")
    edges = [edge for edge in edges if edge[0] in labels]
    if implied := [(parent, child) for parent, child in implied if parent != child]:
        import networkx

        graph = networkx.DiGraph(edges + implied)
        above = cache(partial(networkx.ancestors, graph))
        edges += [
            (p, c) for p, c in implied if not any(p in above(other) for other in graph.pred[c])
        ]
    return edges

"""OBO ontologies, as flat files or as OBO Graphs JSON."""

import re
from collections import defaultdict
from functools import cache, partial
from typing import Any

from ...io import read_text
from .parts import MAX_BYTES, Parts, Reading, description

type Edges = list[tuple[str, str]]

_STANZA = re.compile(r"^[ \t]*\[(\w+)\].*", re.MULTILINE)
_TAGS = r"id|name|is_a|alt_id|def|\w*synonym|is_obsolete|intersection_of"
_CLAUSE = re.compile(rf"^[ \t]*({_TAGS})[ \t]*:[ \t]*(.*)", re.MULTILINE)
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
            term = terms.setdefault(dict(clauses).get("id", ""), defaultdict(list))
            for tag, value in clauses:
                term["synonym" if tag.endswith("synonym") else tag].append(value)
    names, texts, owners, stated, implied = {}, {}, dict[str, str](), [], []
    for key, term in terms.items():
        if "true" in term["is_obsolete"]:
            reading.left_out[key] = "obsolete"
            continue
        names[key] = "".join(term["name"][:1])
        texts[key] = description(term["def"] + term["synonym"])
        owners |= dict.fromkeys(term["alt_id"], key)
        stated += [(parent, key) for parent in term["is_a"]]
        implied += [(genus, key) for genus in term["intersection_of"]]
    stated = [(up if up in names else owners.get(up, up), key) for up, key in stated]
    return Parts.of(names, ontology_edges(names, stated, implied, reading), texts)


def _value(tag: str, text: str) -> str:
    quoted = tag.endswith(("def", "synonym")) and _QUOTED.match(text)
    value = quoted[1] if quoted else _VALUE.match(text)[0].strip()  # type: ignore[index]
    return re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), value) if "\\" in value else value


def obo_graph_parts(graphs: list[Any], reading: Reading) -> Parts:
    """Its ids are shortened as in an OBO file, to ``GO:0008150`` for example."""
    reading.decide("OBO Graphs")
    names, texts, stated, short = dict[str, Any](), {}, [], partial(_OBO_IRI.sub, r"\1:")
    try:
        for edge in (edge for graph in graphs for edge in graph.get("edges") or ()):
            if edge["pred"] == "is_a" or edge["pred"].endswith("subClassOf"):
                stated.append((short(edge["obj"]), short(edge["sub"])))
            else:
                reading.left_out[short(edge["pred"])] = "not is-a"
        linked = {label for edge in stated for label in edge}
        for node in (node for graph in graphs for node in graph.get("nodes") or ()):
            label, meta = short(node["id"]), node.get("meta") or {}
            kind = node.get("type", "CLASS" if "lbl" in node or label in linked else None)
            if meta.get("deprecated") or kind != "CLASS":
                reading.left_out[label] = "obsolete" if meta.get("deprecated") else "not a class"
            elif not names.get(label):
                notes = [meta.get("definition") or {}, *(meta.get("synonyms") or ())]
                texts[label] = description(note.get("val", "") for note in notes)
                names[label] = node.get("lbl")
    except (KeyError, TypeError, AttributeError):
        raise ValueError('A node needs an "id", and an edge "sub", "pred" and "obj".') from None
    return Parts.of(names, ontology_edges(names, stated, [], reading), texts)


def ontology_edges(names: dict[str, str], stated: Edges, implied: Edges, reading: Reading) -> Edges:
    """The stated edges between labels, and the implied ones that no longer path repeats."""
    edges = [(parent, child) for parent, child in stated if parent != child and child in names]
    outside = [p for p, _ in edges if p not in names and p not in reading.left_out]
    if reading.unknown_parents == "add":
        names |= dict.fromkeys(outside, "")
    reading.leave_out((parent for parent in outside if parent not in names), "not defined here")
    edges = [edge for edge in edges if edge[0] in names]
    if implied := [(p, c) for p, c in implied if p != c and p in names]:
        import networkx

        graph = networkx.DiGraph(edges + implied)
        above = cache(partial(networkx.ancestors, graph))
        edges += [(p, c) for p, c in implied if not any(p in above(q) for q in graph.pred[c])]
    return edges

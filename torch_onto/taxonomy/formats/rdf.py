"""OWL classes and SKOS concepts through rdflib, and Mulan's labels, which share their suffix."""

import json
import logging
import re
import warnings
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from ..._extras import require
from ..._messages import repeated
from ...io import read_text
from .obo import ontology_edges
from .parts import MAX_BYTES, Parts, Reading, description

MAX_ENTITY_GROWTH = 10
"""XML entities may make a file this many times larger, plus a megabyte."""

_XL = "http://www.w3.org/2008/05/skos-xl#"
_OBO_DEFINITION = "http://purl.obolibrary.org/obo/IAO_0000115"
_OBO_SYNONYM = "http://www.geneontology.org/formats/oboInOwl#hasExactSynonym"
_XML = re.compile(r"<(\?xml|!|labels>|[\w:]+\s)")
_JSON = re.compile(r"\{|\[\s*\{")
_CODE = re.compile(r"\d.*\d|^.?\d")


def read_rdf(reading: Reading) -> Parts:
    """The named classes and concepts, with the links that the file states. Imports are not read."""
    text = read_text(reading.path, limit=MAX_BYTES).lstrip()
    syntax = "XML" if _XML.match(text) else "JSON-LD" if _JSON.match(text) else "Turtle"
    if syntax == "XML" and _checked_root(text) == "labels":
        reading.decide("Mulan's labels")
        elements = ElementTree.fromstring(text).iterfind(".//{*}label")
        labels = {element: element.get("name", "") for element in elements}
        edges = [(labels[x], labels[below]) for x in labels for below in x.iterfind("{*}label")]
        return Parts(list(labels.values()), edges)
    reading.decide(f"OWL or SKOS in {syntax}")
    graph = _parse(text, syntax, f"file:///{Path(reading.path).stem.replace(' ', '_')}")
    return _graph_parts(graph, reading)


def _graph_parts(graph: Any, reading: Reading) -> Parts:
    from rdflib import OWL, RDF, RDFS, SKOS, URIRef

    stated = [*graph.subject_objects(~(RDFS.subClassOf | SKOS.broader) | SKOS.narrower)]
    implied = [*graph.subject_objects(~SKOS.broaderTransitive | SKOS.narrowerTransitive)]
    implied += [(p, c) for c, p in _intersected(graph)]
    kinds = (OWL.Class, RDFS.Class, SKOS.Concept)
    nodes = {node for kind in kinds for node in graph.subjects(RDF.type, kind)}
    nodes.update(node for link in stated + implied for node in link)
    obsolete = {n for n, flag in graph[: OWL.deprecated] if str(flag).lower() in ("true", "1")}
    reading.leave_out(sorted(map(str, nodes & obsolete)), "obsolete")
    nodes -= {*obsolete, OWL.Thing, OWL.Nothing, RDFS.Resource}
    fragments = {n: re.split(r"[#/]", n.rstrip("#/"))[-1] for n in nodes if isinstance(n, URIRef)}
    if not fragments:
        raise ValueError("There are no OWL classes or SKOS concepts. Save it as RDF/XML or Turtle.")
    clashes = {"", *repeated(fragments.values())}
    labels = {n: str(n) if own in clashes else own for n, own in sorted(fragments.items())}
    form = URIRef(f"{_XL}literalForm")
    preferred, other = URIRef(f"{_XL}prefLabel") / form, URIRef(f"{_XL}altLabel") / form
    titles = _texts(graph, RDFS.label) | _texts(graph, preferred) | _texts(graph, SKOS.prefLabel)
    notes = _texts(graph, RDFS.comment) | _texts(graph, SKOS.definition | URIRef(_OBO_DEFINITION))
    synonyms = _texts(graph, SKOS.altLabel | other | URIRef(_OBO_SYNONYM))
    names, texts = {}, {}
    for node, label in labels.items():
        own = [_in_language(kind.get(node, []), reading) for kind in (titles, notes, synonyms)]
        # Another language is better than a code, but not than words.
        foreign = [text for _, text in titles.get(node, ()) if _CODE.search(label)]
        names[label], texts[label] = [*own[0], *foreign, label][0], description(own[1] + own[2])
    stated, implied = (
        sorted((labels[p], labels[c]) for p, c in links if p in labels and c in labels)
        for links in (stated, implied)
    )
    return Parts.of(names, ontology_edges(names, stated, implied, reading), texts)


def _intersected(graph: Any) -> list[tuple[Any, Any]]:
    """Each class that is, or is below, an intersection, with each member of that."""
    from rdflib import OWL, RDFS, BNode

    pairs = [*graph.subject_objects(RDFS.subClassOf | OWL.equivalentClass | ~OWL.equivalentClass)]
    waiting = [(c, other) for c, other in pairs if isinstance(other, BNode)]
    waiting += [(c, c) for c in graph.subjects(OWL.intersectionOf)]
    found = set[tuple[Any, Any]]()
    for child, expression in waiting:
        for members in graph.objects(expression, OWL.intersectionOf):
            new = {(child, member) for member in graph.items(members)} - found
            found |= new
            waiting += [pair for pair in new if isinstance(pair[1], BNode)]
    return list(found)


def _texts(graph: Any, path: Any) -> dict[Any, list[tuple[str, str]]]:
    """Each node's literals, sorted, with their languages."""
    found: dict[Any, list[tuple[str, str]]] = {}
    for node, text in graph.subject_objects(path):
        if hasattr(text, "language") and text.strip():
            found.setdefault(node, []).append(((text.language or "").lower(), text.strip()))
    return {node: sorted(own) for node, own in found.items()}


def _in_language(tagged: list[tuple[str, str]], reading: Reading) -> list[str]:
    wanted = (reading.language or "en").lower()
    matching = [text for tag, text in tagged if wanted in (tag, tag.partition("-")[0])]
    return matching + [text for tag, text in tagged if not tag]


def _parse(text: str, syntax: str, base: str) -> Any:
    graph = require("rdflib", "An OWL or SKOS file").Graph()
    log = logging.getLogger("rdflib.term")  # It has a line for each odd IRI or literal.
    was_disabled, log.disabled = log.disabled, True
    try:
        with warnings.catch_warnings(action="ignore"):
            if syntax != "JSON-LD":
                return graph.parse(data=text, format=syntax.lower(), publicID=base)
            from rdflib.plugins.parsers.jsonld import to_rdf

            return to_rdf(json.loads(text, object_hook=_without_fetching), graph, base, version=1.1)
    except Exception as error:  # Its parsers raise many kinds, AssertionError among them.
        detail = " ".join(str(error).split())[:300]
        raise ValueError(f"This is not valid {syntax} for OWL or SKOS ({detail}).") from None
    finally:
        log.disabled = was_disabled


def _without_fetching(node: dict[str, Any]) -> dict[str, Any]:
    contexts = own if isinstance(own := node.get("@context"), list) else [own]
    for context in (*contexts, node.get("@import") and str(node["@import"])):
        if context is not None and not isinstance(context, dict):
            raise ValueError(f'a context is never fetched: paste in the one at "{context}"')
    return node


def _checked_root(text: str) -> str:
    """The root's tag, from a pass that builds nothing and counts what the entities expand to."""
    left, root = min(MAX_ENTITY_GROWTH * len(text) + 1_000_000, MAX_BYTES), ""

    def spend(content: str, attributes: dict[str, str] | None = None) -> None:
        nonlocal left, root
        root = root or content
        left -= len(content) if attributes is None else 4 + sum(map(len, attributes.values()))
        if left < 0:
            raise expat.ExpatError(f"entities pass the limit of {MAX_ENTITY_GROWTH} times its size")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.CharacterDataHandler = parser.StartElementHandler = spend
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise ValueError(f"This XML cannot be read: {error}.") from None
    return root.rpartition(":")[2]

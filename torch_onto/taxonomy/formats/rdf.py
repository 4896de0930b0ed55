"""OWL classes and SKOS concepts, through rdflib."""

import re
from pathlib import Path
from typing import Any
from xml.parsers import expat

from ..._extras import require
from ..._messages import repeated
from ...io import StrPath, read_text
from .parts import MAX_BYTES, Options, Parts

MAX_ENTITY_GROWTH = 10
"""XML entities may make a file this many times larger, plus a megabyte."""

_XML = re.compile(r"\s*<(\?xml|!|[\w:]+\s)")
_CODE = re.compile(r"\d.*\d|^.?\d")


def read_rdf(path: StrPath, options: Options) -> Parts:
    """The named classes and concepts, with the links that the file states. Imports are not read."""
    graph = _parse(path)
    from rdflib import OWL, RDF, RDFS, SKOS, URIRef

    links = [
        (parent, child)
        for link in (RDFS.subClassOf, SKOS.broader)
        for child, parent in graph[:link]
    ]
    links += graph[: SKOS.narrower]
    declared = [
        node for kind in (OWL.Class, RDFS.Class, SKOS.Concept) for node in graph[: RDF.type : kind]
    ]
    left_out = {
        node for node, flag in graph[: OWL.deprecated] if str(flag).lower() in ("true", "1")
    }
    left_out |= {OWL.Thing, OWL.Nothing, RDFS.Resource}
    found = {*declared, *(node for link in links for node in link)} - left_out
    nodes = sorted(node for node in found if isinstance(node, URIRef))
    if not nodes:
        raise ValueError(
            f"{path} has no OWL classes or SKOS concepts. Save it as RDF/XML or Turtle."
        )
    fragments = [re.split(r"[#/]", node.rstrip("#/"))[-1] for node in nodes]
    clashes = {"", *repeated(fragments)}
    labels = {n: str(n) if f in clashes else f for n, f in zip(nodes, fragments, strict=True)}
    # Reasoners state that each class is a subclass of itself.
    edges = sorted(
        (labels[p], labels[c]) for p, c in links if p != c and p in labels and c in labels
    )
    names = [
        _name(
            [*graph[node : SKOS.prefLabel]] or [*graph[node : RDFS.label]], label, options.language
        )
        for node, label in labels.items()
    ]
    return Parts(list(labels.values()), edges, names)


def _name(literals: list[Any], label: str, language: str | None) -> str:
    """In the language, or untagged. Another language is better than a code, but not than words."""
    tagged = sorted(
        ((getattr(x, "language", None) or "").lower(), x.strip()) for x in literals if x.strip()
    )
    wanted = (language or "en").lower()
    ranked = [text for tag, text in tagged if wanted in (tag, tag.partition("-")[0])]
    ranked += [text for tag, text in tagged if not tag]
    ranked += [text for _, text in tagged if _CODE.search(label)]
    return ranked[0] if ranked else label


def _parse(path: StrPath) -> Any:
    text = read_text(path, limit=MAX_BYTES).lstrip()
    is_xml = bool(_XML.match(text))
    if is_xml and "<!ENTITY" in text:
        _refuse_growing_entities(text, path)
    graph = require("rdflib", "An OWL or SKOS file").Graph()
    try:
        return graph.parse(
            data=text,
            format="xml" if is_xml else "turtle",
            publicID=f"file:///{Path(path).stem.replace(' ', '_')}",
        )
    except Exception as error:  # Its parsers raise many kinds, AssertionError among them.
        raise ValueError(
            f"{path} is not valid {'RDF/XML' if is_xml else 'Turtle'} "
            f"({' '.join(str(error).split())[:200]}). Save it as RDF/XML or Turtle."
        ) from None


def _refuse_growing_entities(text: str, path: StrPath) -> None:
    """Count what the entities expand to, in a pass that builds nothing."""
    left = min(MAX_ENTITY_GROWTH * len(text) + 1_000_000, MAX_BYTES)

    def spend(content: str, attributes: dict[str, str] | None = None) -> None:
        nonlocal left
        left -= (
            len(content)
            + (4 if attributes is not None else 0)
            + sum(map(len, (attributes or {}).values()))
        )
        if left < 0:
            raise expat.ExpatError(f"they pass the limit of {MAX_ENTITY_GROWTH} times its size")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.CharacterDataHandler = parser.StartElementHandler = spend
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise ValueError(f"{path}: its XML entities cannot be expanded: {error}.") from None

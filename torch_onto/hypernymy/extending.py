"""New terms from a file, placed in a taxonomy."""

from pathlib import Path

from .._messages import quoted
from ..io.files import read_lines, refuse_existing
from ..io.grid import csv_text
from ..taxonomy import Taxonomy
from ..taxonomy.formats.writing import WRITERS
from ..text.encoders import DEFAULT_ENCODER
from .growth import accept, suggest_parents


def extend_files(
    taxonomy: Taxonomy,
    terms: Path,
    texts: list[Path] | None,
    out: Path | None,
    least: float,
    top: int,
    encoder: str | None,
    overwrite: bool,
) -> tuple[str, str]:
    """The suggestions as CSV, and what became of them."""
    if out is not None:
        refuse_existing([] if overwrite else [out])
        if out.suffix.lower() not in WRITERS:
            raise ValueError(f"{out}: the suffix must be one of {quoted(WRITERS)}.")
    if not (new := read_lines(terms)):
        raise ValueError(f"{terms} has no terms. Put one on each line.")
    ranked = suggest_parents(
        taxonomy, new, texts or None, top=top, encoder=encoder or DEFAULT_ENCODER
    )
    rows = [
        [child, parent, taxonomy.name(parent), f"{score:.4f}", "".join(sentences[:1])]
        for own in ranked.values()
        for parent, child, score, sentences in own
    ]
    table = csv_text([["term", "parent", "name", "probability", "sentence"], *rows])
    if out is None:
        return table, "Pass --out to write the larger taxonomy."
    grown = accept(taxonomy, [best for best, *_ in ranked.values() if best.score >= least])
    grown.write(out)
    added = len(grown) - len(taxonomy)
    return table, f"{added} of {len(ranked)} terms reach {least:g}. Wrote {out}"

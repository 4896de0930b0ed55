"""The command that places new terms in a taxonomy."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .._messages import option


def extend(
    file: Annotated[Path, Argument(help="A taxonomy, in any format that can be shown.")],
    terms: Annotated[
        Path,
        Option(metavar="FILE", help="One term on each line, or the columns term and definition."),
    ],
    text: Annotated[
        list[Path] | None, Option(metavar="PATH", help="English text. May be repeated.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="For the larger taxonomy.")] = None,
    accept: Annotated[
        float, Option(min=0, max=1, help="The least probability at which a term joins it.")
    ] = 0.93,
    top: Annotated[int, Option(min=1, metavar="N", help="Parents to list for each term.")] = 3,
    encoder: Annotated[str | None, Option(metavar="NAME", help="A sentence encoder.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing file.")] = False,
) -> None:
    """Print the likeliest parents of new terms as CSV, and add those that are likely enough."""
    from ..hypernymy import extending, suggest_parents
    from ..io.files import refuse_existing
    from ..io.grid import csv_text
    from ..nn.backbones.pretrained import without_loading_bars
    from ..taxonomy import Taxonomy
    from ..text.encoders import DEFAULT_ENCODER

    taxonomy, definitions = Taxonomy.read(file), extending.read_terms(terms)
    existing = extending.existing_labels(taxonomy, list(definitions))
    new = {term: meaning for term, meaning in definitions.items() if term not in existing}
    if out is not None:
        refuse_existing([] if overwrite else [out])
        extending.check_output(taxonomy, new, out)
    with without_loading_bars():
        ranked = suggest_parents(
            taxonomy,
            new,
            text or None,
            definitions=new,
            top=top,
            encoder=encoder or DEFAULT_ENCODER,
        )
    sys.stdout.write(csv_text(extending.report_rows(taxonomy, ranked, existing, accept)))
    parents = {term: best.parent for term, (best, *_) in ranked.items() if best.score >= accept}
    print(f"{len(parents)} of {len(new)} new terms reach {accept:g}.", file=sys.stderr)
    if out is None:
        print(f"Pass {option('out')} to write the larger taxonomy.", file=sys.stderr)
    else:
        extending.with_terms(taxonomy, parents, new).write(out)
        print(f"Wrote {out}", file=sys.stderr)

"""The commands on taxonomy files."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from . import options as o

Format = StrEnum("Format", "edges children levels paths indented codes flat")
UnknownParents = StrEnum("UnknownParents", "drop add")
MultiParent = StrEnum("MultiParent", "all any")
Repeats = StrEnum("Repeats", "distinct same")

File = Annotated[Path, Argument(help="A table, outline, YAML, JSON, OBO, OWL, SKOS and so on.")]
Names = Annotated[Path | None, Option(metavar="FILE", help="Readable names for the ids.")]
Layout = Annotated[Format | None, Option(help="What a row or a line is. Usually found.")]
Parent = Annotated[str | None, o.column("The parents: a heading, or a position from 0.")]
Id = Annotated[str | None, o.column("The labels' ids.")]
Name = Annotated[str | None, o.column("Their names.")]
Levels = Annotated[list[str] | None, o.column("A level. Repeat it, from the coarsest.")]
Header = Annotated[bool | None, Option(help="Whether the first row is a header.")]
Language = Annotated[str | None, Option(metavar="CODE", help="Of the names in OWL or SKOS.")]
Repeated = Annotated[Repeats | None, Option(help="A name in two places: two labels, or one.")]
Parents = Annotated[MultiParent | None, Option(help="What a label with several parents is.")]
Unknown = Annotated[UnknownParents | None, Option(help="For parents that the file lacks.")]


def show(
    file: File,
    depth: Annotated[int | None, Option(min=1, metavar="N", help="Only this many levels.")] = None,
    names: Names = None,
    format: Layout = None,
    parent: Parent = None,
    id: Id = None,
    name: Name = None,
    levels: Levels = None,
    header: Header = None,
    sheet: o.Sheet = None,
    language: Language = None,
    repeats: Repeated = None,
    multi_parent: Parents = None,
    unknown_parents: Unknown = None,
) -> None:
    """Draw a taxonomy as a tree, and say how its file was read."""
    taxonomy = _read(**locals())
    print(f"{taxonomy.tree(levels=depth)}\n\n{taxonomy.account}")


def convert(
    file: File,
    out: Annotated[Path, Argument(help="A .json, .yaml, .csv, .tsv or .txt file.")],
    names: Names = None,
    format: Layout = None,
    parent: Parent = None,
    id: Id = None,
    name: Name = None,
    levels: Levels = None,
    header: Header = None,
    sheet: o.Sheet = None,
    language: Language = None,
    repeats: Repeated = None,
    multi_parent: Parents = None,
    unknown_parents: Unknown = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Write a taxonomy in another format, which every command reads without options."""
    taxonomy = _read(**locals())
    from ..io.files import refuse_existing

    refuse_existing([] if overwrite else [out])
    taxonomy.write(out)
    print(f"{taxonomy.account}\nWrote {taxonomy} to {out}", file=sys.stderr)


def _read(file: Path, parent: Any = None, **given: Any) -> Any:
    from ..taxonomy import Taxonomy

    options: Any = {
        key: str(value) if isinstance(value, StrEnum) else value
        for key, value in given.items()
        if key not in ("depth", "out", "overwrite") and value != []
    }
    return Taxonomy.read(file, parent=int(parent) if str(parent).isdecimal() else parent, **options)

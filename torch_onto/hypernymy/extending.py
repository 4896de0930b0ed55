"""New terms from a file, placed in a taxonomy: what ``torch-onto taxonomy extend`` does."""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

from .._messages import quoted
from ..io.files import check_writable, content_suffix, read_lines
from ..io.grid import WORKBOOKS, read_grid
from ..io.spelling import fold
from ..io.table import MAX_TITLE_LINES, table_with
from ..taxonomy import Taxonomy
from ..text.pairs import label_term
from ..text.terms import term_forms
from .growth import Suggestion

_NOTHING_FITS = 0.17
"""Here the odds that a term belongs nowhere are four times those assumed of any term."""
_TERM_HEADINGS = ("term", "terms", "name", "label")
_DEFINITION_HEADINGS = ("definition", "definitions", "description")


def read_terms(path: Path) -> dict[str, str]:
    """Each term of a file, with its definition or an empty string.

    The file has one term on each line, or is a table with the columns "term" and "definition".
    """
    lines = [] if content_suffix(path) in WORKBOOKS else read_lines(path)
    has_header = {"term", "definition"} <= {fold(cell) for cell in "".join(lines[:1]).split(",")}
    is_table = content_suffix(path) in (".csv", ".tsv", *WORKBOOKS) or "\t" in "".join(lines)
    terms = _table_terms(path) if is_table or has_header else dict.fromkeys(lines, "")
    if not terms:
        raise ValueError(f"{path} has no terms. Put one on each line.")
    return terms


def _table_terms(path: Path) -> dict[str, str]:
    grid = read_grid(path)
    is_one_column = not any(any(row[1:]) for row in grid.rows)
    cells = {
        fold(cell) for row in grid.rows[: 1 if is_one_column else MAX_TITLE_LINES] for cell in row
    }
    term = next((heading for heading in _TERM_HEADINGS if heading in cells), None)
    if is_one_column and cells.isdisjoint(_DEFINITION_HEADINGS):
        return {row[0]: "" for row in grid.rows[term is not None :]}
    if term is None:
        raise ValueError(
            f'{path} is a table, so it needs a header with "term" and, if there are any, '
            f'"definition". Its first row is {quoted(grid.rows[0])}.'
        )
    table = table_with(grid, [term], ragged=True)
    defining = [heading for heading in _DEFINITION_HEADINGS if heading in table]
    definitions = table.column(defining[0]) if defining else [""] * len(table)
    return dict(zip(table.text(term), definitions, strict=True))


def existing_labels(taxonomy: Taxonomy, terms: list[str]) -> dict[str, str]:
    """The label that each term already is, whatever its letter case or number."""
    labels = dict(zip(map(label_term, taxonomy.names), taxonomy, strict=True))
    labels.pop("", None)
    found = {term: term for term in terms if term in taxonomy}
    for term in terms:
        for form in filter(labels.__contains__, term_forms(label_term(term))):
            found.setdefault(term, labels[form])
    return found


def with_terms(
    taxonomy: Taxonomy, parents: dict[str, str], definitions: dict[str, str]
) -> Taxonomy:
    """The taxonomy with each term under its parent. Where ids are numbers, terms get the next."""
    ids = list(parents)
    if all(label.isdecimal() for label in taxonomy):
        first = max(map(int, [*taxonomy, *filter(str.isdecimal, taxonomy.names)])) + 1
        ids = [str(first + row) for row in range(len(parents))]
    return taxonomy.extend(
        zip(parents.values(), ids, strict=True),
        names=dict(zip(ids, parents, strict=True)),
        descriptions={label: definitions[term] for label, term in zip(ids, parents, strict=True)},
    )


def check_output(taxonomy: Taxonomy, definitions: dict[str, str], out: Path) -> None:
    """Refuse, before any term is placed, a file that could not hold the result."""
    check_writable(out)
    trial = with_terms(taxonomy, dict.fromkeys(definitions, taxonomy.labels[0]), definitions)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        try:
            trial.write(Path(folder) / out.name)
        except ValueError as error:
            raise ValueError(str(error).replace(str(Path(folder) / out.name), str(out))) from None


def report_rows(
    taxonomy: Taxonomy, ranked: dict[str, list[Suggestion]], existing: dict[str, str], least: float
) -> Iterator[list[str]]:
    """A header, and a row for each suggestion. A term's first row has the verdict on it."""
    yield ["term", "parent", "name", "probability", "sentence", "path", "verdict"]
    for term, label in existing.items():
        yield [term, "", "", "", "", _path(taxonomy, label), "exists"]
    for term, suggestions in ranked.items():
        verdict = _verdict(suggestions[0], least)
        for parent, _, score, sentences, _ in suggestions:
            shown = [taxonomy.name(parent), f"{score:.4f}", "".join(sentences[:1])]
            yield [term, parent, *shown, _path(taxonomy, parent), verdict]
            verdict = ""


def _verdict(best: Suggestion, least: float) -> str:
    if best.score >= least:
        return "add"
    return "nothing fits" if best.nothing_fits > _NOTHING_FITS else "review"


def _path(taxonomy: Taxonomy, label: str) -> str:
    steps = [label]
    while parents := taxonomy.parents(steps[-1]):
        steps.append(parents[0])
    return " > ".join(map(taxonomy.name, reversed(steps)))

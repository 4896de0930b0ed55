"""Labelled samples, from a user's files."""

import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._messages import option, quoted
from ..io import Account, StrPath
from ..io.files import visible_files
from ..samples import LabelForm, SampleLabels, read_labels
from ..taxonomy import Taxonomy
from ..train.tuning import head_options
from .arrays import is_array, read_array
from .choosing import array_for, labelled_samples, training_samples
from .samples import FILE_SUFFIXES, Samples
from .screening import leaving_out, with_related
from .settings import Settings
from .unlabelled import text_columns, values_for


def read_samples(
    data: StrPath,
    taxonomy: Taxonomy | StrPath | None = None,
    labels: StrPath | None = None,
    **options: Any,
) -> Samples:
    """Read and encode training data exactly as :func:`train` does.

    Each file is parsed once. Row counters and copies of the label are left out, and samples that
    must stay on one side of a split are found. Print the result to see what was decided.

    Args:
        data: A table, a folder of images or recordings, a ``.npy`` or sparse ``.npz`` array,
            or an ARFF, libsvm or fastText file.
        taxonomy: The labels, or their file. By default it comes from the samples' labels: paths,
            level columns, classes or nested folders.
        labels: A label file, or an array of targets. By default the labels are in ``data``.
        **options: Those of :class:`Settings`.

    Returns:
        The samples, with their targets and a model's inputs.

    Example:
        >>> path = getfixture("tmp_path") / "pets.csv"
        >>> _ = path.write_text("weight,label\\n31.5,dog\\n4.2,cat\\n")
        >>> samples = read_samples(path, Taxonomy.from_dict({"animal": ["dog", "cat"]}))
        >>> samples.inputs.tolist(), samples.accounts[0].roles
        ([[31.5], [4.2]], {'label': 'label', 'weight': 'feature'})
    """
    data, settings, given = Path(data), Settings(**options), read_taxonomy(taxonomy)
    holds, others = _files_in(data) if data.is_dir() else (None, [])
    rows = _read_rows(data, labels, given, settings, holds)
    rows = replace(rows, account=leaving_out(rows.account, others, f"no {holds}"))
    _check_empty_cells(rows, settings)
    source = given.account if given else _taxonomy_account(rows)
    samples = training_samples(data, rows, settings, holds)
    samples = with_related(samples, rows) if len(samples) else samples
    return replace(samples, accounts=(*filter(None, [source]), *samples.accounts))


def read_labelled(
    data: StrPath,
    labels: StrPath | None,
    taxonomy: Taxonomy,
    settings: Settings,
    kind: Any,
    form: LabelForm | None = None,
) -> Samples:
    """Read and encode labelled data for a model whose training labels had this ``form``."""
    data = Path(data)
    if data.exists() and data.is_dir() != (kind.holds in FILE_SUFFIXES):
        folder = "a folder of images" if kind.holds == "images" else "a folder of audio"
        wanted = "a file, not a folder" if data.is_dir() else folder
        raise ValueError(f"{data} is not what this model learned from. Give {wanted}.")
    roles = getattr(kind, "roles", {})
    categories = [heading for heading, role in roles.items() if role == "category"]
    settings = replace(settings, text=text_columns(kind), category=categories)
    rows = _read_rows(data, labels, taxonomy, settings, kind.holds, form)
    if rows.unseen:
        paths = dict.fromkeys(" > ".join(path) for own in rows.unseen.values() for path in own)
        warnings.warn(
            f"{len(rows.unseen):,} of {len(rows):,} samples have labels that the model has never "
            f"seen, and count as errors: {quoted(paths, most=3)}.",
            stacklevel=3,
        )
    if data.is_dir():
        values = rows.files(data, suffixes=FILE_SUFFIXES[kind.holds])
    elif is_array(data) and kind.holds == "numbers":
        values = array_for(data, rows, kind.width)
    else:
        values = values_for(kind, rows)
    return kind.encode(labelled_samples(rows, values, set(getattr(kind, "columns", None) or ())))


def read_taxonomy(taxonomy: Taxonomy | StrPath | None) -> Any:
    if taxonomy is None or isinstance(taxonomy, Taxonomy):
        return taxonomy
    try:
        return Taxonomy.read(taxonomy)
    except ValueError as error:
        raise ValueError(
            f"{error} (Options for reading a taxonomy go to torch-onto taxonomy convert, or to "
            "Taxonomy.read.)"
        ) from None


def _files_in(folder: Path) -> tuple[str, list[str]]:
    """Which kind of sample most of a folder's files are, and the counts of its other files."""
    counts = Counter(file.suffix.lower() for file in visible_files(folder))
    sizes = {holds: sum(counts[suffix] for suffix in own) for holds, own in FILE_SUFFIXES.items()}
    if not sizes[holds := max(sizes, key=sizes.__getitem__)]:
        suffixes = ", ".join(suffix for own in FILE_SUFFIXES.values() for suffix in own)
        raise ValueError(f"{folder} has no files that end in {suffixes}.")
    others = sorted(counts.keys() - FILE_SUFFIXES[holds])
    return holds, [f"{counts[suffix]:,} of *{suffix}" for suffix in others]


def _taxonomy_account(rows: SampleLabels) -> Account:
    tax, form = rows.taxonomy, rows.form
    if len(tax.leaves) < 2 and len(set(rows.targets.sum(axis=1))) < 2:
        raise ValueError(
            f'{rows.account.path}: every sample has the label "{tax.names[-1]}". Add others.'
        )
    layouts = {
        "labels": "the labels' names",
        "paths": f'paths with "{form.mark}"' if form.headings else "the folders",
        "levels": "a column for each level",
        "lists": "lists that are paths",
    }
    several = f', with "{form.separator}" between several' * bool(form.separator.strip())
    counts = {"labels": len(tax), "roots": len(tax.roots), "levels": len(tax.levels)}
    return Account("the taxonomy", f"from {layouts[form.layout]}{several}", counts)


def _read_rows(
    data: Path,
    labels: StrPath | None,
    taxonomy: Taxonomy | None,
    settings: Settings,
    holds: str | None,
    form: LabelForm | None = None,
) -> SampleLabels:
    path = Path(labels or data)
    if not data.exists():
        raise FileNotFoundError(f"{data} does not exist.")
    if is_array(path):
        if labels is None:
            raise ValueError(f"{path} is an array, which holds no labels. Give {option('labels')}.")
        if settings.group or not is_array(data):
            needs = option("group") if settings.group else data
            raise ValueError(f"{needs} needs a table of labels, not {path}.")
        if taxonomy is None:
            raise ValueError(f"{path} does not name its labels. Give {option('taxonomy')}.")
        targets = taxonomy.complete(read_array(path), partial=settings.partial)
        ids = list(map(str, range(targets.shape[0])))
        account = Account(str(path), "an array of targets", {"samples": len(ids)})
        return SampleLabels(taxonomy, ids, targets, account=account)
    is_separate = not (data.is_dir() or is_array(data) or data.samefile(path))
    return read_labels(
        path,
        taxonomy,
        id=settings.id,
        label=settings.label,
        group=settings.group,
        text=settings.text,
        category=settings.category,
        ignore=settings.ignore,
        inputs=data if is_separate else None,
        votes=settings.votes,
        partial=settings.partial,
        empty=settings.empty,
        sheet=settings.sheet,
        suffixes=FILE_SUFFIXES.get(holds or ""),
        form=form,
    )


def _check_empty_cells(rows: SampleLabels, settings: Settings) -> None:
    """An empty cell is "no label" only among samples that have any number of labels."""
    empty = np.flatnonzero(rows.empty & rows.labelled)
    if settings.empty is not None or settings.multi_label or not len(empty):
        return
    filled = rows.targets[rows.labelled & ~rows.empty]
    is_multi_label = head_options(rows.taxonomy, filled, settings.multi_label)["multi_label"]
    if is_multi_label and (rows.table is None or len(empty) <= filled.shape[0]):
        return
    raise ValueError(
        f"{rows.account.path}: {len(empty):,} of {len(rows):,} samples have an empty label cell, "
        f'the first being "{rows.ids[empty[0]]}". If nobody has labelled them yet, pass '
        f"{option('empty', 'unlabelled')}. If they have none of the labels, pass "
        f"{option('empty', 'absent')}."
    )

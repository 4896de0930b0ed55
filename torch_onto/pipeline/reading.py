"""Labelled samples, from a user's files."""

import warnings
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._messages import option, quoted
from ..io import Account, StrPath
from ..io.files import visible_files
from ..nn.backbones.image import DEFAULT_IMAGE_ENCODER, ImageEncoder
from ..nn.backbones.pretrained import PretrainedEncoder
from ..nn.backbones.text import TextEncoder
from ..samples import LabelForm, SampleLabels, read_labels
from ..taxonomy import Taxonomy
from ..text.encoders import DEFAULT_ENCODER
from ..train.few_labels.names import check_usable_names, has_usable_names
from ..train.tuning import head_options
from . import kinds
from .arrays import checked_matrix, is_array, read_array, rows_in_order
from .kinds.image import thumbnails
from .samples import FILE_SUFFIXES, Samples
from .screening import leaving_out, with_related, without_leaks
from .settings import Settings
from .unlabelled import values_for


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
    rows = _read_rows(data, labels, given, settings, settings.text, holds)
    rows = replace(rows, account=leaving_out(rows.account, others, f"no {holds}"))
    taxonomy = rows.taxonomy
    _check_empty_cells(rows, settings)
    id = next(iter(rows.account.headings("id")), None)
    column = None if data.is_dir() or is_array(data) else _text_column(rows, settings)
    if column is None and holds != "images" and settings.fine_tune and settings.encoder is None:
        raise ValueError(
            f"Only a pretrained encoder can be fine-tuned. Name one with {option('encoder')}."
        )
    kind: Any
    if holds == "images":
        samples = _samples(rows, rows.files(data, suffixes=FILE_SUFFIXES[holds]), used=[])
        small = thumbnails(samples.values)
        network = ImageEncoder.from_name(settings.encoder or DEFAULT_IMAGE_ENCODER)
        kind = kinds.ImageInputs(network.framing)
        samples = replace(kind.encode(samples), values=small, encoder=network)
    elif holds == "recordings":
        samples = _samples(rows, rows.files(data, suffixes=FILE_SUFFIXES[holds]), used=[])
        kind = kinds.AudioInputs.learn(samples, settings.seconds, settings.encoder)
        if settings.encoder is not None:
            encoder = PretrainedEncoder.from_name(settings.encoder, share=kind.share)
            samples = replace(samples, encoder=encoder)
    elif column is not None:
        if not rows.labelled.any():
            check_usable_names(taxonomy)
        text = TextEncoder.from_name(settings.encoder or DEFAULT_ENCODER)
        kind = kinds.TextInputs(column, text.tokenizer, text.tokens, id, text.prompt)
        uses_rest = has_usable_names(taxonomy) and not settings.fine_tune
        samples = _samples(rows, values_for(kind, rows), [column], keep_unlabelled=uses_rest)
        rest = samples.unlabelled and kind.encode(samples.unlabelled)
        samples = replace(samples, encoder=text.network, unlabelled=rest)
    elif settings.encoder is not None:
        raise ValueError(f"An encoder needs texts. Name their column with {option('text')}.")
    else:
        names = None if is_array(data) else rows.feature_names
        values = _array(data, rows) if is_array(data) else rows.features()
        samples, names = without_leaks(_samples(rows, values, set(names or ())), names)
        kind = kinds.TableInputs(samples.values.shape[1], names, id if names else None)
    samples = samples if samples.kind else kind.encode(samples)
    samples = with_related(samples, rows) if len(samples) else samples
    source = given.account if given else _taxonomy_account(rows)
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
    rows = _read_rows(
        data, labels, taxonomy, settings, getattr(kind, "column", None), kind.holds, form
    )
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
        values = _array(data, rows, kind.width)
    else:
        values = values_for(kind, rows)
    return kind.encode(_samples(rows, values, set(getattr(kind, "columns", None) or ())))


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
    text: str | None,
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
        text=text,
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


def _text_column(rows: SampleLabels, settings: Settings) -> str | None:
    """The column that was named, or else the file's only input if that holds texts."""
    texts = rows.account.headings("text")
    if settings.text is not None and rows.table is not None:
        return rows.table.heading(settings.text)
    if texts and (len(texts) > 1 or rows.feature_names) and rows.matrix is None:
        raise ValueError(
            f"{rows.account.path} has texts in {quoted(texts)}. Classify one column of them with "
            f"{option('text', texts[0])}, or leave them out with {option('ignore')}."
        )
    return texts[0] if texts and rows.matrix is None else None


def _array(path: Path, rows: SampleLabels, width: int | None = None) -> Any:
    values = read_array(path)
    return rows_in_order(checked_matrix(values, width or values.shape[1], path), rows.ids, path)


def _samples(
    rows: SampleLabels, values: Any, used: Collection[str], *, keep_unlabelled: bool = False
) -> Samples:
    """The samples that somebody has labelled. ``used`` are the headings of their values."""
    labelled, rest = np.flatnonzero(rows.labelled), np.flatnonzero(~rows.labelled)
    if not ((rows.targets.data == 1).any() or rows.unseen) and (
        len(labelled) or not keep_unlabelled
    ):
        raise ValueError(
            f"{rows.account.path} gives no sample a label. If it has a column of labels, name it "
            f"with {option('label')}. Only texts with a frozen encoder can do without labels."
        )
    others = {h: role for h, role in rows.account.roles.items() if h not in used}
    unused = [h for h, role in others.items() if role in ("feature", "text", "category")]
    account = leaving_out(rows.account, unused, "no input of this kind of model")
    groups = np.array(rows.ids) if rows.groups is None else rows.groups
    whole = Samples(rows.ids, values, rows.targets, groups, segments=rows.segments)
    samples = _some_of(whole, labelled) if len(rest) else whole
    unseen = {row: rows.unseen[id] for row, id in enumerate(samples.ids) if id in rows.unseen}
    samples = replace(samples, taxonomy=rows.taxonomy, form=rows.form, unseen=unseen)
    if not len(rest):
        return replace(samples, accounts=(account,))
    if not keep_unlabelled:
        account = leaving_out(account, [f"{len(rest)} samples"], "nobody has labelled them")
        return replace(samples, accounts=(account,))
    # While the labelling is unfinished, "animal" leaves open which animal it is.
    targets = rows.taxonomy.complete(samples.targets, partial=True)
    account = replace(account, counts={**account.counts, "unlabelled": len(rest)})
    return replace(samples, targets=targets, unlabelled=_some_of(whole, rest), accounts=(account,))


def _some_of(samples: Samples, rows: np.ndarray) -> Samples:
    values, segments = samples.values, samples.segments
    return Samples(
        [samples.ids[row] for row in rows],
        values[rows] if hasattr(values, "shape") else [values[row] for row in rows],
        samples.targets[rows],
        samples.groups[rows],
        segments=None if segments is None else segments[rows],
    )

"""Which kind of input some training data is, and its samples as that kind encodes them."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._messages import option, quoted
from ..nn.backbones.image import DEFAULT_IMAGE_ENCODER, ImageEncoder
from ..nn.backbones.pretrained import PretrainedEncoder
from ..samples import SampleLabels
from ..samples.labels import INPUT_ROLES
from ..train.encoding import WORDS_ALONE, text_encoder
from ..train.few_labels.names import check_usable_names, has_usable_names
from . import kinds
from .arrays import checked_matrix, is_array, read_array, rows_in_order
from .frames import typed_frame
from .kinds.image import thumbnails
from .samples import FILE_SUFFIXES, Samples
from .screening import is_unique, leaving_out, useless_columns, without_leaks
from .settings import Settings
from .unlabelled import text_columns, values_for

_INSTALL = 'pip install "torch-onto[encoders]"'


def training_samples(
    data: Path, rows: SampleLabels, settings: Settings, holds: str | None
) -> Samples:
    """``holds`` is the kind of the files, if ``data`` is a folder."""
    if holds is not None:
        samples = labelled_samples(rows, rows.files(data, suffixes=FILE_SUFFIXES[holds]), used=[])
        return (_of_images if holds == "images" else _of_recordings)(samples, settings)
    if is_array(data):
        return _of_numbers(rows, array_for(data, rows), None, settings)
    if rows.matrix is not None and not settings.text:
        return _of_numbers(rows, rows.matrix, rows.feature_names, settings)
    rows = _with_useful_columns(rows, settings)
    roles = _input_roles(rows)
    if set(roles.values()) <= {"number"}:
        return _of_numbers(rows, rows.features(), list(roles), settings)
    if not (texts := rows.account.headings("text")):
        _refuse_encoder(settings)
    elif not rows.labelled.any():
        check_usable_names(rows.taxonomy)
    if settings.fine_tune and len(texts) > 1:
        raise ValueError(
            f"Fine-tuning takes one column of texts, but {rows.account.path} has {quoted(texts)}. "
            f"Choose one with {option('text', texts[0])}."
        )
    encoder = text_encoder(settings.encoder) if texts else None
    if encoder is not None and (len(roles) == 1 or settings.fine_tune):
        kind = kinds.TextInputs(
            texts[0], encoder.tokenizer, encoder.tokens, _id(rows), encoder.prompt
        )
        return _encoded(rows, values_for(kind, rows), kind, encoder.network, settings)
    if settings.fine_tune:
        raise ValueError(
            f"Fine-tuning needs an encoder, not words alone. It comes with {_INSTALL}."
        )
    return _of_columns(rows, roles, encoder, settings)


def _of_images(samples: Samples, settings: Settings) -> Samples:
    if settings.encoder == WORDS_ALONE:
        raise ValueError(f"Images need an encoder. Leave out {option('encoder', WORDS_ALONE)}.")
    small = thumbnails(samples.values)
    encoder = ImageEncoder.from_name(settings.encoder or DEFAULT_IMAGE_ENCODER)
    return replace(
        kinds.ImageInputs(encoder.framing).encode(samples), values=small, encoder=encoder
    )


def _of_recordings(samples: Samples, settings: Settings) -> Samples:
    name = _named_encoder(settings)
    kind = kinds.AudioInputs.learn(samples, settings.seconds, name)
    encoder = name and PretrainedEncoder.from_name(name, share=kind.share)
    return kind.encode(replace(samples, encoder=encoder))


def _of_numbers(
    rows: SampleLabels, values: Any, names: list[str] | None, settings: Settings
) -> Samples:
    _refuse_encoder(settings)
    samples, names = without_leaks(labelled_samples(rows, values, set(names or ())), names)
    kind = kinds.TableInputs(samples.values.shape[1], names, _id(rows) if names else None)
    return kind.encode(samples)


def _of_columns(rows: SampleLabels, roles: Any, encoder: Any, settings: Settings) -> Samples:
    frame, spellings = _frame(rows, roles, settings)
    kind = kinds.ColumnInputs(roles, _id(rows), spellings)
    samples = _encoded(rows, frame, kind, encoder, settings)
    [account] = samples.accounts
    if "text" in roles.values() and encoder is None and settings.encoder is None:
        account = leaving_out(account, ["the texts' vectors"], f"they need {_INSTALL}")
    orders = {h: f"date, {spellings[h]}" for h in account.headings("date") if h in spellings}
    return replace(samples, accounts=(replace(account, roles={**account.roles, **orders}),))


def _encoded(
    rows: SampleLabels, values: Any, kind: Any, encoder: Any, settings: Settings
) -> Samples:
    """Where texts can be matched with the labels' names, samples without labels are of use too."""
    uses_rest = bool(text_columns(kind)) and has_usable_names(rows.taxonomy)
    uses_rest = uses_rest and not settings.fine_tune
    samples = labelled_samples(rows, values, kind.columns, keep_unlabelled=uses_rest)
    rest = samples.unlabelled and kind.encode(samples.unlabelled)
    return kind.encode(replace(samples, encoder=encoder, unlabelled=rest))


def _with_useful_columns(rows: SampleLabels, settings: Settings) -> SampleLabels:
    """Leave out the texts that were not chosen, and in a mixed table what would leak."""
    account, table = rows.account, rows.table
    named = [table.heading(h) for h in (*settings.text, *settings.category) if table and h in table]
    if settings.text:
        # One text that is named stands alone, so that its model takes plain texts and exports.
        rivals = _input_roles(rows) if len(named) == 1 else account.headings("text")
        others = [heading for heading in rivals if heading not in named]
        account = leaving_out(account, others, f"not named by {option('text')}")
    roles = _input_roles(replace(rows, account=account))
    if len(roles) > 1 and set(roles.values()) != {"number"} and rows.labelled.any():
        frame = _frame(rows, roles, settings)[0][rows.labelled]
        reasons = useless_columns(frame, roles, rows.targets[rows.labelled])
        for heading in (heading for heading in roles if heading not in named):
            if heading in reasons:
                account = leaving_out(account, [heading], reasons[heading])
            elif roles[heading] == "category" and not settings.text and is_unique(frame[heading]):
                # No value will come again, but a word of it may.
                account = replace(account, roles={**account.roles, heading: "text"})
    return replace(rows, account=account)


def _input_roles(rows: SampleLabels) -> dict[str, str]:
    """In the table's order."""
    roles = ((h, rows.account.roles.get(h)) for h in (rows.table.header if rows.table else ()))
    return {h: "number" if role == "feature" else role for h, role in roles if role in INPUT_ROLES}


def _frame(rows: Any, roles: dict[str, str], settings: Settings) -> tuple[Any, dict[str, str]]:
    dates = [heading for heading, role in roles.items() if role == "date" and settings.dates]
    return typed_frame(rows.table, roles, dict.fromkeys(dates, settings.dates))


def _id(rows: SampleLabels) -> str | None:
    return next(iter(rows.account.headings("id")), None)


def _named_encoder(settings: Settings) -> str | None:
    name = None if settings.encoder == WORDS_ALONE else settings.encoder
    if settings.fine_tune and name is None:
        raise ValueError(
            f"Only a pretrained encoder can be fine-tuned. Name one with {option('encoder')}."
        )
    return name


def _refuse_encoder(settings: Settings) -> None:
    if _named_encoder(settings):
        raise ValueError(f"An encoder needs texts. Name their column with {option('text')}.")


def array_for(path: Path, rows: SampleLabels, width: int | None = None) -> Any:
    values = read_array(path)
    return rows_in_order(checked_matrix(values, width or values.shape[1], path), rows.ids, path)


def labelled_samples(
    rows: SampleLabels, values: Any, used: Collection[str], *, keep_unlabelled: bool = False
) -> Samples:
    """The samples that somebody has labelled. ``used`` are the headings of their values."""
    labelled, rest = np.flatnonzero(rows.labelled), np.flatnonzero(~rows.labelled)
    if not ((rows.targets.data == 1).any() or rows.unseen) and (
        len(labelled) or not keep_unlabelled
    ):
        raise ValueError(
            f"{rows.account.path} gives no sample a label. If it has a column of labels, name it "
            f"with {option('label')}. Only texts can do without labels, and not in fine-tuning."
        )
    others = {h: role for h, role in rows.account.roles.items() if h not in used}
    unused = [h for h, role in others.items() if role in INPUT_ROLES]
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
        getattr(values, "iloc", values)[rows]
        if hasattr(values, "shape")
        else [values[row] for row in rows],
        samples.targets[rows],
        samples.groups[rows],
        segments=None if segments is None else segments[rows],
    )

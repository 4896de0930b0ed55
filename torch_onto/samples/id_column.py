"""Which column names the samples, and whether rows that repeat its value are one sample."""

from .._messages import option, quoted
from ..io.spelling import fold
from .columns import ID_ROLES, Columns, is_fraction
from .headings import FILE_NAME, suggested_role


def find_id(columns: Columns, *, merging: bool) -> str | None:
    """The column that names the samples. Rows that repeat its value must be one sample."""
    if columns.having("id"):
        return columns.having("id")[0]
    questions = []
    for heading in _id_candidates(columns):
        key = [heading, *columns.having("start"), *columns.having("end")]
        is_file = columns.share(heading, FILE_NAME.fullmatch) > 0.5
        if columns.distinct(key) < len(columns.table):
            if not (merging and (is_file or suggested_role(heading) in ID_ROLES)):
                continue
            differ, is_open = _differences(columns, key, is_file)
            if differ:
                questions += [(heading, differ)] * (is_open and heading not in columns.roles)
                continue
        is_worded = not is_file and columns.share(heading, lambda cell: " " in cell) > 0.5
        is_thing = suggested_role(heading) == "sample" and not fold(heading).endswith("id")
        is_name = suggested_role(heading) == "name" or (is_thing and is_worded)
        is_text = is_name and columns.kind(heading) == "text"
        columns.roles[heading] = "text" if is_text else "id"
        return heading
    for heading, differ in questions:
        raise ValueError(
            f'{columns.table.path}: rows with the same "{heading}" differ in {quoted(differ)}. '
            f"Make them one sample with {option('id', heading)}, or keep them apart with "
            f"{option('group', heading)} or {option('ignore', heading)}."
        )
    return None


def _differences(columns: Columns, key: list[str], is_file: bool) -> tuple[list[str], bool]:
    """The inputs that tell rows with one key apart, and whether they may yet be one sample."""
    distinct = columns.distinct(key)
    others = [heading for heading in columns.free() if not columns.is_headed_as_id(heading)]
    differ = [heading for heading in others if columns.distinct([*key, heading]) > distinct]
    texts = [heading for heading in differ if columns.kind(heading) == "text"]
    adds_labels = columns.distinct([*key, *columns.having("label")]) > distinct
    if columns.having("annotator") or columns.having("presence") or (is_file and adds_labels):
        return texts, True  # The other columns describe an annotation, such as its box.
    is_sample = suggested_role(key[0]) == "sample" and adds_labels and not texts
    return differ, is_file or fold(key[0]) == "id" or (is_sample and fold(key[0]) != "item")


def _id_candidates(columns: Columns) -> list[str]:
    """From the surest heading to none at all."""
    files = [h for h in columns.free("file") if columns.kind(h) != "feature" or "name" in fold(h)]
    samples = columns.free("sample")
    samples = [heading for heading in samples if "sample" in fold(heading)] or samples
    ids = [heading for heading in samples if fold(heading).endswith("id")]
    if not files and len({columns.distinct([heading]) for heading in ids}) > 1:
        raise ValueError(
            f"{columns.table.path}: any of {quoted(ids)} may be the sample. Choose with "
            f"{option('id')}."
        )
    others = sorted(columns.free("id"), key=lambda heading: -columns.distinct([heading]))
    media = columns.free(None) + columns.having("group")
    media = [heading for heading in media if columns.share(heading, FILE_NAME.fullmatch) > 0.5]
    first = [h for h in columns.free(None)[:1] if h == columns.table.header[0]]
    first = [heading for heading in first if columns.kind(heading) in ("category", "date")]
    found = [*files, *ids, *samples, *others, *media, *columns.free("name"), *first]
    # Only a sure heading makes an empty cell a fault in the file.
    found = [h for h in found if h in files + ids or all(columns.table.column(h))]
    return [h for h in found if h in ids or not _is_measured(columns, h)]


def _is_measured(columns: Columns, heading: str) -> bool:
    """Fractions name no sample, and nor do the 0s and 1s of a flag such as "video"."""
    if columns.share(heading, is_fraction):
        return True
    is_flag = len(columns.table) > 2 and set(columns.table.column(heading)) == {"0", "1"}
    return is_flag and not columns.is_headed_as_id(heading)

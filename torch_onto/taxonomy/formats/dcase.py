"""The taxonomy file of DCASE's urban sound tagging task."""

from typing import Any, NamedTuple

from ..._messages import errors_at
from ...io import StrPath, read_yaml
from .parts import Parts


class DcaseGroup(NamedTuple):
    """A coarse tag and its fine tags, spelled as in the challenge's prediction files."""

    coarse: str
    fine: list[str]
    incomplete: str | None
    """The tag that means "this coarse class, fine class unknown". It is not a label."""


def is_dcase(document: Any) -> bool:
    return isinstance(document, dict) and all(
        isinstance(document.get(level), dict) and any(key.isdigit() for key in document[level])
        for level in ("coarse", "fine")
    )


def read_dcase_groups(path: StrPath) -> list[DcaseGroup]:
    document = read_yaml(path)
    with errors_at(path):
        return dcase_groups(document)


def dcase_groups(document: Any) -> list[DcaseGroup]:
    if not is_dcase(document) or len(document) != 2:
        raise ValueError('A DCASE taxonomy has two numbered mappings, "coarse" and "fine".')
    coarse, fine = document["coarse"], document["fine"]
    for number in sorted(coarse.keys() ^ fine.keys()):
        raise ValueError(f'Group {number} must be under both "coarse" and "fine".')
    groups = []
    for number, name in coarse.items():
        members = fine[number] if isinstance(fine[number], dict) else {"": None}
        if not all(isinstance(text, str) for text in (name, *members.values())):
            raise ValueError(f"Group {number} needs a coarse name and numbered fine names.")
        tags = {key.upper(): f"{number}-{key.upper()}_{text}" for key, text in members.items()}
        incomplete = tags.pop("X", None)
        groups.append(DcaseGroup(f"{number}_{name}", list(tags.values()), incomplete))
    return groups


def dcase_tags(groups: list[DcaseGroup]) -> list[str]:
    """Every tag, in the column order of the challenge's files."""
    fine = [tag for group in groups for tag in (*group.fine, group.incomplete) if tag]
    return fine + [group.coarse for group in groups]


def dcase_parts(groups: list[DcaseGroup]) -> Parts:
    edges = [(group.coarse, tag) for group in groups for tag in group.fine]
    labels = [group.coarse for group in groups] + [tag for _, tag in edges]
    return Parts(labels, edges, [label.partition("_")[2] for label in labels])

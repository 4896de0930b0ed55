"""YAML as dicts, lists and strings.

PyYAML's loaders turn ``no`` and ``010`` into other things, drop repeated keys and recurse, so
this builds the tree from the parser's events.
"""

from dataclasses import dataclass
from typing import Any

import yaml

from .files import StrPath, read_text

MAX_NODES = 5_000_000
MAX_DEPTH = 500


@dataclass
class _Collection:
    value: dict[str, Any] | list[Any]
    anchor: str | None = None
    nodes_before: int = 0
    key: str | None = None


class _TreeBuilder:
    def __init__(self) -> None:
        self.documents: list[Any] = []
        self.open = [_Collection(self.documents)]
        self.anchors: dict[str | None, tuple[Any, int]] = {}
        self.nodes = 0

    def take(self, event: yaml.Event) -> None:
        if isinstance(event, yaml.ScalarEvent):
            self.anchors[event.anchor] = (event.value, 1)
            self._add(None if self._is_null(event) else event.value, 1)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise ValueError(f'"*{event.anchor}" must follow the whole of "&{event.anchor}"')
            self._add(*self.anchors[event.anchor])
        elif isinstance(event, yaml.CollectionStartEvent):
            value: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
            self._add(value, 1)
            self.open.append(_Collection(value, event.anchor, self.nodes - 1))
            if len(self.open) > MAX_DEPTH:
                raise ValueError(f"the nesting is deeper than the limit of {MAX_DEPTH:,}")
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self.open.pop()
            self.anchors[done.anchor] = (done.value, self.nodes - done.nodes_before)

    def _is_null(self, event: yaml.ScalarEvent) -> bool:
        # "null" is how programs write "no children"; as a key or a list item it is a name.
        spellings = ("", "~", "null") if self.open[-1].key is not None else ("", "~")
        return not event.style and event.value in spellings

    def _add(self, value: Any, nodes: int) -> None:
        self.nodes += nodes
        if self.nodes > MAX_NODES:
            raise ValueError(f"with aliases expanded, it passes the limit of {MAX_NODES:,} entries")
        parent = self.open[-1]
        if isinstance(parent.value, list):
            parent.value.append(value)
        elif parent.key is not None:
            parent.value[parent.key], parent.key = value, None
        elif not isinstance(value, str):
            raise ValueError("a key must be a name, not empty, a list or a mapping")
        elif value == "<<":
            raise ValueError('merge keys ("<<") are not read. Write the entries out')
        elif value in parent.value:
            raise ValueError(f'the key "{value}" is repeated. Merge its entries or rename one')
        else:
            parent.key = value


def read_yaml(path: StrPath, *, limit: int | None = None) -> Any:
    """Read one YAML document. Scalars stay strings, and a repeated key is an error.

    Args:
        path: The file.
        limit: The most bytes that it may have, unpacked.
    """
    builder = _TreeBuilder()
    parser = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
    try:
        for event in yaml.parse(read_text(path, limit=limit), Loader=parser):
            try:
                builder.take(event)
            except ValueError as error:
                mark: Any = event.start_mark
                raise ValueError(f"{path}, line {mark.line + 1}: {error}.") from None
    except yaml.YAMLError as error:
        detail = " ".join(str(error).replace(' in "<unicode string>",', " at").split())
        raise ValueError(f"{path} is not valid YAML: {detail}") from None
    documents = [document for document in builder.documents if document is not None]
    if len(documents) != 1:
        raise ValueError(f"{path} must hold one YAML document, but holds {len(documents)}.")
    return documents[0]

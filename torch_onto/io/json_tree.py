"""JSON as dicts, lists and strings, like :mod:`yaml_tree`."""

import json
from typing import Any

from .._messages import repeated
from .files import StrPath, content_suffix, read_text
from .yaml_tree import MAX_DEPTH


def read_json(path: StrPath, *, limit: int | None = None) -> Any:
    """Numbers stay as they are spelled, and a repeated key is an error. JSON lines give a list."""
    text = read_text(path, limit=limit)
    if content_suffix(path) in (".jsonl", ".ndjson"):
        lines = enumerate(text.split("\n"))
        return [_parse(line, path, above) for above, line in lines if line.strip()]
    return _parse(text, path, 0)


def _parse(text: str, path: StrPath, lines_above: int) -> Any:
    try:
        return json.loads(
            text, object_pairs_hook=_unique, parse_int=str, parse_float=str, parse_constant=_null
        )
    except json.JSONDecodeError as error:
        line = lines_above + error.lineno
        raise ValueError(f"{path}, line {line}: this is not valid JSON ({error.msg}).") from None
    except KeyError as error:
        raise ValueError(
            f'{path}: the key "{error.args[0]}" is repeated. Merge its entries or rename one.'
        ) from None
    except RecursionError:
        raise ValueError(f"{path}: the nesting is deeper than the limit of {MAX_DEPTH}.") from None


def _unique(items: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(items)
    if len(mapping) < len(items):
        raise KeyError(repeated(key for key, _ in items)[0])
    return mapping


def _null(_: str) -> None:
    """NaN, which pandas writes for a missing value."""

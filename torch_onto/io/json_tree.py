"""JSON as dicts, lists and strings, like :mod:`yaml_tree`."""

import json
from typing import Any

from .._messages import repeated
from .files import StrPath, content_suffix, read_text

MAX_DEPTH = 1000


def read_json(path: StrPath, *, limit: int | None = None) -> Any:
    """Numbers stay as they are spelled, and a repeated key is an error. JSON lines give a list."""
    text = read_text(path, limit=limit)
    first, _, rest = text.strip().partition("\n")
    # No single document has one whole object on a line, and another after it.
    is_lines = (
        first.startswith("{") and first.rstrip().endswith("}") and rest.lstrip().startswith("{")
    )
    if is_lines or content_suffix(path) in (".jsonl", ".ndjson"):
        lines = enumerate(text.split("\n"))
        return [_parse(line, path, above) for above, line in lines if line.strip()]
    return _parse(text, path, 0)


def _parse(text: str, path: StrPath, lines_above: int) -> Any:
    try:
        document = _DECODER.decode(text)
        level = [document] if text.count("[") + text.count("{") > MAX_DEPTH else []
        for _ in range(MAX_DEPTH):
            if not (level := [x.values() if type(x) is dict else x for x in level]):
                return document
            level = [x for values in level for x in values if type(x) in (dict, list)]
        if not level:
            return document
    except json.JSONDecodeError as error:
        line = lines_above + error.lineno
        raise ValueError(f"{path}, line {line}: this is not valid JSON ({error.msg}).") from None
    except KeyError as error:
        raise ValueError(
            f'{path}: the key "{error.args[0]}" is repeated. Merge or rename one.'
        ) from None
    except RecursionError:
        pass
    raise ValueError(f"{path}: the nesting is deeper than the limit of {MAX_DEPTH:,}.")


def _unique(items: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(items)
    if len(mapping) < len(items):
        raise KeyError(repeated(key for key, _ in items)[0])
    return mapping


# The constant is NaN, which pandas writes for a missing value.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_unique, parse_int=str, parse_float=str, parse_constant=lambda _: None
)

"""JSON as dicts, lists and strings, like :mod:`yaml_tree`."""

import json
import re
from typing import Any

from .._messages import repeated
from .files import StrPath, content_suffix, read_text

MAX_DEPTH = 1000
# No single document has a line with a whole object, and another object after it.
_OBJECT_LINES = re.compile(r"\s*\{.*\}[ \t]*\n\s*\{")
_ARRAY = re.compile(r"\s*\[\s*\{")


def read_json(path: StrPath, *, limit: int | None = None) -> Any:
    """Numbers stay as they are spelled, and a repeated key is an error. JSON lines give a list."""
    text = read_text(path, limit=limit)
    is_named_so = content_suffix(path) in (".jsonl", ".ndjson") and not _ARRAY.match(text)
    if is_named_so or _OBJECT_LINES.match(text):
        lines = enumerate(text.split("\n"))
        return [_parse(line, path, above) for above, line in lines if line.strip()]
    return _parse(text, path, 0)


def _parse(text: str, path: StrPath, lines_above: int) -> Any:
    try:
        document = _DECODER.decode(text)
        level = [document] if text.count("[") + text.count("{") > MAX_DEPTH else []
        for _ in range(MAX_DEPTH + 1):
            if not (level := [x for x in level if type(x) in (dict, list)]):
                return document
            level = [x for own in level for x in (own.values() if type(own) is dict else own)]
    except json.JSONDecodeError as error:
        line = lines_above + error.lineno
        raise ValueError(f"{path}, line {line}: this is not valid JSON ({error.msg}).") from None
    except KeyError as error:
        [key] = error.args
        raise ValueError(f'{path}: the key "{key}" is repeated. Merge or rename one.') from None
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

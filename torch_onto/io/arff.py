"""ARFF files as Weka describes them, with the hierarchical class that Clus adds."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .files import StrPath

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+["]"""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)(.*)", re.IGNORECASE)
_DATA = re.compile(r"^[ \t]*@data[ \t]*(?:%.*)?$", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
# Weka requires quotes around a value with spaces, but people leave them out.
_PHRASE = re.compile(rf"{_WORD.pattern}(?: +[^\s,{{}}%]+)*")
_SPECIAL = """'"{% \t"""
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class Attribute(NamedTuple):
    name: str
    kind: str
    """"numeric", "nominal", "hierarchical", or another type in lower case, such as "string"."""
    values: list[str]


class Arff:
    """The attributes of an ARFF file, and its rows on demand."""

    def __init__(self, text: str, path: StrPath) -> None:
        self.path, self.is_weighted, self.is_sparse = path, False, False
        header, self._data, *_ = [*_DATA.split(text, 1), ""]
        self._first_line = header.count("\n") + 1
        found = map(_ATTRIBUTE.match, header.split("\n"))
        self.attributes = [_attribute(*match.groups()) for match in found if match]
        columns = [i for i, each in enumerate(self.attributes) if each.kind == "hierarchical"]
        if len(columns) > 1:
            raise ValueError(f"{path} has {len(columns)} hierarchical attributes. Keep one.")
        self.class_column = next(iter(columns), None)

    def rows(self) -> Iterator[tuple[int, Sequence[int], list[str]]]:
        """Each row's line, the attributes that it gives, and their values."""
        every = range(len(self.attributes))
        for number, line in enumerate(self._data.split("\n"), start=self._first_line):
            if line and not any(map(line.__contains__, _SPECIAL)):
                columns, values = every, line.split(",")
            elif tokens := self._unweighted(_WORD, line):
                if tokens[0] == "{":
                    yield number, *self._sparse(tokens, number)
                    continue
                tokens = tokens if len(tokens) == len(every) else self._unweighted(_PHRASE, line)
                columns, values = every, list(map(_unquoted, tokens))
            else:
                continue
            if len(values) != len(every):
                raise ValueError(
                    f"{self.path}, line {number}: the header has {len(every)} attributes, but "
                    f"this row has {len(values)} values."
                )
            yield number, columns, values

    def _unweighted(self, token: re.Pattern[str], line: str) -> list[str]:
        tokens = _tokens(token, line)
        has_weight = len(tokens) > 3 and tokens[-3::2] == ["{", "}"]
        self.is_weighted |= has_weight
        return tokens[:-3] if has_weight else tokens

    def _sparse(self, tokens: list[str], number: int) -> tuple[list[int], list[str]]:
        self.is_sparse, width = True, len(self.attributes)
        columns = [int(c) if c.isdecimal() and len(c) < 10 else width for c in tokens[1:-1:2]]
        is_whole = tokens[-1] == "}" and 2 * len(set(columns)) == len(tokens) - 2
        if not is_whole or max(columns, default=-1) >= width:
            raise ValueError(
                f"{self.path}, line {number}: a sparse row is like {{0 2.5, 3 a}}, where each "
                f"attribute's number is below {width} and comes once."
            )
        return columns, list(map(_unquoted, tokens[2:-1:2]))


def _attribute(name: str, kind: str, rest: str) -> Attribute:
    kind = {"{": "nominal", "real": "numeric", "integer": "numeric"}.get(kind.lower(), kind.lower())
    tokens = _tokens(_PHRASE if "," in rest or kind != "nominal" else _WORD, rest)
    return Attribute(_unquoted(name), kind, [_unquoted(each) for each in tokens if each != "}"])


def _tokens(token: re.Pattern[str], line: str) -> list[str]:
    tokens = token.findall(line)
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"" or token[0] != token[-1]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])

"""Running text, streamed from plain files and WikiExtractor's output."""

import html
import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from .files import StrPath, text_stream, visible_files

BLOCK_CHARACTERS = 2**18
MAX_LINE_CHARACTERS = 2**24

_DOC_TAG = re.compile(r"</?doc[ >]")
_LINK_TAG = re.compile(r'<a href="[^"\n]*">|</a>')
_WRAPPED = re.compile(r"(?<=[^\s.!?])[ \t]*\n[ \t]*(?=[a-z])")


def prose_files(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    """The files, and everything under the folders that is not hidden, in a fixed order."""
    files = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist. Give text files, or folders of them.")
        files += visible_files(path) if path.is_dir() else [path]
    if not files:
        raise ValueError("There is no text to read. Give text files, or folders of them.")
    return files


def read_prose(raw: IO[bytes], path: Path) -> Iterator[str]:
    """Blocks of text in which no sentence spans two lines."""
    with text_stream(raw, path) as file:
        lines = enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS), ""), start=1)
        first = next(((number, line) for number, line in lines if line.strip()), (0, ""))
        lines_again = chain([first], lines)
        if first[1].lstrip().startswith('{"'):
            yield from map(_without_markup, _blocks(_record_texts(lines_again, path)))
        elif _DOC_TAG.match(first[1].lstrip()):
            texts = (line for _, line in lines_again if not _DOC_TAG.match(line.lstrip()))
            yield from map(_without_markup, _blocks(texts))
        else:
            yield from map(_unwrapped, _blocks(line for _, line in lines_again))


def _record_texts(lines: Iterable[tuple[int, str]], path: Path) -> Iterator[str]:
    for number, line in lines:
        try:
            if line.strip():
                yield (json.loads(line)["text"] or "") + "\n"
        except (ValueError, KeyError, TypeError, RecursionError):
            raise ValueError(
                f'{path}, line {number}: each line must be a JSON object with a "text" string, in '
                f"at most {MAX_LINE_CHARACTERS:,} characters, but this is {line[:40].strip()!r}."
            ) from None


def _blocks(texts: Iterable[str]) -> Iterator[str]:
    held: list[str] = []
    size = 0
    for text in texts:
        held.append(text)
        size += len(text)
        ends_sentence = text.rstrip()[-1:] in ".!?"
        if size >= BLOCK_CHARACTERS * (1 if ends_sentence else 2):
            yield "".join(held)
            held, size = [], 0
    if size:
        yield "".join(held)


def _without_markup(block: str) -> str:
    # WikiExtractor escapes its links' tags or not, depending on its version.
    return _LINK_TAG.sub("", html.unescape(block))


def _unwrapped(block: str) -> str:
    # Without capitals and full stops, a line break is the only sign of a sentence's end.
    return _WRAPPED.sub(" ", block) if "." in block and not block.islower() else block

"""Reading text, and writing a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

StrPath = str | os.PathLike[str]


def read_text(path: StrPath) -> str:
    """Read UTF-8, with or without a byte-order mark, with any line ends."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not UTF-8 text (at byte {error.start}). Save it as UTF-8."
        ) from None


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)

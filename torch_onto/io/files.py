"""Reading text, and writing a file whole or not at all."""

import bz2
import gzip
import io
import lzma
import os
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from .._messages import option

StrPath = str | os.PathLike[str]

AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf")
_PIECE = 2**20
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def content_suffix(path: StrPath) -> str:
    """The suffix in lower case, looking past that of any compression."""
    name = Path(str(path).lower())
    return (name.with_suffix("") if name.suffix in _OPENERS else name).suffix


@contextmanager
def text_stream(raw: IO[bytes], path: StrPath) -> Iterator[IO[str]]:
    """Decode an open file: UTF-8, with any line ends, decompressed as its suffix says."""
    opener = _OPENERS.get(Path(path).suffix.lower())
    try:
        with io.TextIOWrapper(opener(raw) if opener else raw, encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        raise ValueError(f"{path} is cut short or damaged ({error}). Copy it again.") from None


def read_text(path: StrPath, *, limit: int | None = None) -> str:
    """The whole of a file, as :func:`text_stream` decodes it, if it is within ``limit`` bytes."""
    refuse_over(Path(path).stat().st_size, limit, path)
    pieces: list[str] = []
    with Path(path).open("rb") as raw, text_stream(raw, path) as file:
        while piece := file.read(_PIECE):
            refuse_over(len(pieces) * _PIECE + len(piece), limit, path)
            pieces.append(piece)
    return "".join(pieces)


def read_lines(path: StrPath) -> list[str]:
    """The lines that are not blank, without the spaces around them."""
    return list(filter(None, map(str.strip, read_text(path).splitlines())))


def refuse_over(size: int, limit: int | None, path: StrPath) -> None:
    if limit is not None and size > limit:
        raise ValueError(
            f"{path}, unpacked, is larger than the limit of {limit / 1e6:g} MB. Cut it down to the "
            "part that you need."
        )


def visible_files(folder: StrPath) -> list[Path]:
    """Every file under a folder, sorted, but for hidden ones and what Windows leaves there."""
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"{folder} is not a folder.")
    files: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if any(real == os.path.realpath(above) for above in Path(parent).parents):
            folders.clear()  # A link back to a folder above.
            continue
        folders[:] = [name for name in folders if not _is_hidden(name)]
        files += [Path(parent, name) for name in names if not _is_hidden(name)]
    return sorted(files)


def files_under(paths: Iterable[StrPath], suffixes: Iterable[str]) -> list[Path]:
    """The files among ``paths``, and those with one of ``suffixes`` in its folders."""
    wanted, files = tuple(map(str.lower, suffixes)), []
    for path in map(Path, paths):
        if not path.is_dir():
            files.append(path)
            continue
        found = [file for file in visible_files(path) if file.name.lower().endswith(wanted)]
        if not found:
            raise ValueError(f"{path} has no files that end in {', '.join(wanted)}.")
        files += found
    return files


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def refuse_existing(paths: Iterable[Path], fix: str | None = None) -> None:
    """Fail if any of these exists. By default the fix is the option ``overwrite``."""
    for path in paths:
        if path.exists():
            fix = fix or f"pass {option('overwrite', True)}"
            raise FileExistsError(f"{path} exists. Choose another place, or {fix}.")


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

"""Finding files, reading text, and writing a file whole or not at all."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from safetensors import SafetensorError

from .._messages import option

StrPath = str | os.PathLike[str]

AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf")
IMAGE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".png",
    ".webp",
    ".avif",
    ".tif",
    ".tiff",
    ".bmp",
    ".gif",
    ".ppm",
    ".pgm",
    ".jfif",
)
_PIECE = 2**20
_SCRATCH = ".torch-onto-"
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


def check_writable(path: StrPath) -> None:
    """Fail before long work if the file ``path`` could not be written after it."""
    folder = next(above for above in Path(path).absolute().parents if above.exists())
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file, not a folder. Choose another place.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PermissionError(f"{folder} is read-only. Choose another place.")


@contextmanager
def atomic_path(path: StrPath, *, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` if the block succeeds.

    Other files that the block writes beside the scratch path are moved along with it. Old files
    are removed before ``path`` is replaced and new ones arrive after it, so a kill never leaves
    old and new files together.

    Args:
        path: The file to write. Its folder is made if need be.
        outdated: The names of files beside ``path`` that belong to its old content.
    """
    target = Path(path)
    try:
        with _scratch_folder(target.parent) as folder:
            scratch = folder / target.name
            yield scratch
            others = [file for file in folder.iterdir() if file != scratch]
            for name in [*outdated, *(file.name for file in others)]:
                target.with_name(name).unlink(missing_ok=True)
            for file in [scratch, *others]:
                # safetensors makes its files private. A new folder's mode shows the umask.
                with suppress(PermissionError):
                    file.chmod(folder.stat().st_mode & 0o666)
                file.replace(target.with_name(file.name))
    except (OSError, SafetensorError) as error:
        reason = getattr(error, "strerror", None) or error
        advice = f"It cannot be written ({reason}). Check the folder's free space and permissions"
        raise OSError(getattr(error, "errno", None), advice, str(target)) from None


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder, locked while it is in use so that other writers leave it alone."""
    from filelock import FileLock

    parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(parent, int(time.monotonic()))
    lock = parent / f"{_SCRATCH}{uuid.uuid4().hex}.lock"
    try:
        with FileLock(lock):
            lock.with_suffix("").mkdir()
            yield lock.with_suffix("")
    finally:
        _remove_scratch(lock)


@lru_cache(maxsize=8)
def _remove_abandoned(parent: Path, second: int) -> None:
    """Remove what killed writers left. A large folder is slow to list, so once a second will do."""
    from filelock import FileLock

    for lock in parent.glob(f"{_SCRATCH}*.lock"):
        with suppress(OSError), FileLock(lock, blocking=False):
            _remove_scratch(lock)


def _remove_scratch(lock: Path) -> None:
    shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
    with suppress(OSError):
        lock.unlink()

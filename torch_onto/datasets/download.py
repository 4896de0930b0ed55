"""Fetching a data set's files, so that an interruption never leaves half of one in place."""

import tarfile
import tempfile
from pathlib import Path

import pooch


def download_file(base_url: str, name: str, root: Path, checksum: str | None = None) -> Path:
    """Fetch ``name`` into ``root``, unless it is there and matches ``checksum``."""
    url = f"{base_url.rstrip('/')}/{name}"
    return Path(pooch.retrieve(url, checksum, fname=name, path=root, progressbar=True))


def download_archive(base_url: str, name: str, root: Path, checksum: str | None = None) -> None:
    """Fetch a tar archive and unpack it into ``root``. Nothing that is there is replaced."""
    archive = download_file(base_url, name, root, checksum)
    with tempfile.TemporaryDirectory(dir=root, prefix=".unpacking") as scratch:
        try:
            with tarfile.open(archive) as tar:
                tar.extractall(scratch, filter="data")
        except (tarfile.TarError, EOFError) as error:
            raise ValueError(
                f"{archive} cannot be unpacked ({error}). Delete it to download it again."
            ) from None
        _move_missing(Path(scratch), root)


def _move_missing(source: Path, target: Path) -> None:
    for entry in source.iterdir():
        destination = target / entry.name
        if not destination.exists():
            entry.rename(destination)
        elif entry.is_dir():
            _move_missing(entry, destination)

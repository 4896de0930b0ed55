"""Text that is too large to hold."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm.auto import tqdm

from ..io import StrPath
from ..io.prose import prose_files, read_prose
from .terms import composed, split_sentences, tokenize


class Corpus:
    """Text files as a stream that can be read again. Iterating gives each sentence's words.

    Args:
        paths: Files or folders. A file is plain text, WikiExtractor's ``<doc>`` form, or JSON
            lines with a ``text`` field, in UTF-8, and may end in ``.gz``, ``.bz2`` or ``.xz``.
    """

    def __init__(self, paths: "Corpus | StrPath | Iterable[StrPath]") -> None:
        self.files: list[Path] = prose_files(paths.files if isinstance(paths, Corpus) else paths)

    @property
    def num_bytes(self) -> int:
        """The size of the files on disk."""
        return sum(path.stat().st_size for path in self.files)

    def blocks(self, *, progress: bool = False) -> Iterator[str]:
        """The text, a few hundred kilobytes at a time, with a bar if ``progress`` is set."""
        bar = tqdm(
            desc="Reading", total=self.num_bytes, unit="B", unit_scale=True, disable=not progress
        )
        with bar:
            for path in self.files:
                start = bar.n
                with path.open("rb") as raw:
                    for block in read_prose(raw, path):
                        bar.update(start + raw.tell() - bar.n)
                        yield composed(block)

    def __iter__(self) -> Iterator[list[str]]:
        for block in self.blocks():
            for sentence in split_sentences(block):
                yield list(filter(str.isalnum, tokenize(sentence)))

    def __repr__(self) -> str:
        return f"Corpus(files={len(self.files)}, bytes={self.num_bytes})"

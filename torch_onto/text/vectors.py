"""Word vector files, read through gensim."""

from collections.abc import Collection
from pathlib import Path

from gensim import utils
from gensim.models import KeyedVectors

from ..io import StrPath
from ..io.files import content_suffix

_PICKLED = (".kv", ".model", ".pkl", ".pickle", ".pt", ".npy")


def read_vectors(path: StrPath, *, words: Collection[str] | None = None) -> KeyedVectors:
    """Read GloVe text, word2vec text, fastText ``.vec`` or word2vec ``.bin``, compressed or not.

    Args:
        words: Keep only these words, in any letter case. A text file's other lines are then not
            parsed, which is many times faster.
    """
    path = Path(path)
    suffix = content_suffix(path)
    if suffix in _PICKLED:
        raise ValueError(
            f"{path} is a pickle, which can run code, so it is not opened. If you trust it, pass "
            "KeyedVectors.load(path) instead."
        )
    try:
        if suffix == ".bin":
            return KeyedVectors.load_word2vec_format(str(path.resolve()), binary=True)
        return _read_text(path, words)
    except (ValueError, EOFError) as error:
        raise ValueError(
            f"{path} is not a whole file of word vectors ({error}). It must be GloVe or word2vec "
            "text in UTF-8, or word2vec binary named .bin."
        ) from None


def _read_text(path: Path, words: Collection[str] | None) -> KeyedVectors:
    wanted = None if words is None else {word.casefold() for word in words}
    found: dict[str, list[float]] = {}
    width = None
    with utils.open(str(path.resolve()), encoding="utf-8-sig") as file:
        for number, line in enumerate(file, start=1):
            if width and wanted is not None and line[: line.find(" ")].casefold() not in wanted:
                continue
            cells = line.rstrip().split(" ")
            if cells == [""]:
                continue
            if width is None and len(cells) == 2 and all(map(str.isdigit, cells)):
                width = int(cells[1])
                continue
            width = width or len(cells) - 1
            if len(cells) <= width or not width:
                raise ValueError(f"line {number} is not a word and its numbers, parted by spaces")
            try:
                # A few of GloVe's words have spaces in them.
                found.setdefault(" ".join(cells[:-width]), [*map(float, cells[-width:])])
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
    if not width:
        raise ValueError("it is empty")
    vectors = KeyedVectors(width)
    if found:
        vectors.add_vectors(list(found), list(found.values()))
    return vectors

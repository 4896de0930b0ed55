"""WordNet's nouns, read through NLTK."""

import warnings
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from .._extras import require
from .files import StrPath


class Synset(NamedTuple):
    """One meaning, such as ``dog.n.01``."""

    words: list[str]
    parents: list[str]
    """The synsets that it is a kind of. An instance, such as Paris, has none."""
    definition: str


def read_wordnet(folder: StrPath | None = None) -> Mapping[str, Synset]:
    """Every noun synset that is not an instance, by its name.

    Args:
        folder: An ``nltk_data`` folder. By default, wherever NLTK looks.
    """
    return MappingProxyType(_read(None if folder is None else str(Path(folder).resolve())))


@lru_cache(maxsize=1)
def _read(folder: str | None) -> dict[str, Synset]:
    nltk = require("nltk", "WordNet")
    if folder is not None and folder not in nltk.data.path:
        nltk.data.path.append(folder)  # NLTK opens nothing outside this list.
    for resource in ("corpora/wordnet/", "corpora/wordnet.zip/wordnet/"):
        try:
            root = nltk.data.find(resource, None if folder is None else [folder])
            break
        except LookupError:
            continue
    else:
        raise FileNotFoundError(
            f"WordNet is not in {folder or 'the folders that NLTK searches'}. Fetch it with: "
            f"python -m nltk.downloader {f'-d {folder} ' if folder else ''}wordnet"
        )
    with warnings.catch_warnings(action="ignore"):  # About the other languages.
        reader = nltk.corpus.reader.WordNetCorpusReader(root, None)
    return {
        synset.name(): Synset(
            [word.replace("_", " ") for word in synset.lemma_names()],
            sorted(parent.name() for parent in synset.hypernyms()),
            synset.definition(),
        )
        for synset in reader.all_synsets("n")
        if not synset.instance_hypernyms()
    }

"""The is-a pairs that training starts from."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain

import numpy as np

from ..io import StrPath
from ..io.wordnet import read_wordnet
from ..taxonomy import Taxonomy
from ..taxonomy.formats.graphs import wordnet_parts
from .terms import as_term, term_forms
from .words import label_phrase

type Pair = tuple[str, str]
"""A hypernym, then its hyponym: the order of a taxonomy's edges."""

_WORDNET_TOP_LEVELS = 3


def taxonomy_pairs(
    taxonomy: Taxonomy, *, top_levels: int | None = None, held_out: Iterable[Pair] = ()
) -> list[Pair]:
    """Each label's name with that of each of its ancestors, as sorted (hypernym, hyponym) terms.

    Args:
        taxonomy: Its names must be words, not codes.
        top_levels: How many levels to leave out as too general. By default, any that hold a single
            label, provided that pairs remain below them.
        held_out: Pairs to leave out, as for :func:`without_pairs`.

    Returns:
        The pairs.

    Example:
        >>> taxonomy_pairs(Taxonomy.from_dict({"Thing": {"Animal": ["Dog"], "Plant": []}}))
        [('animal', 'dog')]
    """
    if top_levels is None:
        single = np.bincount(taxonomy.depths)[:-2] == 1
        top_levels = int(single.cumprod().sum())
    terms = [
        [label_term(name)] if depth >= top_levels else []
        for name, depth in zip(taxonomy.names, taxonomy.depths, strict=True)
    ]
    return without_pairs(_closure(taxonomy, terms), held_out)


def wordnet_pairs(folder: StrPath | None = None, *, held_out: Iterable[Pair] = ()) -> list[Pair]:
    """Each of WordNet's nouns with each of its ancestors, for every word of every sense.

    "Whole" and the terms of the first three levels, such as "object", are left out as too general.

    Args:
        folder: An ``nltk_data`` folder. By default, wherever NLTK looks.
        held_out: Pairs to leave out, as for :func:`without_pairs`.

    Returns:
        Sorted (hypernym, hyponym) terms.
    """
    synsets = read_wordnet(folder)
    taxonomy = Taxonomy(*wordnet_parts(folder))
    top = taxonomy.depths < _WORDNET_TOP_LEVELS
    top[taxonomy.index("whole.n.02")] = True
    words = [list(map(as_term, synset.words)) for synset in synsets.values()]
    top_terms = {words[index][0] for index in np.flatnonzero(top)}
    terms = [
        [] if is_top else [word for word in own if word not in top_terms]
        for own, is_top in zip(words, top, strict=True)
    ]
    return without_pairs(_closure(taxonomy, terms), held_out)


def without_pairs(pairs: Iterable[Pair], held_out: Iterable[Pair]) -> list[Pair]:
    """The pairs that are not held out, in either order, letter case or number.

    Args:
        pairs: (hypernym, hyponym) pairs.
        held_out: The pairs of a test set, whether they are is-a or not.

    Returns:
        The remaining pairs, in their order.
    """
    forms = cache(term_forms)
    partners: dict[str, set[str]] = {}
    for pair in checked_pairs(held_out):
        for one, other in (pair, pair[::-1]):
            for form in forms(one):
                partners.setdefault(form, set()).update(forms(other))
    term = cache(as_term)
    return [
        pair
        for pair in checked_pairs(pairs)
        if term(pair[1]) not in partners.get(term(pair[0]), ())
    ]


def label_term(name: str) -> str:
    """A label's name as a term: without codes, and with "PottedPlant" as two words."""
    return as_term(label_phrase(name))


def checked_pairs(pairs: Iterable[Pair]) -> list[Pair]:
    """Pairs from a list, an array or a data frame, as tuples of two strings."""
    rows = list(pairs.to_numpy() if hasattr(pairs, "to_numpy") else pairs)
    are_pairs = set(map(type, rows)) == {tuple} and set(map(len, rows)) == {2}
    if are_pairs and set(map(type, chain.from_iterable(rows))) == {str}:
        return rows
    checked = []
    for position, pair in enumerate(rows):
        match pair.tolist() if isinstance(pair, np.ndarray) else pair:
            case (str() as hypernym, str() as hyponym):
                checked.append((hypernym, hyponym))
            case _:
                raise ValueError(
                    f'A pair is two strings, as in ("animal", "dog"), but pair {position} is '
                    f"{pair!r}."
                )
    return checked


def numbered_pairs(pairs: Iterable[Pair]) -> tuple[dict[str, int], np.ndarray]:
    """A number for each term, and the pairs as ``[pairs, 2]`` of those numbers."""
    ids: dict[str, int] = {}
    number = cache(lambda name: ids.setdefault(as_term(name), len(ids)))
    ends = list(map(number, chain.from_iterable(checked_pairs(pairs))))
    if not ends:
        raise ValueError("There are no pairs. Give at least one (hypernym, hyponym).")
    return ids, np.array(ends).reshape(-1, 2)


def _closure(taxonomy: Taxonomy, terms: Sequence[Sequence[str]]) -> list[Pair]:
    below, above = taxonomy.encode_sparse(taxonomy).nonzero()
    pairs = {
        (hypernym, hyponym)
        for descendant, ancestor in zip(below.tolist(), above.tolist(), strict=True)
        if descendant != ancestor
        for hypernym in terms[ancestor]
        for hyponym in terms[descendant]
        if hypernym and hyponym and hypernym != hyponym
    }
    return sorted(pairs)

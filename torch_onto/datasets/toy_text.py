"""A small taxonomy, and synthetic sentences about it, for trying things out."""

from pathlib import Path

import numpy as np

from ..io import StrPath
from ..taxonomy import Taxonomy

_TREE = {
    "animal": {
        "bird": "sparrow eagle owl pigeon swan crow",
        "fish": "salmon trout shark herring carp eel",
        "insect": "ant bee beetle moth wasp cricket",
    },
    "plant": {
        "tree": "oak birch maple willow pine elm",
        "flower": "rose tulip daisy lily orchid poppy",
        "herb": "basil mint thyme parsley sage dill",
    },
    "vehicle": {
        "car": "sedan taxi limousine jeep coupe hatchback",
        "boat": "canoe yacht ferry barge kayak trawler",
        "aircraft": "glider helicopter jet biplane airship seaplane",
    },
}
_STATEMENTS = [
    "The {child} is a kind of {parent}.",
    "Some {parent} such as the {child} was seen there.",
    "They wrote of the {child}, and of no other {parent}.",
    "The {child} is a common {parent} in the north.",
]


def write_toy_text(path: StrPath, *, sentences: int = 3000, seed: int = 0) -> Taxonomy:
    """Write sentences that each relate a label to an ancestor, and return their taxonomy."""
    tree = {
        top: {group: own.split() for group, own in groups.items()} for top, groups in _TREE.items()
    }
    taxonomy, rng = Taxonomy.from_dict(tree), np.random.default_rng(seed)
    pairs = [(parent, child) for child in taxonomy for parent in taxonomy.ancestors(child)]
    drawn = zip(rng.choice(_STATEMENTS, sentences), rng.choice(pairs, sentences), strict=True)
    lines = (statement.format(parent=parent, child=child) for statement, (parent, child) in drawn)
    Path(path).write_text("\n".join(lines), encoding="utf-8")
    return taxonomy

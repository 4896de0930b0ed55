from hypothesis import strategies as st

from torch_onto import Taxonomy


@st.composite
def taxonomies(draw, *, multi_parent=("all", "any"), most_parents=3, labels=None):
    """DAGs whose label order is not a topological order."""
    size = draw(st.integers(1, 9))
    names = [f"n{i}" for i in range(size)]
    if labels is not None:
        names = draw(st.lists(labels, min_size=size, max_size=size, unique=True))
    edges = [
        (names[parent], names[child])
        for child in range(1, size)
        for parent in sorted(draw(st.sets(st.integers(0, child - 1), max_size=most_parents)))
    ]
    return Taxonomy(draw(st.permutations(names)), edges, None, draw(st.sampled_from(multi_parent)))

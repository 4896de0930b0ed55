import numpy as np
import pytest
from hiclass import metrics as hiclass
from hypothesis import given
from hypothesis import strategies as st
from strategies import taxonomies

from torch_onto.metrics import hierarchical_f1, mistake_severity

TREES = taxonomies(most_parents=1)


def padded_paths(tax, labels):
    paths = [[*reversed(tax.ancestors(label)), label] for label in labels]
    return np.array([path + [""] * (len(tax.levels) + 1 - len(path)) for path in paths])


@pytest.mark.parametrize(("ours", "theirs"), [("micro", "micro"), ("samples", "macro")])
@given(TREES, st.data())
def test_equal_to_hiclass_on_trees(ours, theirs, tax, data):
    truth, predicted = (
        data.draw(st.lists(st.sampled_from(tax.labels), min_size=5, max_size=5)) for _ in range(2)
    )
    # hiclass divides by zero for a sample without a hit.
    predicted = [
        p if tax.lowest_common_ancestor(p, t) else t for p, t in zip(predicted, truth, strict=True)
    ]
    paths = padded_paths(tax, truth), padded_paths(tax, predicted)
    expected = [
        hiclass.precision(*paths, theirs),
        hiclass.recall(*paths, theirs),
        hiclass.f1(*paths, theirs),
    ]
    for form in (lambda labels: labels, tax.encode, tax.encode_sparse):
        score = hierarchical_f1(form(predicted), form(truth), tax, average=ours)
        assert [score.precision, score.recall, score.f1] == pytest.approx(expected)


@given(TREES, st.data())
def test_severity_is_the_height_of_the_lowest_common_ancestor(tax, data):
    truth, predicted = (tax.labels[data.draw(st.sampled_from(tax.leaves))] for _ in range(2))
    common = tax.lowest_common_ancestor(truth, predicted)
    height = len(tax.subtree(common).levels) - 1 if common else len(tax.levels)
    assert mistake_severity([predicted], [truth], tax).counts == ({height: 1} if height else {})


def test_unknown_targets_and_backing_off_are_no_mistakes(tax):
    y = tax.encode([["dog"], ["puppy"]], partial=True)
    assert hierarchical_f1([["hound"], ["dog"]], y, tax).precision == 1
    assert mistake_severity([["hound"], ["dog"]], y, tax).mean == 0


def test_probabilities_are_refused(tax):
    with pytest.raises(ValueError, match="Threshold"):
        hierarchical_f1(np.full((1, len(tax)), 0.4), [["dog"]], tax)

"""The audit of labels, on synthetic scores with planted noise."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import average_precision_score, roc_auc_score

from torch_onto import Taxonomy
from torch_onto.metrics import audit_labels

TAX = Taxonomy.from_dict({f"p{p}": [f"c{p}{c}" for c in range(3)] for p in range(8)})
LEAVES = np.array(TAX.labels)[TAX.leaves]
PATHS = TAX.encode_sparse(LEAVES.tolist()).toarray()
ROWS = np.arange(4000)


def scored(strength=3.0):
    rng = np.random.default_rng(0)
    truth = rng.integers(24, size=len(ROWS))
    return truth, strength * (rng.normal(size=(len(ROWS), 24)) + strength * np.eye(24)[truth])


def audited(logits, given):
    return audit_labels((softmax(logits, 1) @ PATHS).clip(max=1), LEAVES[given].tolist(), TAX)


@pytest.mark.parametrize(("noise", "gain"), [("uniform", -1e-6), ("sibling", 0.01)])
def test_the_ranking_is_no_worse_than_self_confidence(noise, gain):
    truth, logits = scored(2.5)
    is_wrong, anywhere = ROWS < 200, (truth + 1 + ROWS % 23) % 24
    other = anywhere if noise == "uniform" else truth // 3 * 3 + (truth + 1) % 3
    given = np.where(is_wrong, other, truth)
    plain = average_precision_score(is_wrong, -softmax(logits, 1)[ROWS, given])
    assert average_precision_score(is_wrong, audited(logits, given).suspicion) > plain + gain


def test_the_suspects_are_the_planted_samples_with_their_true_labels():
    truth, logits = scored(5)
    found = audited(logits, np.where(ROWS < 200, (truth + 7) % 24, truth))
    assert 170 < len(found.suspects) < 230
    assert (
        np.mean(
            [row < 200 and found.suggested[row] == [LEAVES[truth[row]]] for row in found.suspects]
        )
        > 0.9
    )
    assert (np.diff(found.suspicion[found.suspects]) <= 0).all()
    assert not found.confused


def test_two_names_for_one_thing_are_a_confused_pair():
    truth, logits = scored(5)
    given = np.where(truth < 2, ROWS % 2, truth)
    [pair] = audited(logits, given).confused
    assert pair[:3] == (*LEAVES[:2], (truth < 2).sum())
    leaning = (logits[:, 0] - logits[:, 1])[truth < 2]
    assert pair.auc == pytest.approx(roc_auc_score(given[truth < 2] == 0, leaning), abs=0.01)


def test_several_labels_and_a_frame_in_another_order():
    tax = Taxonomy(["dog", "car", "rain"])
    y = [["dog", "rain"], ["car"], ["dog"], ["car", "rain"], ["dog", "car"], []]
    scores = 0.05 + 0.9 * tax.encode([*y[:4], ["dog", "rain"], []]).numpy()
    frame = pd.DataFrame(scores, columns=tax.labels).iloc[:, ::-1]
    found = audit_labels(frame, y, tax, multi_label=True)
    assert (found.suspects, found.suggested[4]) == ([4], ["dog", "rain"])
    with pytest.raises(ValueError, match=r"sample 0 does not\. Pass multi_label=True"):
        audit_labels(scores, y, tax)
    with pytest.raises(ValueError, match=r"they are \[6, 3\] and \[2, 3\]"):
        audit_labels(scores, y[:2], tax)

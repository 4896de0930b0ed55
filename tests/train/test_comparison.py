import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

from torch_onto import Taxonomy, compare
from torch_onto.train import Comparison, Recipe, Results

TAXONOMY = Taxonomy.from_dict({f"p{p}": [f"c{p}-{c}" for c in range(8)] for p in range(8)})


def synthetic(informative):
    """Each sample has two leaves. The features tell their parents, or unrelated groups of them."""
    rng, leaves = np.random.default_rng(0), np.array(TAXONOMY.labels)[TAXONOMY.leaves]
    chosen = rng.integers(64, size=(900, 2))
    groups = chosen // 8 if informative else chosen % 8
    x = np.eye(8)[groups].sum(1) + rng.normal(0, 0.2, (900, 8))
    return x, leaves[chosen].tolist()


@pytest.mark.parametrize("informative", [True, False])
def test_the_verdict_follows_the_truth(informative):
    options = {"backbone": lambda: nn.Linear(8, 16), "recipe": Recipe(epochs=40, lr=0.03)}
    x, y = synthetic(informative)
    found = compare(torch.tensor(x).float(), y, TAXONOMY, share=0.08, progress=False, **options)
    assert found.verdict.startswith(f"The graph {'helps' if informative else 'does not help'} here")


def test_single_label_features(blobs):
    x, labels, tax = blobs
    found = compare(x, labels, tax, seeds=2, epochs=10, test=range(60, 80), progress=False)
    variants = ["linear", "no edges", "shuffled edges", "real graph"]
    assert found.table["variant"].unique().tolist() == variants
    assert found.table["mean"].min() > 0.9
    assert "The graph does not help here" in str(found)
    assert len(found.plot().axes) == 3


def test_intervals_are_students():
    results, values = Results(), [0.3, 0.5, 0.45, 0.41]
    for value in values:
        results.add("real graph", dict.fromkeys(["micro", "macro", "rare"], value))
    row = Comparison(results, 0).table.iloc[0]
    assert [row.low, row.high] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert Comparison(results, 1 / 3).table.low[0] < row.low


def test_one_seed_has_no_interval(blobs):
    with pytest.raises(ValueError, match="at least 2 seeds"):
        compare(*blobs, seeds=1)

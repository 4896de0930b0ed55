import numpy as np
import pytest

from torch_onto import read_arff
from torch_onto.metrics import average_precision

HEADER = """% A comment
@relation r
@attribute 'my size' REAL
@attribute colour {red,'sky blue'}
@attribute note string
@attribute class hierarchical a,a/b,c
@data
"""


def test_dense_and_sparse_rows(write):
    data = read_arff(write("d.arff", HEADER + "1.5,'sky blue',x,a/b@c\n\n?,?,y,?\n{0 2,3 c}\n"))
    np.testing.assert_array_equal(data.x, [[1.5, 0, 1], [np.nan] * 3, [2, 1, 0]])
    assert data.y.tolist() == [[1, 1, 1], [-1, -1, -1], [0, 0, 1]]
    assert data.feature_names == ["my size", "colour=red", "colour=sky blue"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,red,x,a/bb", '"a/bb" is not in the taxonomy'),
        ("1,red,c", "4 attributes"),
        ("big,red,x,c", "must be a number"),
        ("{9 1}", "below 4"),
    ],
)
def test_faults_are_named_with_their_line(write, row, message):
    with pytest.raises(ValueError, match=f"line 9: .*{message}"):
        read_arff(write("d.arff", f"{HEADER}1,red,x,c\n{row}\n"))


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("Diatoms_test", (1054, 371)),
        ("Enron_corr_test", (660, 1001)),
        ("ImCLEF07A_Test", (1006, 80)),
        ("cellcycle_FUN.test", (1281, 77)),
    ],
)
def test_the_benchmark_sets(shared, name, shape):
    data = read_arff(shared / f"data/hmc/{name}.arff.gz")
    assert data.x.shape == shape
    assert data.y.any(1).all()
    assert (data.taxonomy.coherent(data.y) == data.y).all()


def test_always_true_labels_are_left_out_of_the_score(shared):
    train, valid, test = (
        read_arff(shared / f"data/hmc/cellcycle_GO.{split}.arff.gz")
        for split in ("train", "valid", "test")
    )
    frequencies = np.broadcast_to(np.vstack([train.y, valid.y]).mean(0), test.y.shape)
    score = average_precision(frequencies, test.y)
    assert (score.always_true, score.micro) == (4, pytest.approx(0.341, abs=0.001))
    assert average_precision(frequencies, test.y, keep_always_true=True).micro == pytest.approx(
        0.454, abs=0.001
    )

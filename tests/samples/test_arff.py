from pathlib import Path

import numpy as np
import pytest

from torch_onto import read_arff, read_labels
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


@pytest.mark.parametrize(
    "row",
    [
        r"""1.5,"it's",'a, %b',A,c""",
        r"1.5	'it\'s'	x	A	c",
        r"1.5 'it\'s' x A c % and a comment, with 'quotes'",
        r"""1.5, "it's", x, A, c, {0.5}""",
        r"""{0 1.5, 1 "it's", 2 'a, b}', 3 A, 4 c}, {2}""",
    ],
)
def test_wekas_ways_to_write_a_row(write, row):
    header = r"""@RELATION r
@ATTRIBUTE 'the \'size\'' NUMERIC % in cm
@attribute	"my word"	{plain, 'it\'s'}
@attribute note string
@attribute allele{a,A}
@attribute class hierarchical a,c
@data % rows
"""
    data = read_arff(write("d.arff", header + row))
    assert (data.x.tolist(), data.y.tolist()) == ([[1.5, 0, 1, 0, 1]], [[0, 1]])
    assert data.feature_names[:3] == ["the 'size'", "my word=plain", "my word=it's"]


def test_the_account_names_each_column_of_features(write):
    path = write("d.arff", HEADER + "1,red,x,c\n")
    labels = read_labels(path, read_arff(path).taxonomy, ignore="my size")
    assert labels.account.headings("feature") == ["colour=red", "colour=sky blue"]
    assert labels.features().tolist() == [[1, 0]]


def test_values_that_differ_in_letter_case():
    data = read_arff(Path(__file__).with_name("files") / "letter-case.arff")
    assert data.x.tolist() == [[1, 1, 0], [2, 0, 1]]


def test_mulans_sparse_rows_stay_sparse(write, tax):
    flags = "".join(f"@attribute {name} {{0,1}}\n" for name in ("Dog", "word", "dog", "car"))
    path = write("d.arff", f"@relation r\n{flags}@data\n{{1 1,2 1}}\n{{}}\n{{0 1,3 ?}}, {{2}}\n")
    labels = read_labels(path, tax)
    assert labels.feature_names == ["Dog", "word"]
    assert labels.features().toarray().tolist() == [[0, 1], [0, 0], [1, 0]]
    assert labels.y[:, tax.indices(["dog", "car"])].tolist() == [[1, 0], [0, 0], [0, -1]]
    assert "row weights" in labels.account.left_out
    assert read_labels(path, tax, ignore="word").feature_names == ["Dog"]
    with pytest.raises(ValueError, match="Give its labels with taxonomy="):
        read_arff(path)


def test_wekas_nominal_class(write, tax):
    text = "@relation r\n@attribute f real\n@attribute kind {dog,cat}\n@data\n1700000001,cat\n2,?\n"
    data = read_arff(write("d.arff", text), tax)
    assert (data.x.tolist(), tax.decode(data.y[:1])) == ([[1700000001], [2]], [["cat"]])
    assert (data.y[1] == -1).all()

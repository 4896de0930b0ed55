import numpy as np
import pytest

from torch_onto.io import read_table


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,200", "3.25", "1,234,567.5", "1.500"], [1200, 3.25, 1234567.5, 1.5]),
        (["1.200", "3,25", "1.234.567,5", "1,500"], [1200, 3.25, 1234567.5, 1.5]),
        (["0,125", "1,250", "\N{MINUS SIGN}2,5e-3"], [0.125, 1.25, -0.0025]),
        (["1,200", "1,000,000"], [1200, 1e6]),
        (["1.200", "2.500"], [1.2, 2.5]),
        (["1,5", "2.5"], [1.5, 2.5]),
        (["1\xa0200", "1\u202f200,5", "-1 000 000"], [1200, 1200.5, -1e6]),
        (["$1,200.50", "-$3", "($4.00)", "$-2", "7"], [1200.5, -3, -4, -2, 7]),
        (["1.200,50 €", "3 €"], [1200.5, 3]),
        (["12.5%", "3 %", "0"], [0.125, 0.03, 0]),
    ],
)
def test_the_cells_together_settle_the_decimal_mark(write, cells, values):
    table = read_table(write("t.csv", "id;x\n" + "".join(f"a;{c}\n" for c in cells)), key="id")
    np.testing.assert_allclose(table.numbers(["x"])[:, 0], values)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "1,200"], 'line 3: "1,200" in "x" may have decimals or thousands'),
        (["1,2,3"], "must be a number"),
        (["$5", "5 €"], 'line 3: "x" has both "[$]5" and "5 €"'),
        (["5%", "5"], "in one unit"),
    ],
)
def test_what_they_cannot_settle_is_refused(write, cells, message):
    table = read_table(write("t.csv", "id;x\n" + "".join(f"a;{c}\n" for c in cells)), key="id")
    with pytest.raises(ValueError, match=message):
        table.numbers(["x"])

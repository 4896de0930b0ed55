from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from torch_onto.io import Table
from torch_onto.io.dates import is_date, read_dates

SPELLINGS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d/%m/%Y",
    "%m/%d/%y",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d-%b-%y",
    "%d %B %Y",
    "%b %d, %Y",
    "%A, %B %d, %Y",
]
TIMES = ["", " %H:%M:%S", " %I:%M:%S %p", "T%H:%M:%SZ", "T%H:%M:%S.000+02:00"]


def read(cells, usual=None):
    table = Table("t.csv", ["day"], np.array(cells, object)[:, None], range(2, len(cells) + 2))
    dates, order = read_dates(table, "day", ["", "n/a"], usual)
    return dates.tolist(), order


@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(SPELLINGS),
    st.sampled_from(TIMES),
)
def test_a_date_reads_back_in_any_spelling(moment, spelling, time):
    cells = [own.strftime(spelling + time) for own in (moment, datetime(2024, 1, 31))]
    expected = moment.replace(microsecond=0) if time else datetime(*moment.timetuple()[:3])
    assert read(cells)[0][0] == expected


def test_the_column_settles_the_order_before_what_is_usual():
    assert read(["1/2/2024", "N/A", "1/13/2024"], "day-first") == (
        [datetime(2024, 1, 2), None, datetime(2024, 1, 13)],
        "month-first",
    )
    assert read(["1/2/2024"], "day-first")[0] == [datetime(2024, 2, 1)]
    assert read(["", "2024-03"]) == ([None, datetime(2024, 3, 1)], None)
    assert read([""])[0] == [None]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            ["1/1/2024", "1/2/2024"],
            'line 3: "1/2/2024" in "day" may start with the day or the month',
        ),
        (["13/1/2024", "1/13/2024"], 'line 3: "day" must be a date, day-first like the others'),
        (["2023-02-29"], 'must be a date or empty, but is "2023-02-29"'),
        (["2024-13-01"], 'but is "2024-13-01"'),
        (["2024-01-01", "soon"], 'but is "soon"'),
    ],
)
def test_what_is_open_or_wrong_is_refused(cells, message):
    with pytest.raises(ValueError, match=message):
        read(cells)


def test_what_only_looks_like_a_date():
    assert not any(map(is_date, ["1.2.10", "10.0.0.1", "May", "3/4", "2024", "12-345-67"]))

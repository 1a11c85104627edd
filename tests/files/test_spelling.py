import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from pgm_tan._data.spelling.dates import date_order, holds_dates, read_dates
from pgm_tan._data.spelling.numbers import holds_numbers, is_missing_word, read_numbers

NUMBERS = {
    **{" 1.5 ": 1.5, "+2": 2, "-.5": -0.5, "3.": 3, "1E3": 1000, "007": 7, "13.5%": 13.5},
    **{"$12": 12, "-$3": -3, "$-3": -3, "($4)": -4, "3.5-": -3.5, "5 €": 5, "１２": 12},
    **{"1,234.5": 1234.5, "1\xa0234": 1234, "1'000": 1000, "\u22121": -1},
    **dict.fromkeys(["", "NA", "inf", "1e999", "1,5", "0x1f", "1_0", "10²", "1-2", "e"], np.nan),
}
MANY = [str(number) for number in range(18, 90)]


@pytest.mark.parametrize("text", NUMBERS)
def test_a_number_is_the_same_alone_and_among_many(text):
    assert_array_equal(read_numbers([text]), [NUMBERS[text]])
    assert_array_equal(read_numbers(pa.array([text, "1"] * 200)), [NUMBERS[text], 1] * 200)
    swapped = text.translate(str.maketrans(".,", ",."))
    assert_array_equal(read_numbers([swapped] * 300, ","), [NUMBERS[text]] * 300)


def test_missing_value_words():
    assert [is_missing_word(text) for text in [" ", "?", "NULL", "no"]] == [True, True, True, False]


@pytest.mark.parametrize(
    ("texts", "verdict"),
    [
        (["1", "2", " ", "NA"], True),
        ([*MANY, "many"], True),
        ([*MANY, "05"], True),
        (["2", "3", "4", "5more"], False),
        (["1,3", "2", "2,3"], False),
        ([f"{month:02}" for month in range(1, 13)], False),
        ([*(f"941{text}" for text in MANY), "02134"], False),
        (["20240131", "20240201"], False),
        (["NA", ""], False),
        ([], False),
    ],
)
def test_which_columns_hold_numbers(texts, verdict):
    assert holds_numbers(texts, [5] * len(texts)) is verdict


@pytest.mark.parametrize("copies", [1, 300])
@pytest.mark.parametrize(
    ("text", "moment"),
    [
        *(
            (text, "2024-01-31")
            for text in [
                *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.24", "20240131"),
                *("31 Jan 2024", "31-JAN-24", "January 31, 2024", "Wed, 31st January 2024"),
                *("31 de enero de 2024", "2024年1月31日", "31JAN2024"),
            ]
        ),
        *((text, "2024-03-01") for text in ["Mar 2024", "Mar-24", "2024-03", "1. März 2024"]),
        ("2024-01-31T10:20:30.5+02:00", "2024-01-31T10:20:30.5"),
        ("2024-01-31 10:20:30", "2024-01-31T10:20:30"),
        ("1/31/1999 9:05 PM", "1999-01-31T21:05"),
        ("1/31/99 12:05 AM", "1999-01-31T00:05"),
    ],
)
def test_dates_that_need_no_order(text, moment, copies):
    assert holds_dates([text] * copies + ["NA"])
    found = read_dates([text] * copies, "ymd")
    assert found.dtype == "datetime64[us]"
    assert (found == np.datetime64(moment)).all()


@pytest.mark.parametrize("text", ["may", "1.2.3", "10-14", "2024", "2023-02-29", "13/13/2024", ""])
def test_what_is_no_date(text):
    assert not holds_dates([text])
    assert np.isnat(read_dates([text], "dmy")).all()


def test_the_order_of_day_and_month():
    assert date_order(["01/02/2024", "13/02/2024"], "day") == "dmy"
    assert date_order(["01/02/2024", "02/13/2024"], "day") == "mdy"
    assert date_order(["2024-01-02", "1 Feb 2024"], "day") == "ymd"
    for texts in (["01/02/2024"], ["01/02/2024", "13/02/2024", "02/13/2024"]):
        with pytest.raises(ValueError, match="'day'.*'01/02/2024'.*--date-order dmy"):
            date_order(texts, "day")
    read = {
        order: read_dates(["01/02/2024", "2024-03-04"], order) for order in ("dmy", "mdy", "ymd")
    }
    assert [str(dates[0])[:10] for dates in read.values()] == ["2024-02-01", "2024-01-02", "NaT"]
    assert {str(dates[1])[:10] for dates in read.values()} == {"2024-03-04"}

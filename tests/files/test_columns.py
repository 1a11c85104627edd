import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pgm_tan import read_table
from pgm_tan._data.files.column_types import typed_table
from pgm_tan._data.files.read import read_sheet
from pgm_tan._data.files.sheet import Options

MANY = [f"{number}.5" for number in range(30)]


@pytest.fixture
def column(tmp_path):
    """Read cells as the column x of a file, beside a column that repeats one value."""

    def column(cells, between="\t", beside="7", **options):
        path = tmp_path / "table.txt"
        rows = [f"x{between}y", *(f"{cell}{between}{beside}" for cell in cells)]
        path.write_text("\n".join(rows), encoding="utf-8")
        return read_table(path, **options)["x"]

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "+2", "-.5", "3.", "1E3"], [1, 2, -0.5, 3, 1000]),
        (["1,234.5", "2,000", "1,234,567"], [1234.5, 2000, 1234567]),
        (["1.234,5", "2.000", "0,5"], [1234.5, 2000, 0.5]),
        (["1\xa0234,5", "1\u202f000", "1'000"], [1234.5, 1000, 1000]),
        (["12,34,567.5", "3"], [1234567.5, 3]),
        (["\u22121.5", "(2.5)", "3.5-", "１２"], [-1.5, -2.5, -3.5, 12]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["12,5 %", "3%"], [12.5, 3]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1", "", "?", "NA", "None", "n/a"], [1, *[np.nan] * 5]),
        (["0.30000000000000004", "1e-300"], [0.1 + 0.2, 1e-300]),
    ],
)
def test_numbers_as_people_write_them(column, cells, values):
    assert_array_equal(column(cells).to_numpy(float), values)


@pytest.mark.parametrize(
    "cells",
    [
        ["2", "3", "4", "5more"] * 20,
        ["2", "3", "4", "5more"],
        ["None", "NA", "Some"],
        ["None", "NA"],
        ["007", "12", "7"],
        ["12345678901234567890", "12345678901234567891"],
        ["1-2", "3-4", "10-14"],
        ["10²", "3"],
        ["$5", "€5"],
        ["1.2.3", "1.2.4"],
        ["may", "june"],
    ],
)
def test_states_stay_as_typed(column, cells):
    assert column(cells).tolist() == cells


def test_truth_values_in_any_case(column):
    assert column(["TRUE", "false", "True"]).tolist() == [True, False, True]
    assert column(["TRUE", "", "false"]).isna().tolist() == [False, True, False]


def test_other_markers_of_a_missing_value(column):
    assert column(["a", "NA", "-"], missing_values=["NA", "-"]).isna().tolist() == [
        False,
        True,
        True,
    ]
    assert_array_equal(column(["1", "-999"], missing_values=[-999]), [1, np.nan])


@pytest.mark.parametrize("bad", ["12O", "#DIV/0!", "inf", "1e999", "2,5"])
def test_a_bad_cell_among_numbers_is_reported_with_its_row(column, bad):
    with pytest.warns(UserWarning, match=f"Column 'x'.*'{bad}' in row 4.*--missing"):
        values = column([*MANY[:2], bad, *MANY[2:]])
    assert_array_equal(values, [0.5, 1.5, np.nan, *map(float, MANY[2:])])


def test_a_bad_cell_is_reported_in_a_short_table_too(column):
    with pytest.warns(UserWarning, match="'abc' in row 4"):
        assert column(["34", "45", "abc", "29", "51", "60"]).sum() == 219


def test_a_frequent_word_does_not_turn_measurements_into_states(column):
    with pytest.warns(UserWarning, match="'unknown' in row 32"):
        assert column(MANY + ["unknown"] * 40).isna().sum() == 40


def test_a_mixture_is_text_and_says_so(column):
    cells = MANY + [f"PC {number}" for number in range(12)]
    with pytest.warns(UserWarning, match="mixes numbers with text.*--numeric x"):
        assert column(cells).tolist() == cells


@pytest.mark.parametrize(("cell", "between"), [("1,234", "\t"), ("1,234", ";"), ("1.234", ";")])
def test_an_ambiguous_number_needs_the_decimal_mark(column, cell, between):
    with pytest.raises(ValueError, match=f"'{cell}' in row 3.*decimal=.*--decimal"):
        column(["12", cell], between)
    assert column(["12", cell], between, decimal=cell[1]).tolist() == [12, 1.234]
    assert column(["12", cell], between, decimal=".,".strip(cell[1])).tolist() == [12, 1234]


def test_other_columns_show_the_decimal_mark(column):
    assert column(["1,234", "5"], ";", beside="0,5").tolist() == [1.234, 5]
    with pytest.warns(UserWarning, match="thousands: '1,234' in row 2"):
        assert column(["1,234", "5"], beside="0.5").tolist() == [1234, 5]


def test_a_full_stop_is_named_and_other_spellings_are_left_to_the_learner(column):
    with pytest.warns(UserWarning, match="full stop.*'yes', 'yes.'"):
        assert column(["yes", "no", "yes."]).tolist() == ["yes", "no", "yes."]
    assert column(["yes", "YES", "ｙｅｓ"]).tolist() == ["yes", "YES", "ｙｅｓ"]


@pytest.mark.parametrize(
    "date",
    [
        "2024-01-31",
        "2024/1/31",
        "31/01/2024",
        "1/31/24",
        "31.01.2024",
        "31.01.24",
        "31 Jan 2024",
        "31-JAN-24",
        "January 31, 2024",
        "Wed, 31st January 2024",
        "31. März 2024",
        "2024年1月31日",
        "Jan 2024",
        "Jan-24",
        "2024-01",
        "20240131",
        "2024-01-31T10:20:30Z",
        "1/31/2024 9:05 PM",
    ],
)
def test_dates_stay_text(column, date):
    assert column([date] * 3).tolist() == [date] * 3
    assert column([date], kinds={"x": "text"}).tolist() == [date]


def test_kinds_override_what_the_cells_suggest(column):
    assert column(["007", "12"], kinds={"x": "numeric"}).tolist() == [7, 12]
    assert column(["1.50", "1,234"], kinds={"x": "text"}).tolist() == ["1.50", "1,234"]
    states = column(["10", "9", "10"], kinds={"x": "categorical"})
    assert states.cat.categories.tolist() == ["9", "10"]
    assert states.tolist() == ["10", "9", "10"]


def test_a_marker_is_a_missing_value_in_any_spelling_of_its_number(column):
    assert_array_equal(column(["1.5", "-9.0", "-9"], missing_values=["-9"]), [1.5, np.nan, np.nan])
    assert_array_equal(column(["1,5", "-9,0"], ";", missing_values=["-9"]), [1.5, np.nan])
    assert column(["007", "7", "A"], missing_values=["7"]).isna().tolist() == [False, True, False]


def test_markers_by_column(column):
    assert_array_equal(column(["0", "7"], missing_values={"x": ["0"], "y": ["7"]}), [np.nan, 7])
    assert_array_equal(
        column(["0", "-", "1"], missing_values={"*": "-", "x": 1}), [0, np.nan, np.nan]
    )
    with pytest.raises(ValueError, match="Unknown column 'z'"):
        column(["0"], missing_values={"z": ["0"]})


def test_a_file_has_one_decimal_mark(column):
    choices = ["1,3", "2", "2,3"]
    assert column([f'"{cell}"' for cell in choices], ",", beside="0.5").tolist() == choices
    with pytest.warns(UserWarning, match="one decimal mark.*--decimal ,"):
        column([f'"{cell}"'.replace(".", ",") for cell in MANY], ",", beside="0.5")


def test_a_point_that_may_set_off_thousands_is_reported(column):
    with pytest.warns(UserWarning, match="'2.261' in row 2.*--decimal"):
        assert column(["2.261", "870"]).tolist() == [2.261, 870]
    assert column(["2.261", "870"], ",").tolist() == [2.261, 870]
    assert column(["2.261", "870"], beside="0.5").tolist() == [2.261, 870]


def test_one_leading_zero_does_not_make_codes_of_measurements(column):
    assert column([*range(10, 200), "05"]).tolist() == [*range(10, 200), 5]


def test_text_for_scoring_has_only_the_users_missing_values(tmp_path):
    (tmp_path / "new.csv").write_text("x,y\n ? ,1\nNA,2\n,3\n-9.0,4\n007,5\n")
    options = Options(missing_values=["-9"], model_states=frozenset("?"), scoring=True)
    table = typed_table(read_sheet(tmp_path / "new.csv", options), options, {"x": "text"})
    assert table["x"].dropna().to_dict() == {2: "?", 3: "NA", 6: "007"}


def test_differing_units_among_numbers_are_reported(column):
    with pytest.warns(UserWarning, match="missing values: '.5' in row 32, '5%' in row 33"):
        assert column([*MANY, "$5", "5%"]).isna().sum() == 2

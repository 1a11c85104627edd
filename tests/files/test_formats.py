import datetime
import decimal
import gzip
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal
from python_calamine import CalamineWorkbook

from pgm_tan import read_table
from pgm_tan._data.files import workbooks

ARFF = r"""% It's a comment, with a comma
@RELATION 'loans in May'

@Attribute 'loan size' INTEGER [1,10] % a range
@attribute rate	real
@attribute risk{ low , "very high", 'it\'s, odd',
    unused}
@attribute code {007, 7}
@attribute note string
@DATA
1, 0.5 , low, 007, None
% between rows
10,?,'very high',7,'50% off' % after a row
3 1e2 "it's, odd" ? x
{0 4, 3 7, 4 y}
"""
FROM_ARFF = pd.DataFrame(
    {
        "loan size": [1, 10, 3, 4],
        "rate": [0.5, np.nan, 100, 0],
        "risk": pd.Categorical.from_codes(
            [0, 1, 2, 0], ["low", "very high", "it's, odd", "unused"]
        ),
        "code": pd.Categorical(["007", "7", None, "7"]),
        "note": ["None", "50% off", "x", "y"],
    }
)
TABLE = pd.DataFrame({"n": [1, 2, 3], "x": [1.234, np.nan, 5], "code": ["007", "NA", "12"]})


def test_arff(tmp_path):
    (tmp_path / "a.arff").write_text(ARFF, newline="\r\n")
    (tmp_path / "a.arff.gz").write_bytes(gzip.compress(ARFF.encode()))
    assert_frame_equal(read_table(tmp_path / "a.arff"), FROM_ARFF)
    assert_frame_equal(read_table(tmp_path / "a.arff.gz"), FROM_ARFF)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "1,2,low\n", "Row 16 has 3 values, but 5"),
        (ARFF + "1,2,LOW,7,x\n", "'risk'.*'LOW' in row 16"),
        (ARFF + "1,2,low,7,x,{3}\n", "Row 16.*weight"),
        (ARFF + "{9 1}\n", "Row 16 must pair"),
        (ARFF.replace("string", "relational"), "'note' in line 9.*relational"),
        (ARFF.replace("@DATA", ""), "Line 11.*@data"),
        (ARFF[:60], "@data"),
    ],
    ids=range(7),
)
def test_damaged_arff(tmp_path, text, message):
    (tmp_path / "a.arff").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "a.arff")


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_a_workbook_with_a_cover_sheet_and_margins(tmp_path, suffix):
    path = tmp_path / f"book{suffix}"
    with pd.ExcelWriter(str(path)) as writer:
        pd.DataFrame({"Read me": ["notes"]}).to_excel(writer, sheet_name="Cover", index=False)
        TABLE.to_excel(writer, sheet_name="May", index=False, startrow=2, startcol=1)
    assert_frame_equal(read_table(path), TABLE)


def test_a_choice_of_sheets_is_reported(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as writer:
        TABLE.to_excel(writer, sheet_name="May", index=False)
        TABLE.head(2).to_excel(writer, sheet_name="June", index=False)
    with pytest.warns(UserWarning, match="'May' and not 'June'.*--sheet"):
        assert len(read_table(path)) == 3
    assert len(read_table(path, sheet="June")) == 2
    with pytest.raises(ValueError, match="Did you mean 'June'"):
        read_table(path, sheet="Jun")


def test_a_stray_far_cell_is_refused_before_the_sheet_is_filled_in(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", "stray"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="1,048,576 rows of 16,384 columns"):
        read_table(tmp_path / "book.xlsx")


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_stored_dates_stay_dates_or_iso_text(tmp_path, suffix):
    table, path = TABLE.assign(day=datetime.date(2024, 1, 31)), tmp_path / f"table{suffix}"
    table.to_parquet(path) if suffix == ".parquet" else table.to_excel(path, index=False)
    expected = table["day"][0] if suffix == ".parquet" else "2024-01-31"
    assert read_table(path)["day"].tolist() == [expected] * 3


def test_parquet_keeps_its_types(tmp_path):
    table = TABLE.assign(
        digits=["1", "2", "3"],
        whole=[1.0, 2.0, 3.0],
        size=pd.Categorical(["s", "l", "s"], ["s", "m", "l"]),
    )
    table.set_index("n").to_parquet(tmp_path / "table.parquet")
    assert_frame_equal(read_table(tmp_path / "table.parquet"), table)


def test_parquet_has_missing_values_and_exact_decimals(tmp_path):
    prices = [decimal.Decimal(text) for text in ["1.5", "-999", "2"]]
    pd.DataFrame({"a": ["x", "?", ""], "b": prices}).to_parquet(tmp_path / "table.parquet")
    expected = pd.DataFrame({"a": ["x", np.nan, np.nan], "b": [1.5, np.nan, 2]})
    assert_frame_equal(read_table(tmp_path / "table.parquet", missing_values=["-999"]), expected)


def test_damage_to_a_parquet_files_description_is_refused(tmp_path):
    table = pa.Table.from_pandas(TABLE).replace_schema_metadata({"pandas": "{"})
    pq.write_table(table, tmp_path / "table.parquet")
    with pytest.raises(ValueError, match="Cannot read"):
        read_table(tmp_path / "table.parquet")


@pytest.mark.parametrize(
    "suffix", [".xlsx", ".xls", ".ods", ".parquet", ".dta", ".sav", ".sas7bdat"]
)
def test_text_under_a_binary_name_is_refused(tmp_path, suffix):
    (tmp_path / f"table{suffix}").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="Cannot read"):
        read_table(tmp_path / f"table{suffix}")


def test_arff_quotes_make_states(tmp_path):
    text = "@relation r\n@attribute x {'?', ' a', a}\n@data\n'?'\n?\n' a'\na\n"
    (tmp_path / "a.arff").write_text(text)
    states = read_table(tmp_path / "a.arff")["x"].cat
    assert (states.categories.tolist(), states.codes.tolist()) == (["?", " a", "a"], [0, -1, 1, 2])


@pytest.fixture
def workbook(tmp_path):
    def workbook(rows, change=lambda sheet: None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        change(book.active)
        book.save(tmp_path / "book.xlsx")
        return read_table(tmp_path / "book.xlsx")

    return workbook


def test_a_stored_number_is_never_guessed_at(workbook):
    rows = [["x", "y"], [1.234, 1.125], [7.875, 2], ["2,5", 3]]
    assert workbook(rows).to_dict("list") == {"x": [1.234, 7.875, 2.5], "y": [1.125, 2, 3]}


def test_cells_merged_down_a_column_share_their_value(workbook):
    rows = [["Loans"], [], ["city", "n"], ["Rome", 1], [None, 2], [None, 3]]
    table = workbook(rows, lambda sheet: [sheet.merge_cells(at) for at in ("A1:B2", "A4:A5")])
    assert table["city"].fillna("").tolist() == ["Rome", "Rome", ""]


def test_formulas_with_no_saved_value_are_refused_within_the_table(workbook):
    with pytest.raises(ValueError, match="'twice' has formulas with no saved value: 'B2'"):
        workbook([["n", "twice"], [1, "=2*A2"], [2, 4]])
    with pytest.warns(UserWarning, match="Left out formulas with no saved value: 'B4'"):
        assert len(workbook([["n", "twice"], [1, 2], [2, 4], [None, "=SUM(B2:B3)"]])) == 2


def test_a_far_cell_with_only_a_colour_is_harmless(workbook):
    def colour(sheet):
        sheet["XFD1048576"].fill = openpyxl.styles.PatternFill("solid", "FFFF00")

    assert workbook([["a", "b"], [1, 2]], colour).shape == (1, 2)


def test_a_chart_sheet_is_never_opened(workbook, monkeypatch):
    """The readers of .xls and .xlsb, which no library here can write, fail on one."""

    class Strict:
        def __init__(self, path):
            self.book = CalamineWorkbook.from_path(path)
            self.sheets_metadata = self.book.sheets_metadata

        def get_sheet_by_name(self, name):
            assert name != "Chart"
            return self.book.get_sheet_by_name(name)

    opener = SimpleNamespace(from_path=lambda path: nullcontext(Strict(path)))
    monkeypatch.setattr(workbooks, "CalamineWorkbook", opener)

    def add_chart(sheet):
        sheet.parent.create_chartsheet("Chart", 0).add_chart(openpyxl.chart.BarChart())

    assert workbook([["a", "b"], [1, 2]], add_chart).shape == (1, 2)


def test_repeated_text_is_measured_before_it_is_spelt_out(tmp_path):
    repeats = pa.DictionaryArray.from_arrays(np.zeros(2_000_000, np.int8), ["x" * 2500])
    pq.write_table(pa.table({"note": repeats}), tmp_path / "a.parquet", store_schema=False)
    with pytest.raises(ValueError, match="limit of 2,147,483,648 bytes"):
        read_table(tmp_path / "a.parquet")


def test_parquet_text_in_any_encoding(tmp_path):
    how = {"use_dictionary": False, "column_encoding": {"code": "DELTA_BYTE_ARRAY"}}
    pq.write_table(pa.Table.from_pandas(TABLE), tmp_path / "a.parquet", **how)
    assert_frame_equal(read_table(tmp_path / "a.parquet"), TABLE)


def test_parquet_keeps_the_nullable_types_of_pandas(tmp_path):
    table = pd.DataFrame({"n": pd.array([2**60 + 1, None]), "b": pd.array([True, None])})
    table.to_parquet(tmp_path / "a.parquet")
    assert_frame_equal(read_table(tmp_path / "a.parquet"), table)


SURVEY = pd.DataFrame({"vote": [2, 1, np.nan], "age": [30, 41, 52.0], "city": ["007", "", "12"]})


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels_become_states_in_their_order(tmp_path, suffix):
    path, labels = tmp_path / f"survey.{suffix}", {"vote": {1: "yes", 2: "no", 9: "refused"}}
    getattr(pyreadstat, f"write_{suffix}")(SURVEY, path, variable_value_labels=labels)
    votes = pd.Categorical(["no", "yes", None], ["yes", "no"])
    expected = pd.DataFrame({"vote": votes, "age": [30, 41, 52], "city": ["007", np.nan, "12"]})
    assert_frame_equal(read_table(path), expected)
    assert read_table(path, missing_values=["2"])["vote"].dropna().tolist() == ["yes"]


def test_a_label_among_measurements_is_a_missing_value(tmp_path):
    ages, path = pd.DataFrame({"age": [*np.arange(20.5, 60), 98, 99]}), tmp_path / "a.sav"
    labels = {"age": {99: "refused"}}
    pyreadstat.write_sav(ages, path, variable_value_labels=labels, missing_ranges={"age": [98]})
    with pytest.warns(UserWarning, match="missing values: 'refused' in row 42"):
        assert_frame_equal(read_table(path), ages.mask(ages > 90))


def test_sas_files_take_their_labels_from_a_catalog(tmp_path, monkeypatch):
    pyreadstat.write_xport(SURVEY, tmp_path / "a.xpt", variable_format={"vote": "VOTE"})
    assert read_table(tmp_path / "a.xpt")["age"].tolist() == [30, 41, 52]
    # No library writes catalogs, so only the reading of one is replaced.
    catalog = SimpleNamespace(value_labels={"VOTE": {1: "yes", 2: "no"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda path: (None, catalog))
    (tmp_path / "formats.sas7bcat").touch()
    assert read_table(tmp_path / "a.xpt")["vote"][:2].tolist() == ["no", "yes"]

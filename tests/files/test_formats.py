import datetime
import decimal
import gzip

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from pgm_tan import read_table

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
def test_stored_dates_get_advice(tmp_path, suffix):
    table, path = TABLE.assign(day=datetime.date(2024, 1, 31)), tmp_path / f"table{suffix}"
    table.to_parquet(path) if suffix == ".parquet" else table.to_excel(path, index=False)
    with pytest.warns(UserWarning, match="dates in 'day'"):
        read_table(path)


def test_parquet_keeps_its_types(tmp_path):
    table = TABLE.assign(
        digits=["1", "2", "3"],
        whole=[1.0, 2.0, 3.0],
        size=pd.Categorical(["s", "l", "s"], ["s", "m", "l"]),
    )
    table.set_index("n").to_parquet(tmp_path / "table.parquet")
    assert_frame_equal(read_table(tmp_path / "table.parquet"), table)


def test_parquet_has_gaps_and_exact_decimals(tmp_path):
    prices = [decimal.Decimal(text) for text in ["1.5", "-999", "2"]]
    pd.DataFrame({"a": ["x", "?", ""], "b": prices}).to_parquet(tmp_path / "table.parquet")
    expected = pd.DataFrame({"a": ["x", np.nan, np.nan], "b": [1.5, np.nan, 2]})
    assert_frame_equal(read_table(tmp_path / "table.parquet", missing_values=["-999"]), expected)


def test_damage_to_a_parquet_files_description_is_refused(tmp_path):
    table = pa.Table.from_pandas(TABLE).replace_schema_metadata({"pandas": "{"})
    pq.write_table(table, tmp_path / "table.parquet")
    with pytest.raises(ValueError, match="Cannot read"):
        read_table(tmp_path / "table.parquet")


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods", ".parquet"])
def test_text_under_a_binary_name_is_refused(tmp_path, suffix):
    (tmp_path / f"table{suffix}").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="Cannot read"):
        read_table(tmp_path / f"table{suffix}")

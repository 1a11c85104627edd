import datetime
import io
import json
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pgm_tan._data.files.folders import open_folder
from pgm_tan._data.files.read import read_sheet
from pgm_tan._data.files.sheet import Options
from pgm_tan._data.files.write import write_csv, write_json_lines, write_table

MOMENT = datetime.datetime(2024, 1, 31, 10, 20, 30)
STORED = pa.table(
    {
        "id": [2**60 + 1, None],
        "price": [Decimal("1.10"), None],
        "tags": [[1, 2], None],
        "at": [MOMENT, None],
        "zoned": pa.array([MOMENT, None], pa.timestamp("ms", "UTC")),
        "day": [MOMENT.date(), None],
        "ok": [True, None],
        "text": ["12", None],
        "rate": pa.array([0.5, None], pa.float32()),
        "pair": [{"a": 1}, None],
        "state": pa.array(["a", None]).dictionary_encode(),
    }
)


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "in").mkdir()
    pq.write_table(STORED, tmp_path / "in/0.parquet")
    return read_sheet(tmp_path / "in/0.parquet", Options()).cells


def written(write, *parts):
    stream = io.StringIO()
    write(parts, stream)
    return stream.getvalue()


def in_excel(tmp_path, *parts, **options):
    write_table(parts, tmp_path / "out.xlsx", **options)
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows)
    assert "f" not in {cell.data_type for row in rows for cell in row}
    return {top.value: [cell.value for cell in cells] for top, *cells in zip(*rows, strict=True)}


@pytest.mark.parametrize("source", ["file", "folder"])
def test_parquet_columns_pass_through_unchanged(tmp_path, stored, source):
    if source == "folder":
        pytest.importorskip("dask.dataframe")
        stored = open_folder(tmp_path / "in").compute()
    write_table([stored[:1], stored[1:]], tmp_path / "out.parquet")
    found, given = (pq.read_table(tmp_path / name) for name in ("out.parquet", "in/0.parquet"))
    assert (found.schema, found.to_pydict()) == (given.schema, given.to_pydict())
    assert pd.read_parquet(tmp_path / "out.parquet").shape == STORED.shape


def test_stored_values_keep_their_digits_in_text(stored):
    assert written(write_csv, stored).splitlines()[1:] == [
        '1152921504606846977,1.10,"[1, 2]",2024-01-31 10:20:30,2024-01-31 10:20:30+00:00,'
        "2024-01-31,True,12,0.5,{'a': 1},a",
        "," * 10,
    ]
    first, second = map(json.loads, written(write_json_lines, stored).splitlines())
    assert (first["id"], first["tags"], set(second.values())) == (2**60 + 1, [1, 2], {None})


def test_csv_is_what_pandas_writes():
    table = pd.DataFrame(
        {
            'a "b", c': ["x,y", 'say "hi"', "two\nlines", None],
            "x": [2.0, 0.1 + 0.2, np.nan, 123456789012.0],
            "n": [1, -2, 3, 4],
            "class": pd.Categorical([True, False, None, True]),
            "mixed": [1, "a", None, 2.5],
        }
    )
    expected = table.to_csv(index=False, lineterminator="\n")
    assert written(write_csv, table[:0], table[:1], table[1:]) == expected


def test_a_formula_is_defused_behind_any_space_and_in_categories():
    cells = pd.Categorical(["\xa0=1", " @a", "\tb", "\rc", "-5%"])
    lines = written(write_csv, pd.DataFrame({"x": cells, "n": 1})).split(",1\n")
    assert lines == ["x,n\n'\xa0=1", "' @a", "'\tb", '"\'\rc"', "-5%", ""]


def test_excel_gets_numbers_but_not_for_codes(tmp_path):
    (tmp_path / "in.csv").write_text(
        "n;rate;code;id;=note\n1;1.234,5;007;1234567890123456;=1+1\n-2;?;12;1;<r><t>x</t></r>\n"
    )
    cells = read_sheet(tmp_path / "in.csv", Options()).cells
    assert in_excel(tmp_path, cells.assign(p=[0.25, np.nan])) == {
        "n": [1, -2],
        "rate": [1234.5, "?"],
        "code": ["007", "12"],
        "id": ["1234567890123456", "1"],
        "=note": ["=1+1", "<r><t>x</t></r>"],
        "p": [0.25, None],
    }


def test_excel_gets_a_doubtful_number_only_with_its_mark(tmp_path):
    cells = pd.DataFrame({"x": ["1,234", "5"]}, dtype="string")
    assert in_excel(tmp_path, cells) == {"x": ["1,234", 5]}
    assert in_excel(tmp_path, cells, decimal=",") == {"x": [1.234, 5]}


def test_excel_gets_stored_types(tmp_path, stored):
    found = in_excel(tmp_path, stored[1:], stored[:1])
    assert [cells[1] for cells in found.values()] == [
        *(str(2**60 + 1), 1.1, "[1, 2]", MOMENT, MOMENT, datetime.datetime(2024, 1, 31)),
        *(True, "12", 0.5, "{'a': 1}", "a"),
    ]


@pytest.mark.parametrize(
    ("part", "limit"),
    [
        (pd.DataFrame({"a": range(2**20)}), "1,048,57"),
        (pd.DataFrame([range(2**14 + 1)]).add_prefix("x"), "16,384"),
        (pd.DataFrame({"a": ["x" * 2**15]}), "32,767"),
    ],
)
def test_excels_limits_are_refused(tmp_path, part, limit):
    with pytest.raises(ValueError, match=f"Excel holds at most {limit}"):
        write_table([part, part], tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())

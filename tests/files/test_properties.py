import csv
import gzip
import io
import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgm_tan import read_table

TABLE = pd.DataFrame({"n": range(12), "x": [n / 4 for n in range(12)], "s": ["a b", "c,d"] * 6})
ARFF = b"@relation r\n@attribute n real\n@attribute 's t' {a,'b c'}\n@data\n1,a\n2,'b c'\n{0 3}\n"
SPLINTERS = [*(bytes([byte]) for byte in b"\"',;\t\n\r {}%@?.-\0\xff"), b"", b"1e9", b"  "]


def written(write):
    buffer = io.BytesIO()
    write(buffer, index=False)
    return buffer.getvalue()


FILES = {
    "table.csv": written(TABLE.to_csv),
    "table.txt": TABLE.to_string(index=False).encode(),
    "table.csv.gz": gzip.compress(written(TABLE.to_csv), mtime=0),
    "table.arff": ARFF,
    "table.parquet": written(TABLE.to_parquet),
    "table.xlsx": written(TABLE.to_excel),
}


def damaged(content, generator):
    for _ in range(generator.randint(1, 4)):
        start = generator.randrange(len(content) + 1)
        end = start + generator.choice([0, 1, 1, 5, 5, len(content)])
        content = content[:start] + generator.choice(SPLINTERS) + content[end:]
    return content


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_a_table_or_one_of_our_errors(tmp_path, name):
    generator = random.Random(name)
    for _ in range(40):
        (tmp_path / name).write_bytes(damaged(FILES[name], generator))
        try:
            table = read_table(tmp_path / name)
        except ValueError as error:
            trace = pytest.ExceptionInfo.from_exception(error).traceback[-1]
            assert "pgm_tan" in trace.path.parts and "raise" in str(trace.statement), repr(error)
        else:
            assert table.size and table.columns.is_unique


WORDS = st.text("ab,;|\"' \n\té", max_size=6).map("x{}z".format)
ROWS = st.tuples(st.integers(-(10**6), 10**6), st.floats(-1e9, 1e9), WORDS)


@pytest.mark.filterwarnings("ignore:.*letter case")
@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(ROWS, min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("n", "x", "s"), *rows])
    assert list(read_table(path, decimal=".").itertuples(index=False, name=None)) == rows

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from pgm_tan import read_table
from pgm_tan._data.files import sheet
from pgm_tan._data.files.read import read_sheet

CLEAN = "age,rate,city,class\n34,1.5,Zürich,good\n45,-0.25,Rome,bad\n29,,Rome,good\n51,12,?,bad\n"
TABLE = pd.DataFrame(
    {
        "age": [34, 45, 29, 51],
        "rate": [1.5, -0.25, np.nan, 12],
        "city": ["Zürich", "Rome", "Rome", np.nan],
        "class": ["good", "bad", "good", "bad"],
    }
)
SEMICOLONS = CLEAN.replace(",", ";")
BODY = CLEAN.split("\n", 1)[1]
FORMS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "single spaces": CLEAN.replace(",,", ",?,").replace(",", " "),
    "runs of spaces": CLEAN.replace(",,", ",?,").replace(",", "   ").replace("\n", " \n  "),
    "spaces and decimal commas": CLEAN.replace(",,", ",?,").replace(",", " ").replace(".", ","),
    "aligned, with an empty cell": "".join(
        "".join(cell.ljust(9) for cell in line.split(",")) + "\n" for line in CLEAN.splitlines()
    ),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("-0.25", '"-0,25"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": '"' + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"',
    "spaces around cells": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "spaces around quotes": CLEAN.replace("Rome", ' "Rome" '),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "trailing empty columns": CLEAN.replace("\n", ",,\n"),
    "trailing separator below the header only": "age,rate,city,class\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header only": "age,rate,city,class,\n" + BODY,
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "title": "Loans in May\n" + CLEAN,
    "title with commas": "Loans, May, 2024\n\n" + SEMICOLONS,
    "padded title": "Loans in May,,,\n,,,\n" + CLEAN,
    "export details": "Report,Loans\nRows,4\nBy,Ann\n\n" + CLEAN,
    "more notes than rows": "# a note on the data\n" * 9 + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "code fence": f"```csv\n{CLEAN}```\n",
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "whole numbers with a point": CLEAN.replace("34", "34.0"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(read, form):
    assert_frame_equal(read(FORMS[form]), TABLE)


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        (".gz", gzip.compress),
        (".BZ2", bz2.compress),
        (".xz", lzma.compress),
        (".zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_compressed_text(read, suffix, pack):
    packed = pack(CLEAN.encode())
    assert_frame_equal(read(packed, f"table.csv{suffix}"), TABLE)
    with pytest.raises(ValueError, match="Cannot unpack"):
        read(packed[:-12], f"table.csv{suffix}")


def test_a_zip_holds_one_table(tmp_path):
    path = tmp_path / "table.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("table.csv", CLEAN)
        archive.writestr("__MACOSX/._table.csv", "")
    assert_frame_equal(read_table(path), TABLE)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(ValueError, match="one file.*other.csv"):
        read_table(path)


def test_quoted_cells_keep_separators_quotes_and_line_breaks(read):
    table = read('note,n\r\n"a, b; c",1\r\n"two\r\nlines",2\r\n"say ""hi"", ok",3\r\n5" nail,4\r\n')
    assert table["note"].tolist() == ["a, b; c", "two\nlines", 'say "hi", ok', '5" nail']


def test_a_space_after_a_doubled_quote_is_kept(read):
    assert read('note,n\n"say ""hi"" , ok",1\n')["note"].tolist() == ['say "hi" , ok']


def test_aligned_cells_may_hold_spaces(read):
    table = read("city      n\nNew York  1\nRome      2\nOslo      3\n")
    assert table.to_dict("list") == {"city": ["New York", "Rome", "Oslo"], "n": [1, 2, 3]}


def test_one_column_is_not_split_at_spaces(read):
    cities = ["New York", "Los Angeles", "San Diego"]
    assert read("\n".join(["city", *cities])).to_dict("list") == {"city": cities}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_an_encoding_is_never_guessed(read, encoding):
    with pytest.raises(ValueError, match="not utf-8 text.*encoding=.*--encoding"):
        read(CLEAN.encode(encoding))
    assert_frame_equal(read(CLEAN.encode(encoding), encoding=encoding), TABLE)


def test_without_a_header_names_are_generated_or_given(read):
    generated = TABLE.set_axis(["column_1", "column_2", "column_3", "column_4"], axis=1)
    assert_frame_equal(read(BODY), generated)
    assert_frame_equal(read(BODY, names=list(TABLE)), TABLE)
    assert_frame_equal(read(CLEAN, names=list(generated)), generated)


def test_a_table_of_words_needs_no_header(read):
    assert read("sunny,hot,no\nsunny,mild,no\nrain,hot,yes\n").shape == (3, 3)
    assert read("sky,heat,play\nsunny,mild,no\nrain,hot,yes\n").shape == (2, 3)


def test_rows_above_an_empty_row_are_not_titles_for_that_reason(read):
    assert read("name,city,pet\nann,rome,\n\nbob,oslo,cat\ncy,bern,dog\n").shape == (3, 3)
    with pytest.warns(UserWarning, match="no name"):
        assert len(read("name,city,\nann,rome,\n\nbob,oslo,cat\ncy,bern,dog\n")) == 3


def test_a_title_may_have_as_many_words_as_there_are_columns(read):
    assert list(read("Loans in May\n\na b c\n1 2 x\n3 4 y\n")) == ["a", "b", "c"]


def test_a_title_may_stand_above_a_table_without_a_header(read):
    assert_frame_equal(read("Loans in May\n" + BODY, names=list(TABLE)), TABLE)


def test_a_first_row_with_missing_values_is_not_a_title(read):
    assert read("1,,,\n2,5,a,x\n3,6,a,y\n4,7,b,y\n").shape == (4, 4)


@pytest.mark.parametrize("names", [["2021", "2022", "2023", "class"], ["0", "1", "2", "class"]])
def test_numbers_can_be_names(read, names):
    assert list(read(",".join(names) + "\n" + "5,6,7,a\n8,9,4,b\n" * 2)) == names


def test_a_doubtful_first_row_is_reported_and_can_be_settled(read):
    text = "10,20,class\n" + "5,6,a\n8,9,b\n" * 2
    with pytest.warns(UserWarning, match="names or data.*--header"):
        read(text)
    assert list(read(text, header=True)) == ["10", "20", "class"]
    assert len(read("a,b\nc,d\n", header=False)) == 2


def test_rows_can_be_skipped_and_keep_their_numbers(read):
    assert_frame_equal(read("a,b,c,d\n" + CLEAN, skip_rows=1), TABLE)
    with pytest.raises(ValueError, match="row 7 has 2"):
        read("a,b,c,d\n" + CLEAN + "1,2\n", skip_rows=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Total,13.25,,\n", "row 6.*totals"),
        (CLEAN.replace("class\n", "class\nyears,%,,\n"), "row 2.*units"),
        (CLEAN.replace("29,", "age,rate,city,class\n29,"), "repeat the header: 4"),
    ],
)
def test_rows_that_are_not_data_are_left_out_aloud(read, text, message):
    with pytest.warns(UserWarning, match=message):
        assert_frame_equal(read(text), TABLE)


def test_a_column_without_a_name_is_reported(read):
    with pytest.warns(UserWarning, match="no name.*column_2"):
        assert list(read("a,,b\n0,5,x\n1,6,y\n")) == ["a", "column_2", "b"]
    assert list(read(",a,b\n0,5,x\n1,6,y\n")) == ["column_1", "a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "1,2,x\n", "Row 1 has 4 cells, but row 6 has 3"),
        (CLEAN.replace("Zürich", "Zürich, CH"), "row 2 has 5"),
        (CLEAN.replace("Zürich", '"a\nb"') + "1,2\n", "row 7 has 2"),
        (CLEAN.replace("rate,", ""), "Row 1 has 3 cells, but row 2 has 4"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "row 3 has 2"),
        (CLEAN.replace("Zürich", '"Zürich'), "row 2.*quote"),
        (CLEAN.replace("rate", "age"), "More than one column is named 'age'"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
        (bytes(range(256)) * 9, "not utf-8 text"),
        (bytes(5000), "NUL"),
        ("x," * 20_001, "limit is 20,000"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"separator": ";;"}, "one character"),
        ({"decimal": ";"}, "decimal mark"),
        ({"encoding": "klingon"}, "Unknown encoding"),
        ({"names": ["a"]}, "1 names.*4 columns"),
        ({"names": "abcd"}, "list"),
        ({"header": 0}, "skip_rows"),
        ({"sheet": "May"}, "not a workbook"),
        ({"kinds": {"cty": "text"}}, "Did you mean 'city'"),
        ({"kinds": {"city": "numerical"}}, "Did you mean 'numeric'"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read(CLEAN, **options)


def test_limits_apply_to_unpacked_bytes_and_to_cells(read, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="limit of 1,000 bytes"):
        read(gzip.compress(CLEAN.encode() * 100), "table.csv.gz")
    monkeypatch.setattr(sheet, "MAX_CELLS", 10)
    with pytest.raises(ValueError, match="limit is 10 cells"):
        read(CLEAN)


def test_a_wrong_path_gets_a_suggestion(read, tmp_path):
    read(CLEAN)
    with pytest.raises(FileNotFoundError, match="Did you mean 'table.csv'"):
        read_table(tmp_path / "tabel.csv")
    with pytest.raises(ValueError, match="is a folder"):
        read_table(tmp_path)


@pytest.mark.parametrize("form", [form for form in FORMS if form != "code fence"])
def test_a_long_file_is_read_as_a_short_one(read, form):
    """Arrow and Python each match patterns and read numbers, by the number of distinct texts."""
    rows = FORMS[form].replace("\r\n", "\n").replace("\r", "\n").rstrip().split("\n")
    model = next(row for row in rows if "45" in row)
    more = [model.replace("45", str(age)) for age in range(100, 400)]
    table = read("\n".join([*rows, *more]))
    assert_frame_equal(table[:4], TABLE)
    assert table["age"][4:].tolist() == list(range(100, 400))


def test_rows_keep_their_numbers_past_titles_blank_rows_and_line_breaks(read):
    text = 'Loans\n\nnote,n\n"a\n\nb",1\n\n' + "c,2\n" * 300_000 + "d,x\n"
    with pytest.warns(UserWarning, match="'x' in row 300008"):
        read(text, kinds={"n": "numeric"})


def test_an_unclosed_quote_in_the_last_column_swallows_no_rows(read):
    with pytest.raises(ValueError, match="row 3.*quote"):
        read(CLEAN.replace("bad", '"bad', 1))


def test_a_second_row_of_names_is_left_out_aloud(read):
    text = "X1,X2,X3,Y\n" + CLEAN.replace("age", "age_1")
    with pytest.warns(UserWarning, match="row 2.*--skip-rows 1"):
        assert_frame_equal(read(text), TABLE.set_axis(["X1", "X2", "X3", "Y"], axis=1))


def test_a_surveys_questions_and_codes_are_left_out_aloud(read):
    headings = "How old are you?,Rate (0-20),Where?,Repaid?\nQID1,QID2,QID3,QID4\n"
    with pytest.warns(UserWarning, match="row 2, 3.*--skip-rows"):
        assert_frame_equal(read(CLEAN.replace("class\n", f"class\n{headings}")), TABLE)


def test_a_first_row_of_data_with_a_word_among_numbers_is_kept(read):
    rows = "".join(f"{age},{'ab'[age % 2]}\n" for age in range(20, 60))
    with pytest.warns(UserWarning, match="missing values: 'unknown' in row 2"):
        assert len(read(f"age,class\nunknown,a\n{rows}")) == 41


@pytest.mark.parametrize(
    "notes", ["\nTotal lent: 4602950\nBy: Ann\n", ",,,\nTotal lent: 46,,,\n", "\nSum: 4,602\n\nEnd"]
)
def test_notes_under_the_table_are_left_out_aloud(read, notes):
    with pytest.warns(UserWarning, match="notes under the table.*row 7"):
        assert_frame_equal(read(CLEAN + notes), TABLE)


def test_a_short_last_row_is_no_note(read):
    for last in ["Ann\n", "\n1,2\n"]:
        with pytest.raises(ValueError, match="Row 1 has 4 cells"):
            read(CLEAN + last)


@pytest.mark.parametrize(
    "text",
    [
        '"n" "class"\n"7" 5 "a"\n"2" 6 "b"\n"4" 7 "a"\n',
        "n\tclass\n1\t5\ta\n2\t6\tb\n3\t7\ta\n",
        "n,class\nann,5,a\nbob,6,b\ncy,7,a\n",
    ],
)
def test_a_header_one_cell_short_stands_above_row_names(read, text):
    table = read(text)
    assert list(table) == ["column_1", "n", "class"]
    assert table["n"].tolist() == [5, 6, 7]


@pytest.mark.parametrize(
    ("first", "header"), [(",,,label", True), (",,,label", None), ("label,,,", True)]
)
def test_a_header_with_few_names_is_no_title(read, first, header):
    with pytest.warns(UserWarning, match="no name"):
        table = read(f"{first}\na,b,c,d\ne,f,g,h\ni,j,k,l\n", header=header)
    assert len(table) == 3 and "label" in table


def test_a_bare_na_among_quoted_text_is_missing(read):
    text = '"n","class"\n1,"yes"\nNA,"no"\n3,NA\n'
    assert read(text)["class"].isna().tolist() == [False, False, True]
    assert read(text + '4,"NA"\n')["class"].fillna("-").tolist() == ["yes", "no", "-", "NA"]
    assert read(text.replace("NA", '"NA"'))["class"][2] == "NA"


def test_an_empty_row_is_reported_when_scoring(tmp_path):
    (tmp_path / "new.csv").write_text("\n" + CLEAN.replace("29,", ",,,\n29,") + "\n\n")
    with pytest.warns(UserWarning, match=r"empty.*: 5\.$"):
        read_sheet(tmp_path / "new.csv", sheet.Options(scoring=True))


def test_rows_that_come_again_are_no_headings(read):
    assert len(read("size\nsmall\nsmall\n3\n4\n3\n")) == 5

"""Files as other tools write them, where their formats allow more than is usual."""

import datetime
import json
import tempfile

import pandas as pd
import pyreadstat
import pytest
from pytest import approx

from pgm_tan import NaiveBayes, load, read_table


def written(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return tmp_path / name


@pytest.mark.parametrize("name", ["when", "created at"])
def test_one_column_of_timestamps(tmp_path, name):
    stamps = ["2024-03-01 10:00:00", "2024-03-02 11:30:00", "2024-03-05 09:15:00"]
    table = read_table(written(tmp_path, "one.csv", "\n".join([name, *stamps])))
    assert table.to_dict("list") == {name: stamps}


def test_an_arff_list_without_its_brace_is_refused_at_its_line(tmp_path):
    text = "@relation r\n@attribute a {x, y\n@attribute b numeric\n@data\n" + "x,1\n" * 10_000
    with pytest.raises(ValueError, match="line 2 .*no closing brace"):
        read_table(written(tmp_path, "cut.arff", text))


def test_a_default_row_cannot_fill_the_memory(tmp_path):
    names = [f"v{n}" for n in range(26)]
    text = "".join(f"variable {n} {{ type discrete [2] {{a, b}}; }}\n" for n in [*names, "c"])
    text += "".join(f"probability ({n}) {{ table 0.5, 0.5; }}\n" for n in names)
    text += f"probability (c | {', '.join(names)}) {{ default 0.5, 0.5; }}"
    with pytest.raises(ValueError, match="134,217,780 cells"):
        load(written(tmp_path, "wide.bif", text), "c")


def test_wekas_quotes_are_no_part_of_a_name(tmp_path):
    text = r"""<BIF VERSION="0.3"><NETWORK><NAME>n</NAME>
    <VARIABLE><NAME>c</NAME><OUTCOME>'no checking'</OUTCOME><OUTCOME>'(1-2]'</OUTCOME></VARIABLE>
    <VARIABLE><NAME>'a b'</NAME><OUTCOME>'\'(0-1]\''</OUTCOME><OUTCOME>'5\%'</OUTCOME></VARIABLE>
    <DEFINITION><FOR>c</FOR><TABLE>0.5 0.5</TABLE></DEFINITION>
    <DEFINITION><FOR>'a b'</FOR><GIVEN>c</GIVEN><TABLE>0.5 0.5 0.1 0.9</TABLE></DEFINITION>
    </NETWORK></BIF>"""
    states = load(written(tmp_path, "weka.xml", text), "c").to_pgmpy().states
    assert states == {"c": ["'(1-2]'", "no checking"], "a b": ["'(0-1]'", "5%"]}


@pytest.mark.parametrize(
    "wrapper", ["net { }\n%s", 'class Clinic { inputs = (); label = "a;b";\n%s }']
)
@pytest.mark.parametrize(
    ("declared", "states"),
    [
        ('states = ("" ""); subtype = number; state_values = (0 2.5);', ["0", "2.5"]),
        ('states = ("" ""); subtype = interval; state_values = (0 1 inf);', ["0 - 1", "1 - inf"]),
        ('states = ([0;18.5[ [18.5;40] );\n label = "x = (1);";', ["[0;18.5[", "[18.5;40]"]),
    ],
)
def test_hugins_other_forms(tmp_path, wrapper, declared, states):
    text = f"""node ill {{ states = ("no" "yes"); }} node x {{ {declared} }}
    potential (ill) {{ data = (3 1); }} potential (x | ill) {{ data = ((90 10) (1 1)); }}"""
    model = load(written(tmp_path, "clinic.net", wrapper % text), "ill")
    assert model.to_pgmpy().states["x"] == states
    assert model.predict_one({"x": states[1]})["yes"] == approx(0.125 / (0.125 + 0.075))


@pytest.mark.parametrize(
    ("name", "write", "form", "count"),
    [
        ("a.sav", pyreadstat.write_sav, "DATE11", 141_428 * 86_400),
        ("a.xpt", pyreadstat.write_xport, "DATE9", 3653),
    ],
)
def test_one_impossible_date_is_a_missing_value(tmp_path, name, write, form, count):
    write(
        pd.DataFrame({"day": [count, 1e15, None]}), tmp_path / name, variable_format={"day": form}
    )
    with pytest.warns(match="'day' has dates outside.*in row 2"):
        days = read_table(tmp_path / name)["day"]
    assert days[0] == datetime.date(1970, 1, 1) and days[1:].isna().all()


def test_durations_and_the_ends_of_a_scale_stay_as_stored(tmp_path):
    table = pd.DataFrame({"wait": [3600.0, 30 * 3600, 0, 1, 2], "mood": [1.0, 2, 3, 4, 5]})
    labels = {"mood": {1: "low", 5: "high", 9: "refused"}}
    pyreadstat.write_sav(
        table, tmp_path / "a.sav", variable_format={"wait": "TIME8"}, variable_value_labels=labels
    )
    assert read_table(tmp_path / "a.sav").to_dict("list") == table.to_dict("list")


def test_statas_periods_are_dates(tmp_path):
    formats = {name: f"%t{name}" for name in "mqhwd"}
    pyreadstat.write_dta(
        pd.DataFrame(53.0, [0], list(formats)), tmp_path / "a.dta", variable_format=formats
    )
    found = read_table(tmp_path / "a.dta").iloc[0].map(str).tolist()
    assert found == ["1964-06-01", "1973-04-01", "1986-07-01", "1961-01-08", "1960-02-23"]


def test_a_folder_that_cannot_be_written_is_named_by_the_users_path(tmp_path, monkeypatch):
    def refuse(*_, **__):  # since permissions do not bind the superuser
        raise PermissionError(13, "Permission denied", ".pgm-tan-draft")

    monkeypatch.setattr(tempfile, "mkdtemp", refuse)
    with pytest.raises(PermissionError, match="Cannot write .*mine.json: Permission denied"):
        NaiveBayes().fit([[0.5], [2.5]], [0, 1]).save(tmp_path / "mine.json")


def test_a_model_file_with_no_number_in_a_range_is_refused(tmp_path):
    NaiveBayes().fit([[0.5], [2.5]], [0, 1]).save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["columns"][0]["profile"]["range"][0] = float("nan")
    with pytest.raises(ValueError, match="range of 'x0'"):
        load(written(tmp_path, "model.json", json.dumps(document)))

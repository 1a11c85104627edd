"""Files and flags whose right result needs no option."""

import csv
import io
import json
import re
import shlex
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from odf import opendocument
from odf.table import Table, TableCell, TableRow
from pandas.testing import assert_frame_equal
from support import fitted, loan_table

from pgm_tan import CITAN, NaiveBayes, Scorecard, load, read_table
from pgm_tan._cli import main
from pgm_tan._data.files.write import write_table

LOANS = loan_table(rows=600)
RATES = pd.DataFrame({"rate": np.arange(201) / 2, "bad": np.repeat(["no", "yes"], [120, 81])})
COSTS = {"lend": {"yes": 5, "no": 0}, "refuse": {"yes": 0, "no": 1}}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """Run a command that has to pass in silence, and give what it prints."""

    def run(command):
        status, (out, err) = main(shlex.split(command)), capsys.readouterr()
        assert status == 0 and "Warning" not in err, err
        return out

    return run


def save_rates(name, rows=RATES, shown_as="0.0%"):
    """Save rates as a spreadsheet does: shown in a CSV file, and as shares in a workbook."""
    if name.endswith(".csv"):
        rows.assign(rate=rows["rate"].map("{:g}%".format)).to_csv(name, index=False)
    elif name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        book.active.append(["rate", "bad"])
        for rate, bad in rows.itertuples(index=False):
            book.active.append([rate / 100, bad])
            book.active.cell(book.active.max_row, 1).number_format = shown_as
        book.save(name)
    else:
        book, table = opendocument.OpenDocumentSpreadsheet(), Table(name="rates")
        for cells in [("rate", "bad"), *rows.itertuples(index=False)]:
            table.addElement(row := TableRow())
            row.addElement(TableCell(numbercolumnsrepeated=2))
            for cell in cells:
                if isinstance(cell, str):
                    row.addElement(TableCell(valuetype="string", stringvalue=cell))
                else:
                    row.addElement(TableCell(valuetype="percentage", value=cell / 100))
        book.spreadsheet.addElement(table)
        book.save(name)
    return name


@pytest.mark.parametrize("trained", ["a.csv", "a.xlsx", "a.ods"])
@pytest.mark.parametrize("new", ["b.csv", "b.xlsx", "b.ods"])
def test_percentages_mean_the_same_in_every_file(run, trained, new):
    fitted(NaiveBayes(), read_table(save_rates(trained))).save("model.json")
    found = pd.read_csv(io.StringIO(run(f"predict model.json {save_rates(new)}")))
    assert found["predicted"].tolist() == RATES["bad"].tolist()
    assert_frame_equal(read_table(new), RATES)


@pytest.mark.parametrize(
    ("shown_as", "expected"),
    [("0%", 7), ("0.000%;[Red]-0.000%", 7), ('0.00"%"', 0.07), (r"0.00\%", 0.07), ("0.00", 0.07)],
)
def test_only_a_format_that_multiplies_makes_a_percentage(shown_as, expected):
    assert read_table(save_rates("a.xlsx", RATES, shown_as))["rate"][14] == expected


@pytest.mark.parametrize("stretch", [1, 5])
@pytest.mark.parametrize("rows", [slice(None), slice(60, 61)])
def test_a_model_of_shares_still_gets_a_workbooks_shares(stretch, rows):
    rates = RATES.assign(rate=RATES["rate"] * stretch)
    model = fitted(NaiveBayes(), rates.assign(rate=rates["rate"] / 100))
    found = model.read_table(save_rates("a.xlsx", rates[rows]))
    assert_allclose(found["rate"], rates["rate"][rows] / 100)


def test_a_model_that_knows_its_percent_signs_gets_small_percentages():
    rates = RATES.assign(rate=RATES["rate"] / 200)
    model = fitted(NaiveBayes(), read_table(save_rates("a.csv", rates)))
    assert_allclose(model.read_table(save_rates("a.xlsx", rates))["rate"], rates["rate"])
    assert main(shlex.split("fit a.xlsx --target bad --learner nb -o model.json")) == 0
    assert_allclose(load("model.json").read_table("a.xlsx")["rate"], rates["rate"])


def test_a_workbooks_percentages_pass_through_as_percentages(run):
    fitted(NaiveBayes(), read_table(save_rates("a.xlsx"))).save("model.json")
    run("predict model.json a.xlsx -o out.xlsx")
    cell = openpyxl.load_workbook("out.xlsx").active["A29"]
    assert (cell.value, cell.number_format) == (0.135, "0.00%")


@pytest.mark.parametrize("learner", [CITAN(parameters="discriminative"), Scorecard()])
def test_reasons_are_for_the_decision(learner):
    model = fitted(learner, LOANS)
    found, reasons = model.predict_table(LOANS, costs=COSTS, reasons=2), ["reason_1", "reason_2"]
    assert ((found["decision"] == "refuse") & (found["predicted"] == "no")).any()
    for action, label in (("refuse", "yes"), ("lend", "no")):
        rows = found["decision"] == action
        expected = model.predict_table(LOANS[rows], positive=label, reasons=2)
        assert_frame_equal(found.loc[rows, reasons], expected[reasons])


def test_an_action_that_is_never_cheaper_is_no_rival():
    model = fitted(CITAN(parameters="discriminative"), LOANS)
    dearer = {"refuse by post": {"yes": 0.01, "no": 1.01}}
    expected = model.predict_table(LOANS, costs=COSTS, reasons=1)
    assert_frame_equal(model.predict_table(LOANS, costs=COSTS | dearer, reasons=1), expected)
    alone = model.predict_table(LOANS, costs={"refuse": COSTS["refuse"]} | dearer, reasons=1)
    assert alone["reason_1"].isna().all()


@pytest.mark.parametrize("save", ["to_csv", "to_excel"])
def test_equal_copies_of_a_column_are_one(save):
    name = {"to_csv": "a.csv", "to_excel": "a.xlsx"}[save]
    joined = pd.concat([RATES, RATES["rate"]], axis=1)
    getattr(joined, save)(name, index=False)
    assert_frame_equal(read_table(name), RATES)
    joined.iloc[5, 2] = 99
    getattr(joined, save)(name, index=False)
    with pytest.raises(ValueError, match="named 'rate', and they differ in row 7"):
        read_table(name)


@pytest.mark.parametrize(
    ("table", "types"),
    [
        (RATES, "c\td"),
        (RATES, "continuous\tno yes"),
        (pd.DataFrame({"deck": ["top", "low"] * 15, "age": "adult", "saved": "no"}), "d\td\td"),
    ],
)
def test_oranges_rows_of_types_and_roles_are_left_out(table, types):
    header, rows = table.to_csv(index=False, sep="\t").split("\n", 1)
    roles = "\t" * (table.shape[1] - 1) + "class"
    Path("a.tab").write_text("\n".join([header, types, roles, rows]))
    with pytest.warns(UserWarning, match="Left out row 2, 3"):
        assert_frame_equal(read_table("a.tab"), table)


def test_a_row_with_only_a_known_class_stays_under_units():
    header, rows = RATES.to_csv(index=False).split("\n", 1)
    Path("a.csv").write_text("\n".join([header, "points,", ",no", rows]))
    with pytest.warns(UserWarning, match="Left out row 2, with"):
        assert len(read_table("a.csv")) == len(RATES) + 1


def test_an_export_tells_nothing_of_the_training_rows():
    rows = LOANS.assign(income=LOANS["income"].mask(LOANS.index == 0, 987654.25))
    model = fitted(CITAN(), rows)
    model.export("model.bif")
    packed = re.search(r"pgm_tan_schema = (\w+)", Path("model.bif").read_text())[1]
    for note in (packed, model.to_pgmpy().graph["pgm_tan_schema"]):
        text = zlib.decompress(bytes.fromhex(note)).decode()
        assert not re.search("987654|counts|quantiles|range", text)
    assert_allclose(load("model.bif", "bad").predict_proba(rows), model.predict_proba(rows))


def test_an_export_whose_note_has_profiles_still_loads():
    model = fitted(CITAN(), LOANS)
    model.save("model.json")
    model.export("model.bif")
    note = json.loads(Path("model.json").read_text()) | {"safe_names": True}
    packed = zlib.compress(json.dumps(note).encode()).hex()
    Path("old.bif").write_text(re.sub(r"(?<=schema = )\w+", packed, Path("model.bif").read_text()))
    assert_frame_equal(
        load("old.bif", "bad").sample(9, random_state=0), model.sample(9, random_state=0)
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("command", ["export card.json", "predict card.json rows.csv -o"])
@pytest.mark.slow
def test_a_workbook_without_room_is_a_plain_error(command):
    model = fitted(Scorecard(), LOANS)
    model.save("card.json")
    LOANS[:3].to_csv("rows.csv", index=False)
    model.predict_table("rows.csv")  # which compiles, so that the process need not write a cache
    code = (
        "import resource, sys; from pgm_tan._cli import main; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)); sys.exit(main(sys.argv[1:]))"
    )
    arguments = [sys.executable, "-B", "-c", code, *command.split(), "out.xlsx"]
    said = subprocess.run(arguments, capture_output=True, text=True).stderr
    assert re.fullmatch(r".*Cannot write out.xlsx: File too large. Make room for it.\n", said)
    assert sorted(path.name for path in Path().iterdir()) == ["card.json", "rows.csv"]


@pytest.mark.parametrize(("trained", "new"), [("raw", "filled"), ("filled", "raw")])
def test_names_and_states_are_found_with_or_without_their_guards(run, trained, new):
    rows = LOANS.dropna().replace({"housing": {"own": "@home"}}).rename(columns={"age": "=2+2"})
    rows.to_csv("raw.csv", index=False)
    run("fit raw.csv --target bad --learner nb -o model.json")
    run("impute model.json raw.csv -o filled.csv")
    assert {"'=2+2", "'@home"} <= set(re.split("[,\n]", Path("filled.csv").read_text()))
    run(f"fit {trained}.csv --target bad --learner nb -o model.json")
    found = pd.read_csv(io.StringIO(run(f"predict model.json {new}.csv")))
    assert_allclose(found["p_yes"], fitted(NaiveBayes(), rows).predict_proba(rows)[:, 1])


def test_line_ends_and_small_numbers_are_written_as_they_were():
    table = pd.DataFrame({"note": ["a\r\nb", "c\rd"], "dose": [3.14159e-15, 1 / 4]})
    for name in ("a.csv", "a.jsonl", "a.xlsx"):
        write_table([table], Path(name))
    with Path("a.csv").open(newline="") as stream:
        assert list(csv.reader(stream))[1:] == [["a\r\nb", "3.14159e-15"], ["c\rd", "0.25"]]
    lines = Path("a.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == table.to_dict("records")
    assert_frame_equal(read_table("a.xlsx"), table)


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_without_values_stop_only_a_model_that_reads_them(engine):
    model, rows = fitted(NaiveBayes(), RATES), pd.DataFrame({"rate": [1, 99], "twice": "=2*A2"})
    rows.to_excel("a.xlsx", index=False, engine=engine)
    with pytest.warns(UserWarning, match="Left out formulas with no saved value: 'B2', 'B3'"):
        assert model.predict_table("a.xlsx")["predicted"].tolist() == ["no", "yes"]
    rows.set_axis(["n", "rate"], axis=1).to_excel("a.xlsx", index=False, engine=engine)
    with pytest.raises(ValueError, match="'rate' has formulas with no saved value"):
        model.predict_table("a.xlsx")


def test_a_column_of_numbers_may_keep_its_own_decimal_mark():
    lines = [f"{n},5;{n},25;{n}.5%" for n in range(20)]
    Path("a.csv").write_text("\n".join(["a;b;rate", *lines]))
    table = read_table("a.csv", kinds={"rate": "numeric"})
    assert table["a"].tolist() == table["rate"].tolist() == [n + 0.5 for n in range(20)]


def test_a_missing_value_for_a_misspelt_column_is_refused():
    Path("a.csv").write_text("age,note\n0,n=0\n30,x\n40,x\n")
    with pytest.raises(ValueError, match="'agee=0' names no column.*Did you mean 'age'"):
        read_table("a.csv", missing_values=["agee=0"])
    assert read_table("a.csv", missing_values=["n=0"])["note"].isna().sum() == 1


def test_a_network_that_came_back_invents_no_scale_for_a_column_without_cuts():
    rows = RATES.assign(height=170.5 + np.arange(201) * 7 % 20)
    fitted(NaiveBayes(), rows).export("model.bif")
    back = load("model.bif", "bad")
    assert back.sample(9)["height"].isna().all()
    filled = back.impute(rows.assign(height=rows["height"].mask(rows.index < 5)))
    assert filled["height"].between(170, 190).all()
    assert back.impute(rows.assign(height=np.nan))["height"].isna().all()

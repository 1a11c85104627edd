"""SQL, PMML and the workbook give Python's points, or stop with an error."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import databases
import numpy as np
import openpyxl
import pandas as pd
import pytest
from cards import KINDS, ODD, applicants, awkward, card_of
from py4j.protocol import Py4JJavaError
from pytest import approx
from support import fitted

from pgm_tan import Scorecard

pytestmark = pytest.mark.filterwarnings("ignore:Values unseen", "ignore:The given points")
each_card = pytest.mark.parametrize("kind", KINDS)
CODES = ["01", "02", "3-5", "1", "Zürich", "[a] & <b>"]


@pytest.fixture(scope="module")
def spelt():
    """A card whose categories a spreadsheet or a database would convert."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "branch": pd.Categorical(rng.choice(CODES[:3], 300)),
            "grade": pd.Categorical(rng.choice(CODES[2:], 300)),
            "rate": rng.normal(13, 4, 300).round(1),
            "owner": rng.random(300) < 0.5,
            "born": pd.Timestamp("1880") + pd.to_timedelta(rng.integers(0, 40_000, 300), "D"),
        }
    )
    rules = [
        ("branch", "is", "01"),
        ("branch", "is", "3-5"),
        ("grade", "is", "1 | Zürich | [a] & <b>"),
    ]
    rules += [("rate", "over", 13), ("rate", "over", 1000), ("owner", "is", True)]
    rules += [("born", "under", "1890-06-01")]
    rules = pd.DataFrame(rules, columns=["column", "test", "value"]).assign(
        points=2 ** np.arange(7)
    )
    rows = X.assign(bad=rng.random(300) < 0.3)
    return fitted(Scorecard(rules=rules, points_to_double=20), rows), rows


USUAL = {"branch": "02", "grade": "3-5", "rate": 5.0, "owner": False, "born": "1950-01-01"}
SPELLINGS = [
    *(("branch", value) for value in ("01", 1, "3-5", "3-5\t", "\xa001", "99", "?")),
    *(("grade", value) for value in ("1", 1.0, "ZÜRICH", "Zürich", "Bern", "[a] & <b>")),
    *(("rate", value) for value in ("13.5%", "$1,200", "13.5", " 14\xa0", "unknown", "3-5")),
    *(("owner", value) for value in (True, "TRUE", "yes", 1)),
    *(("born", value) for value in ("1890-05-31", "1890-06-01", 1_700_000_000)),
]


def expected(card, row):
    return card.points(pd.DataFrame([row]))[0]


def in_sqlite(card, X):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("new", database, index=False)
        return pd.read_sql(card.to_sql("new", dialect="sqlite"), database)


def in_database(card, X, dialect, request):
    if dialect == "sqlite":
        return in_sqlite(card, X)
    database = databases.DuckDB() if dialect == "duckdb" else request.getfixturevalue("postgres")
    database.load(X)
    return database.read(card.to_sql("new", dialect=dialect))


@each_card
@pytest.mark.parametrize(
    "dialect",
    ["duckdb", pytest.param("postgres", marks=pytest.mark.slow), "sqlite", "sqlite as text"],
)
def test_sql_gives_the_same_points(kind, dialect, request):
    card, X = card_of(kind), awkward()
    X.loc[10:12, "housing"] = [" RENT ", "?", ""]
    # SQLite's own import of a CSV file leaves every column as text.
    given = X.astype(object).where(X.notna(), "").map(str) if "text" in dialect else X
    found = in_database(card, given, dialect.split()[0], request)
    assert found["points"].tolist() == card.points(X).tolist()
    clashing = in_database(card, given.assign(points=1), dialect.split()[0], request)
    assert clashing["p_yes"].tolist() == found["p_yes"].tolist()
    assert found["p_yes"].dtype == float
    assert found["p_yes"].tolist() == approx(card.predict_proba(X)[:, 1])
    assert found["predicted"].tolist() == card.predict(X).tolist()


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "sqlite"])
@pytest.mark.slow
def test_sql_reads_other_spellings_as_python_does_or_stops(spelt, dialect, request):
    stopped = []
    for name, value in SPELLINGS:
        row = USUAL | {name: value}
        try:
            found = in_database(spelt[0], pd.DataFrame([row]), dialect, request)
        except Exception as error:
            assert f"column {name!r}" in str(error).replace("''", "'").split("Give")[-1]
            stopped.append(value)
        else:
            assert found["points"][0] == expected(spelt[0], row), row
    unread = ["ZÜRICH", "13.5%", "$1,200", "3-5"] * (dialect == "sqlite")
    assert stopped == [*unread, 1_700_000_000]


@pytest.fixture(scope="module")
def pmml(tmp_path_factory):
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    from pypmml import Model

    def read(card):
        card.export(path := tmp_path_factory.mktemp("pmml") / "card.pmml")
        return Model.fromFile(str(path))

    yield read
    Model.close()


@each_card
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_pmml_gives_the_same_points_and_reasons(kind, pmml):
    card, X = card_of(kind), awkward()
    X.loc[10:13, "housing"] = [" RENT ", "?", "", ODD]
    X.loc[20:, "opened"] += pd.to_timedelta(np.arange(100) * 7777, "h")
    found = pmml(card).predict(X.assign(opened=X["opened"].dt.strftime("%Y-%m-%d %H:%M")))
    ours = card.predict_table(X, reasons=2)
    assert found["points"].tolist() == ours["points"].tolist()
    assert found["p_yes"].tolist() == approx(ours["p_yes"])
    reasons = ours.filter(like="reason").replace(r" (=|is missing).*", "", regex=True)
    sizes = ours.filter(like="reason").apply(lambda own: own.str.extract(r"(-\d+)\)$")[0])
    first = reasons["reason_1"][
        sizes["reason_1"].fillna("a") != sizes["reason_2"].fillna("b")
    ].dropna()
    assert len(first) > 30 and found["reason_1"][first.index].tolist() == first.tolist()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_pmml_reads_other_spellings_as_python_does_or_gives_no_points(spelt, pmml):
    model, stopped = pmml(spelt[0]), []
    # pypmml itself turns a text that is no plain number into a missing value.
    for name, value in (pair for pair in SPELLINGS if pair[0] != "rate"):
        try:
            points = model.predict(row := USUAL | {name: value})["points"]
        except Py4JJavaError:
            points = None
        stopped += [value] * pd.isna(points)
        assert pd.isna(points) or points == expected(spelt[0], row), row
    assert stopped == [1_700_000_000]


def computed(source, rows, folder, edit=lambda book: None):
    """Type each row into a copy of a workbook, and have LibreOffice compute them all."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    book, paths = openpyxl.load_workbook(source), []
    edit(book)
    sheet = book["Applicant"]
    cells = {cell.value: sheet.cell(cell.row, 2) for cell in sheet["A"]}
    for number, row in enumerate(rows):
        for name in row.keys() & cells.keys():
            value = None if pd.isna(row[name]) else row[name]
            is_text = cells[name].number_format == "@" and type(value) is not bool
            cells[name].value = str(value) if is_text and value is not None else value
            cells[name].data_type = (
                "s" if isinstance(cells[name].value, str) else cells[name].data_type
            )
        paths.append(folder / f"{number}.xlsx")
        book.save(paths[-1])
    profile = f"-env:UserInstallation={(folder.parent / 'office').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "out"]
    subprocess.run([*command, *paths], check=True, capture_output=True)
    done = (openpyxl.load_workbook(folder / "out" / path.name, data_only=True) for path in paths)
    return [(each["Applicant"]["B1"].value, each["Applicant"]["B2"].value) for each in done]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["written", "neutral"])
def test_the_workbooks_formulas_give_the_points(kind, tmp_path):
    card, X = card_of(kind), awkward().iloc[[0, 3, 6, 7, 20, 21]]
    X.iloc[1, 2] = ODD
    card.export(path := tmp_path / "card.xlsx")
    book = openpyxl.load_workbook(path)
    texts = [c.value for sheet in book for row in sheet for c in row if c.data_type == "f"]
    assert not any("odd" in text or "housing" in text for text in texts)
    assert max(map(len, texts)) < 8192  # Excel's limit
    points, chances = zip(*computed(path, X.to_dict("records"), tmp_path), strict=True)
    assert list(points) == card.points(X).tolist()
    assert chances == approx(card.predict_proba(X)[:, 1])


@pytest.mark.slow
def test_the_workbook_reads_typed_cells_as_python_does_or_shows_an_error(spelt, tmp_path):
    def answer_true(book):
        book["Rules"]["D5"] = True

    (card, table), path = spelt, tmp_path / "card.xlsx"
    card.export(path)
    rows = [USUAL | {name: value} for name, value in SPELLINGS[:-1]] + [USUAL | {"rate": None}]
    found = [points for points, _ in computed(path, rows, tmp_path, answer_true)]
    edited = fitted(Scorecard(rules=tmp_path / "0.xlsx"), table)
    assert edited.rules_["or_missing"][3] == "yes"
    for row, points in zip(rows, found, strict=True):
        own = expected(edited, row) - edited.base_points_ + card.base_points_
        assert points == ("#N/A" if row["rate"] == "3-5" else own), row


def test_a_workbook_has_lists_to_pick_from_and_carries_the_reasons(tmp_path):
    card_of("neutral").export(path := tmp_path / "card.xlsx")
    book = openpyxl.load_workbook(path)
    lists = [v.formula1.split("!")[1] for v in book["Applicant"].data_validations.dataValidation]
    offered = [{cell.value for (cell,) in book["Values"][own.replace("$", "")]} for own in lists]
    assert {"own", "rent", "free", ODD} in offered
    assert fitted(Scorecard(rules=path), applicants()).rules_["reason"][:2].tolist() == ["A", "B"]


@pytest.mark.parametrize(
    ("sheet", "cells", "value", "message"),
    [
        ("Rules", ["I3"], "#REF!", "Rules!I3 holds an error"),
        ("Scale", [f"{column}2" for column in "ABCDE"], None, "sheet Scale"),
    ],
)
def test_a_damaged_workbook_is_refused_with_the_cause(sheet, cells, value, message, tmp_path):
    card_of("written").export(path := tmp_path / "card.xlsx")
    book = openpyxl.load_workbook(path)
    for cell in cells:
        book[sheet][cell] = value
    book.save(path)
    with pytest.raises(ValueError, match=message):
        fitted(Scorecard(rules=path), applicants(rows=200))

"""One table by every route, in Python and on the command line."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import fitted, loan_table

from pgm_tan import CITAN, Discretizer, NaiveBayes, load, read_table

FILES = ["t.csv", "t.tsv", "german.csv", "t.xlsx", "t.parquet", "parts"]


def generated(seed, rows=120):
    """Columns of every ordinary kind, each of which says something about the class."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % 2)

    def pick(*values):
        return pd.Series(values).take(rng.integers(0, len(values) - 1, rows) + y).array

    table = pd.DataFrame(
        {
            "amount": (rng.normal(size=rows) + 2 * y).round(2) * rng.choice([1, 1000]),
            "age": rng.integers(18, 60, rows) + 20 * y,
            "rooms": pick(0, 1, 2, 3),
            "share": pick(0.25, 0.5, 1.0),
            "branch": pick("007", "012", "A1", "100"),
            "owner": pick(True, False, True),
            "town": pick("Köln", "a, b", 'say "x"', "高雄", "NA", "None"),
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(0, 200, rows) + 100 * y, "D"),
        }
    )
    table = table.astype({"owner": "boolean"}).mask(rng.random(table.shape) < rng.choice([0, 0.1]))
    labels = [np.array(["no", "yes"]), np.array([0, 1]), np.array([False, True])][seed % 3]
    return table.assign(bad=labels[y])


def save_all(table):
    table.to_csv("t.csv", index=False)
    table.to_csv("t.tsv", sep="\t", index=False)
    table.to_csv("german.csv", sep=";", decimal=",", date_format="%d.%m.%Y", index=False)
    table.to_excel("t.xlsx", index=False)
    table.to_parquet("t.parquet")
    Path("parts").mkdir()
    for number, part in enumerate([table[:50], table[50:]]):
        part.to_parquet(f"parts/{number}.parquet", index=False)


def printed(run, command):
    result = run(command)
    assert "Warning" not in result.err
    return pd.read_csv(io.StringIO(result.out)).filter(regex="^p_")


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_fit_by_one_route_and_predict_by_every_other(run, seed):
    table = generated(seed)
    save_all(table)
    expected = fitted(CITAN(), table).predict_proba(table)
    if seed < len(FILES):
        assert "Warning" not in run(f"fit {FILES[seed]} -t bad --learner ci-tan -o m.json").err
    else:
        source = [table, pl.from_pandas(table)][seed % 2]
        CITAN().fit(source[list(table)[:-1]], source["bad"]).save("m.json")
    model = load("m.json")
    for file in FILES:
        assert_allclose(printed(run, f"predict m.json {file}"), expected, err_msg=file)
        assert_allclose(model.predict_table(file).filter(regex="^p_"), expected, err_msg=file)
    for file in FILES[:-1]:
        for rows in (read_table(file), model.read_table(file)):
            assert_allclose(model.predict_proba(rows), expected, err_msg=file)
    assert_allclose(model.predict_proba(pl.from_pandas(table)), expected)
    assert_allclose([list(model.predict_one(r).values()) for _, r in table.iterrows()], expected)


@pytest.mark.parametrize("state", ["?", ""])
def test_a_state_that_looks_like_a_missing_value_stays_a_state(run, state):
    loans = loan_table().replace({"housing": {"rent": state}})
    loans.to_csv("loans.csv", index=False)
    model = fitted(CITAN(), loans)
    model.save("m.json")
    assert_allclose(printed(run, "predict m.json loans.csv"), model.predict_proba(loans))


def test_an_empty_text_beside_missing_values_is_reported(run):
    loans = loan_table().replace({"housing": {"rent": ""}})
    loans.loc[:9, "housing"] = None
    loans.to_csv("loans.csv", index=False)
    fitted(CITAN(), loans).save("m.json")
    assert (
        "'housing' had both missing values and empty texts" in run("predict m.json loans.csv").err
    )


def test_a_unit_may_be_typed_in_a_question_but_not_lost(run):
    loans = loan_table()
    rates = (loans["income"] / 200).round(1)
    loans.assign(rate=rates.astype(str) + "%")[["rate", "bad"]].to_csv("loans.csv", index=False)
    run("fit loans.csv -t bad --learner ci-tan -o m.json")
    answer = run("query m.json bad --given rate=13.5").out
    assert run("query m.json bad --given rate=13.5%").out == answer != run("query m.json bad").out
    (rates / 100).rename("rate").to_excel("new.xlsx", index=False)
    assert "outside the range of training in 'rate'" in run("predict m.json new.xlsx").err


def test_a_saved_row_number_is_not_learned(run):
    loan_table().sort_values("bad").reset_index(drop=True).to_csv("loans.csv")
    result = run("fit loans.csv -t bad --evaluate")
    assert result.err.count("Warning") == 1 and "identifier" in result.err
    assert 0.7 < float(result.out.split("AUC: ")[1][:5]) < 0.88


@pytest.mark.parametrize("file", ["loans.csv", "loans.parquet"])
def test_markers_of_missing_values_hold_by_column_and_are_remembered(run, file):
    loans = loan_table().assign(late=np.arange(300) % 3)
    loans.loc[:30, "age"], loans.loc[20:50, "income"] = 0, -9.0
    loans.to_csv("loans.csv", index=False)
    loans.to_parquet("loans.parquet")
    clean = loans.replace({"age": {0: np.nan}, "income": {-9: np.nan}})
    expected = fitted(CITAN(), clean).predict_proba(clean)
    run(f"fit {file} -t bad --learner ci-tan --missing-value AGE=0 --missing-value -9 -o m.json")
    assert_allclose(printed(run, f"predict m.json {file}"), expected)
    assert_allclose(load("m.json").predict_proba(loans), expected)
    assert "Did you mean 'age'" in run(f"fit {file} -t bad --missing-value agge=0", status=1).err


def test_the_layout_is_remembered_for_files_that_need_it(run):
    table = pd.DataFrame({"fee": [1234, 2345, 5678, 6789] * 6, "town": "Köln"})
    table["bad"] = table["fee"] > 5000
    text = "fee\ttown\tbad\n" + "".join(f"{f / 1000}\t{t}\t{b}\n" for f, t, b in table.values)
    Path("old.tsv").write_text(text, encoding="cp1252")
    table.to_csv("new.csv", index=False)
    run("fit old.tsv -t bad --learner nb --encoding cp1252 --decimal , -o m.json")
    for file in ("old.tsv", "new.csv"):
        found = printed(run, f"predict m.json {file}")
        assert_allclose(found, fitted(NaiveBayes(), table).predict_proba(table))


def test_special_codes_and_the_order_of_dates_have_flags(run):
    loans = loan_table().assign(day=[f"0{n % 9 + 1}/0{n % 7 + 1}/2024" for n in range(300)])
    loans.loc[:40, "age"] = -7
    loans.to_csv("loans.csv", index=False)
    run("fit loans.csv -t bad --learner nb --special age=-7 --date-order mdy -o m.json")
    twin = fitted(
        NaiveBayes(discretizer=Discretizer(special={"age": [-7]}, date_order="mdy")), loans
    )
    assert_allclose(printed(run, "predict m.json loans.csv"), twin.predict_proba(loans))


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
def test_a_class_that_marks_a_missing_value_is_reported(run, quoting):
    loans = loan_table()
    loans.loc[:9, "bad"] = "NA"
    Path("r.csv").write_text(loans.to_csv(index=False, quoting=quoting).replace('"NA"', "NA"))
    if quoting == csv.QUOTE_MINIMAL:
        assert "--missing-value bad=NA" in run("fit r.csv -t bad").err
    else:
        assert "from 290 rows" in run("fit r.csv -t bad").out
    result = run("fit r.csv -t bad --missing-value bad=NA")
    assert "from 290 rows" in result.out and "Warning" not in result.err


def test_a_bare_top_is_refused(run, model):
    said = run("predict model.json loans.csv --top 50 --positive bad", status=1).err
    assert "10%" in said and "--top-rows" in said


def test_large_identifiers_pass_through(run, model, loans):
    ids = pd.array([None, *(2**60 + n for n in range(199))], "Int64")
    pl.from_pandas(loans.assign(id=ids)).write_parquet("new.parquet")
    run("predict model.json new.parquet -o out.parquet")
    assert pl.read_parquet("out.parquet")[:, :5].equals(pl.read_parquet("new.parquet"))
    for data in ("new.parquet", pl.read_parquet("new.parquet")):
        assert model.predict_table(data)["id"][1:].tolist() == ids[1:].tolist()


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
@pytest.mark.parametrize("picture", ["network.jpg", "network.pdf"])
def test_a_full_disk_leaves_the_earlier_picture(run, model, picture):
    import resource

    run(f"plot model.json {picture}")
    earlier, limits = Path(picture).read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        result = run(f"plot model.json {picture}", 1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert picture in result.err and Path(picture).read_bytes() == earlier


@pytest.mark.parametrize("command", ["predict model.json loans.csv", "query model.json class"])
@pytest.mark.slow
def test_scoring_imports_no_other_large_library(run, model, command):
    line = [sys.executable, "-X", "importtime", "-m", "pgm_tan", *command.split()]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"sklearn", "pgmpy", "networkx", "matplotlib", "scipy.stats", "dask"}

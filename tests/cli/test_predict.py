import csv
import io
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pgm_tan import NaiveBayes

SUN, RAIN = 27 / 35, 9 / 25


def table(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def test_cells_come_back_as_typed_with_the_probabilities(run, weather):
    Path("new.csv").write_text('id,day,SKY,fee\n007,1/2/24,sun,1.50\n12,x,rain,"1,234"\n3,,?,-2\n')
    result = run("predict weather.json new.csv")
    scored = table(result.out)
    assert list(scored) == ["id", "day", "SKY", "fee", "p_go", "p_stay", "predicted"]
    assert scored.iloc[:, :4].equals(table(Path("new.csv").read_text()))
    assert_allclose(scored["p_go"].astype(float), [SUN, RAIN, 3 / 5])
    assert scored["predicted"].tolist() == ["go", "stay", "go"]
    assert result.err == ""


def test_columns_are_read_as_the_model_knows_them(run, model):
    Path("new.csv").write_text("branch;age;housing\n007;37,5;own\n7;NA;own\n")
    known = pd.DataFrame({"branch": ["007", "7"], "age": [37.5, None], "housing": "own"})
    scored = table(run("predict model.json new.csv").out)
    assert_allclose(scored[["p_bad", "p_good"]].astype(float), model.predict_proba(known))


def test_states_that_are_numbers_or_truth_values_are_found(run):
    X = pd.DataFrame({"kids": [1, 2, 2], "owns": [True, False, False]})
    model = NaiveBayes().fit(X, [1, 0, 0])
    model.save("model.json")
    Path("new.csv").write_text("kids;owns\n1,0;TRUE\n2;false\n2;False\n")
    scored = table(run("predict model.json new.csv").out)
    assert_allclose(scored["p_1"].astype(float), model.predict_proba(X)[:, 1])


@pytest.mark.parametrize(
    "order",
    ["age housing branch", "age housing branch class", "class age housing branch"],
)
def test_a_file_without_a_header_takes_the_models_names(run, model, loans, order):
    loans[order.split()].to_csv("new.csv", header=False, index=False)
    scored = table(run("predict model.json new.csv").out)
    assert list(scored)[:-3] == order.split()
    assert_allclose(scored[["p_bad", "p_good"]].astype(float), model.predict_proba(loans))


def test_a_lone_row_of_states_is_no_header(run, weather):
    Path("new.csv").write_text("rain\n")
    assert json.loads(run("predict weather.json new.csv --json").out)["p_go"] == pytest.approx(RAIN)


def test_an_unseen_value_is_a_warning(run, weather):
    Path("new.csv").write_text("sky\nfog\nsun\n")
    assert "'fog'" in run("predict weather.json new.csv").err


def test_no_column_is_overwritten(run, weather):
    Path("new.csv").write_text("sky,predicted\nsun,mine\n")
    row = json.loads(run("predict weather.json new.csv --json").out)
    assert (row["predicted"], row["predicted_"], row["p_go"]) == ("mine", "go", pytest.approx(SUN))


def test_formulas_are_defused_and_numbers_are_not(run, weather):
    risky, plain = ["=1+1", "@SUM(A1)", "-1+A1", "+cmd|x"], ["-1.5", "-1,5", "+3", "-1e-3", "-"]
    pd.DataFrame({"=name": risky + plain, "sky": "sun"}).to_csv("new.csv", index=False)
    run("predict weather.json new.csv --output scored.csv")
    written = [row[0] for row in csv.reader(Path("scored.csv").read_text().splitlines())]
    assert written == [f"'{cell}" for cell in ["=name", *risky]] + plain


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_output_formats(run, weather, suffix):
    Path("new.csv").write_text("sky\nsun\nrain\n")
    assert run(f"predict weather.json new.csv -o scored.{suffix}").out == ""
    read = {
        "csv": pd.read_csv,
        "tsv": pd.read_table,
        "jsonl": lambda path: pd.read_json(path, lines=True),
        "parquet": pd.read_parquet,
    }
    assert_allclose(read[suffix](f"scored.{suffix}")["p_go"], [SUN, RAIN])


def test_top_keeps_the_best_rows_in_order(run, weather):
    Path("new.csv").write_text("id,sky\na,sun\nb,?\nc,rain\nd,sun\n")
    best = table(run("predict weather.json new.csv --top 50% --positive stay").out)
    assert best[["id", "rank"]].to_numpy().tolist() == [["c", "1"], ["b", "2"]]
    tied = run("predict weather.json new.csv --top 25% --positive go")
    assert table(tied.out)["id"].tolist() == ["a"]
    assert "ties with 1" in tied.err


@pytest.mark.parametrize(
    "costs",
    [
        "action,stay,go\ngo,4,0\nstay,0,1\n",
        "true,go,stay\ngo,0,1\nstay,4,0\n",
        ",go,stay\ngo,0,4\nstay,1,0\nask,9,9\n",
    ],
)
def test_costs_decide(run, weather, costs):
    Path("new.csv").write_text("sky\nsun\nrain\n")
    Path("costs.csv").write_text(costs)
    result = run("predict weather.json new.csv --costs costs.csv")
    assert table(result.out)["decision"].tolist() == ["stay", "stay"]
    assert_allclose(table(result.out)["expected_cost"].astype(float), [SUN, RAIN])
    assert result.err == ""


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("skye,n\nsun,1\n", "", "lacks.*'sky'.*Did you mean 'skye'"),
        ("1,2,3\n4,5,6\n", "", "no header.*--names"),
        ("sky\nsun\n", "--top 10%", "--positive.*'go', 'stay'"),
        ("sky\nsun\n", "--top 0.1 --positive go", "percentage"),
        ("sky\nsun\n", "--top 10% --positive goo", "Did you mean 'go'"),
        ("sky\nsun\n", "--positive go", "Add --top"),
        ("sky\nsun\n", "--costs loans.csv", "header 'action,go,stay'"),
        ("sky\nsun\n", "-o new.csv", "also an input"),
        ("sky\nsun\n", "-o weather.json", "also an input"),
        ("sky\nsun\n", "-o scored.xls", "end its name in"),
    ],
)
def test_a_mistake_gets_one_message(run, weather, content, flags, message):
    Path("new.csv").write_text(content)
    result = run(f"predict weather.json new.csv {flags}", 1)
    assert re.search(message, result.err)
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert Path("new.csv").read_text() == content


def test_advice_names_only_flags_that_predict_has(run, model):
    Path("new.csv").write_text("age,housing,branch\n30,own,7\nold,rent,7\n")
    warning = run("predict model.json new.csv").err
    assert "--missing-value" in warning and "--categorical" not in warning
    Path("costs.csv").write_text(",bad,good\nbad,0,5\ngood,1,0\n")
    error = run("predict model.json loans.csv --costs costs.csv", 1).err
    assert "'true' in the first cell" in error and "rename_axis" not in error

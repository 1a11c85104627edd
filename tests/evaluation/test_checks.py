import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from support import fitted, loan_table

from pgm_tan import AODE, CITAN, NaiveBayes, PgmpyClassifier, evaluate
from pgm_tan._evaluation.checks import calibration_slope, of_order


def checks(change=lambda rows: rows, later=lambda rows: rows, seed=0):
    """Change all rows, and the new rows once more, and give the checks by name."""
    old, new = (change(loan_table(2 * seed + n, 2000)) for n in (0, 1))
    return {check.name: check for check in evaluate(fitted(NaiveBayes(), old), later(new)).checks}


@pytest.mark.parametrize("seed", range(5))
def test_a_sound_model_raises_nothing(seed):
    assert checks(seed=seed) == {}


def test_reversed_labels():
    found = checks(later=lambda rows: rows.replace({"bad": {"yes": "no", "no": "yes"}}))
    assert {"no_ranking", "worse_than_base_rate"} <= found.keys()
    assert "--learner boosted" in found["worse_than_base_rate"].remedy


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_rounding_is_no_ranking():
    rows = loan_table()
    result = evaluate(fitted(PgmpyClassifier([("age", "income")]), rows), rows)
    assert result.checks[0].name == "no_ranking"


def test_copied_columns_make_naive_bayes_overconfident():
    found = checks(lambda rows: rows.assign(**{f"age {n}": rows["age"] for n in range(4)}))
    assert "--parameters discriminative" in found["overconfident"].remedy


def test_the_slope_is_a_logistic_regressions():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 3, 3000)
    truth = (rng.random(3000) < expit(odds / 2 + 0.5)) * 1
    twin = LogisticRegression(C=1e9).fit(odds[:, None], truth).coef_.item()
    slope, _ = calibration_slope(truth, np.c_[expit(-odds), expit(odds)])
    assert slope == pytest.approx(twin, abs=1e-3)


@pytest.mark.parametrize("values", [["closed", "open"], [None, 3.5]])
def test_a_column_that_gives_the_class_away_even_by_its_missing_values(values):
    found = checks(lambda rows: rows.assign(**{"is it": [values[y] for y in rows["bad"] == "no"]}))
    assert found["leak"].column == "is it" and "--ignore 'is it'" in found["leak"].remedy


def test_many_rare_states_are_no_leak():
    codes = [f"z{n % 900}" for n in range(2000)]
    assert "leak" not in checks(lambda rows: rows.assign(zip=codes), lambda rows: rows[:900])


def test_a_class_with_few_rows():
    found = checks(lambda rows: rows.assign(bad=rows["bad"].mask(rows.index < 4, "fraud")))
    assert "'fraud' has 4" in found["few_rows"].finding


def test_a_new_base_rate_is_no_overconfidence():
    found = checks(later=lambda rows: rows[(rows["bad"] == "no") | (rows.index % 4 == 0)])
    assert "with_prior" in found["shifted_rate"].remedy and "overconfident" not in found


def test_a_column_that_has_emptied():
    found = checks(later=lambda rows: rows.assign(age=rows["age"].mask(rows.index % 2 == 0)))
    assert (
        found["drift"].column == "age"
        and "Missing values rose from 0% to 50%" in found["drift"].finding
    )


def test_a_few_rows_are_not_taken_for_drift():
    model = fitted(NaiveBayes(), loan_table(rows=2000))
    results = [evaluate(model, loan_table(seed, 15).drop(columns="bad")) for seed in range(1, 9)]
    assert pd.concat(result.drift for result in results)["psi"].max() > 0.25
    assert [result.checks for result in results] == [()] * 8


def test_classes_that_change_down_the_table():
    draws = np.random.default_rng(0).random(3000)
    (check,) = of_order(["no", "yes"], (draws < np.linspace(0.05, 0.4, 3000)) * 1)
    assert "--in-order" in check.remedy
    assert of_order(["no", "yes"], (draws < 0.2) * 1) == []
    assert of_order(["no", "yes"], np.sort(draws < 0.2) * 1) == []


def twins():
    """Of 1,000 rows of each kind, 900 and 100 are bad; the twin says nothing."""
    bad = np.repeat(["yes", "no", "yes", "no"], [900, 100, 100, 900])
    kinds = np.repeat(["a", "b"], 1000)
    return pd.DataFrame({"kind": kinds, "twin": np.tile(["u", "v"], 1000), "bad": bad})


def test_smoothing_that_hides_what_a_column_says():
    rows = twins()
    found = {c.name: c for c in evaluate(fitted(NaiveBayes(alpha=500), rows), rows).checks}
    assert found["class_error"].column == "kind"
    assert found["class_error"].finding == (  # (100 + 500) / (1000 + 2 * 500)
        "Told only that 'kind' is a, the network gives 'no' a probability of 30%, but among such "
        "rows its share is 10%."
    )


def test_columns_that_go_together_without_an_arc_even_in_a_folder(tmp_path):
    rows = twins().assign(copy=lambda rows: rows["twin"])
    for part in range(3):
        rows[part::3].to_parquet(tmp_path / f"{part}.parquet")
    model = fitted(NaiveBayes(), rows)
    (check,) = evaluate(model, tmp_path).checks
    assert check.name == "pair_error" and check == evaluate(model, rows).checks[0]
    assert "'twin' is" in check.finding and "'copy' is" in check.finding
    assert re.search(r"in 2[456]% of the rows, but that is so in 5?0%", check.finding)
    assert not evaluate(fitted(CITAN(), rows), rows).checks
    assert not evaluate(fitted(AODE(), rows), rows).checks


@pytest.mark.parametrize("sizes", [(150, 5000), (5000, 40)])
def test_chance_in_either_table_is_no_fault_of_the_network(sizes):
    rng = np.random.default_rng(0)
    old, new = (
        loan_table(n, n).assign(**{name: rng.integers(0, 6, n) for name in "abcdef"}) for n in sizes
    )
    found = {check.name for check in evaluate(fitted(NaiveBayes(), old), new).checks}
    assert not found & {"class_error", "pair_error"}

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from sklearn import metrics as theirs
from support import fitted, loan_table, messy_table

from pgm_tan import CITAN, NaiveBayes, NetworkEnsemble, evaluate, load, metrics

VERSION_1 = Path(__file__).parents[1] / "formats/version-1"


@pytest.fixture(scope="module")
def model():
    return fitted(CITAN(), loan_table(rows=2000))


def psi(before, now):
    before, now = np.divide(before, sum(before)), np.divide(now, sum(now))
    return float(np.sum((now - before) * np.log(now / before)))


def skies(sun, rain, gaps=0, snow=0):
    sky = ["sun"] * sun + ["rain"] * rain + [None] * gaps + ["snow"] * snow
    return pd.DataFrame({"sky": sky, "bad": np.arange(len(sky)) % 2})


def test_the_figures_of_two_classes_are_scikit_learns(model):
    rows = loan_table(1)
    result, y, p = evaluate(model, rows), rows["bad"] == "yes", model.predict_proba(rows)[:, 1]
    interval, base = metrics.auc_interval(y, p), np.full(len(y), y.mean())
    expected = {
        "auc": theirs.roc_auc_score(y, p),
        "auc_low": interval.low,
        "auc_high": interval.high,
        "log_loss": theirs.log_loss(y, p),
        "base_log_loss": theirs.log_loss(y, base),
        "brier": 2 * theirs.brier_score_loss(y, p),
        "base_brier": 2 * theirs.brier_score_loss(y, base),
        "average_precision": theirs.average_precision_score(y, p),
        "accuracy": theirs.accuracy_score(y, p > 0.5),
    }
    assert {name: result.metrics[name] for name in expected} == approx(expected)
    assert result.positive == "yes" and result.class_counts.to_dict() == {
        "no": (~y).sum(),
        "yes": y.sum(),
    }
    bins = pd.DataFrame({"predicted": p, "observed": y}).groupby((p * 10).astype(int)).mean()
    assert_allclose(result.calibration[["predicted", "observed"]], bins)
    assert result.gains["gain"].iloc[-1] == approx(1)
    assert f"{expected['auc']:.3f}  (95% interval" in repr(result)


def test_the_error_of_many_classes_is_the_bootstraps():
    (X, y), (X_new, y_new) = (messy_table(seed, 300, classes=3) for seed in (0, 1))
    model = NaiveBayes().fit(X, y)
    proba, result = model.predict_proba(X_new), evaluate(model, X_new.assign(buys=y_new))
    assert result.metrics["auc"] == approx(theirs.roc_auc_score(y_new, proba, multi_class="ovo"))
    draws = np.random.default_rng(0).integers(0, 300, (200, 300))
    spread = np.std([metrics.auc(y_new.iloc[rows], proba[rows]) for rows in draws])
    assert result.metrics["auc_se"] == approx(spread, rel=0.15)


def test_the_index_counts_missing_values_and_unseen_values():
    model = fitted(NaiveBayes(), skies(60, 30, 10))
    line = evaluate(model, skies(20, 50, 30)).drift.loc["sky"]
    assert line["psi"] == approx(psi([60, 30, 10], [20, 50, 30]))
    assert line[["gaps", "training_gaps", "unseen"]].tolist() == approx([0.3, 0.1, 0])
    line = evaluate(model, skies(50, 25, 5, snow=20)).drift.loc["sky"]
    # Training had no snow, which counts as half a row.
    shares = np.array([[0.6, 0.3, 0.1, 0.005], [0.5, 0.25, 0.05, 0.2]])
    assert line["psi"] == approx((shares[1] - shares[0]) @ np.log(shares[1] / shares[0]))
    assert line["unseen"] == approx(0.2)


@pytest.mark.parametrize("missing", ["marginalize", "state"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_column_that_was_empty_in_training(missing):
    rows = skies(60, 40).assign(note=None)
    model = fitted(NaiveBayes(missing=missing), rows)
    assert evaluate(model, rows).drift["psi"]["note"] == 0
    assert evaluate(model, rows.assign(note="late")).drift["psi"]["note"] > 1


def test_the_scores_index_by_hand():
    rows = skies(60, 40).assign(bad=[0] * 50 + [1] * 50)
    result = evaluate(fitted(NaiveBayes(), rows), skies(30, 70))
    assert result.score_psi == approx(psi([60, 40], [30, 70]))


@pytest.mark.parametrize("learner", [CITAN(), NetworkEnsemble(n_members=4)], ids=repr)
def test_training_rows_have_no_drift(learner, tmp_path):
    X, y = messy_table(rows=300)
    X["day"] = pd.date_range("2024-01-01", periods=300)[np.argsort(np.argsort(X["income"]))]
    learner.fit(X, y).save(tmp_path / "model.json")
    result = evaluate(load(tmp_path / "model.json"), X)
    assert list(result.drift.index) == list(X)
    assert_allclose([*result.drift["psi"], result.score_psi], 0, atol=1e-12)


def test_an_ensemble_sees_drift_in_a_column_that_only_its_members_cut():
    rows = loan_table(rows=1000).assign(noise=np.random.default_rng(5).random(1000))
    model = fitted(NetworkEnsemble(n_members=4), rows)
    assert evaluate(model, rows.assign(noise=rows["noise"] ** 4)).drift["psi"]["noise"] > 0.25


def test_without_labels_there_is_drift_alone(model):
    rows = loan_table(1).drop(columns="bad")
    result = evaluate(model, rows.assign(income=rows["income"] * 12))
    assert result.metrics == {} and result.gains.empty and "drift alone" in repr(result)
    assert result.drift["outside"]["income"] > 0.99
    assert [check.column for check in result.checks if check.name == "drift"] == ["income"]


def test_rows_without_a_known_label_count_for_drift_alone(model):
    rows = loan_table(1)
    holed = rows.assign(bad=[None] * 10 + ["perhaps"] * 5 + rows["bad"][15:].tolist())
    result = evaluate(model, holed)
    assert result.metrics == approx(evaluate(model, rows[15:]).metrics)
    assert result.drift.equals(evaluate(model, rows).drift)
    assert "leave out 5 of the rows" in repr(result) and "'perhaps'" in repr(result)


def test_a_file_a_folder_and_partitions_give_a_tables_result(model, tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    rows = loan_table(1).rename(columns={"bad": "outcome"})
    rows.to_csv(tmp_path / "new.csv", index=False)
    dd.from_pandas(rows, 3).to_parquet(tmp_path / "new", write_index=False)
    expected = evaluate(model, loan_table(1))
    for data in (tmp_path / "new.csv", tmp_path / "new", dd.from_pandas(rows, 3)):
        result = evaluate(model, data, target="outcome")
        assert result.metrics == approx(expected.metrics)
        assert result.score_psi == approx(expected.score_psi)
        pd.testing.assert_frame_equal(result.drift, expected.drift)


def test_a_version_1_file_is_judged_by_its_tables():
    model = load(VERSION_1 / "search.json")
    rows = pd.DataFrame({"rooms": [1] * 90 + [2] * 10, "age": [20, 40] * 50})
    result = evaluate(model, rows.assign(**{model.target_: ["no", "yes"] * 50}))
    assert result.drift["psi"]["rooms"] == approx(psi([1, 1], [9, 1]))
    assert result.metrics["auc"] == approx(
        theirs.roc_auc_score([0, 1] * 50, model.predict_proba(rows)[:, 1])
    )
    assert np.isnan(result.score_psi) and "no_counts" in [check.name for check in result.checks]


@pytest.mark.parametrize("n_rows", [1, 2, 40])
def test_rows_of_one_class_have_no_auc(model, n_rows):
    result = evaluate(model, loan_table(1).query("bad == 'no'")[:n_rows])
    assert np.isnan(result.metrics["auc"]) and result.metrics["log_loss"] > 0
    assert "AUC                -" in repr(result)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows[:0], {}, "no rows"),
        (lambda rows: rows.assign(bad=rows["bad"] + "!"), {}, "Spell them as in training"),
        (lambda rows: rows.drop(columns="age"), {}, "'age'"),
        (lambda rows: rows, {"target": "outcome"}, "no labels in a column 'outcome'"),
        (lambda rows: rows, {"target": "age"}, "which the model reads"),
        (lambda rows: rows, {"positive": "yess"}, "Did you mean 'yes'"),
    ],
)
def test_mistakes(model, change, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(model, change(loan_table(1)), **options)

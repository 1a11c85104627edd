import threading
import time
import warnings

import joblib
import numba
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    RepeatedStratifiedKFold,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from pgm_tan import CITAN, NaiveBayes, compare
from pgm_tan._support.messages import collected_warnings, warn

IRIS = load_iris(as_frame=True).frame
TWO_SPECIES = IRIS[IRIS["target"] > 0]


def figures(result):
    return result.folds.drop(columns="seconds")


def test_the_figures_are_those_of_scikit_learns_own_cross_validation():
    result = compare(IRIS, "target", learners=["ci-tan", GaussianNB()], n_repeats=2, random_state=3)
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=3)

    def brier(model, X, y):
        return ((model.predict_proba(X) - np.eye(3)[y]) ** 2).sum(axis=1).mean()

    scoring = {"auc": "roc_auc_ovo", "accuracy": "accuracy", "log_loss": "neg_log_loss"}
    for name, model in {"ci-tan": CITAN(), "GaussianNB": GaussianNB()}.items():
        X, y = IRIS.drop(columns="target"), IRIS["target"]
        expected = cross_validate(model, X, y, cv=cv, scoring=scoring | {"brier": brier})
        folds = result.folds[result.folds["learner"] == name]
        for metric in [*scoring, "brier"]:
            np.testing.assert_allclose(folds[metric], abs(expected[f"test_{metric}"]))


def test_the_defaults_are_the_papers_learners_and_protocol():
    assert list(compare(IRIS, "target", n_repeats=1).means()) == ["nb", "ci-tan", "sp", "auc-sp"]
    folds = compare(IRIS, "target", learners=DummyClassifier()).folds
    assert folds[["repeat", "fold"]].to_numpy().tolist() == [list(i) for i in np.ndindex(20, 5)]


def test_a_certain_mistake_costs_the_clipped_log_loss_and_a_brier_score_of_two():
    result = compare(TWO_SPECIES, "target", learners=DummyClassifier(strategy="most_frequent"))
    means = result.summary().iloc[0]
    assert means[["log_loss", "brier"]].tolist() == pytest.approx([-np.log(1e-15) / 2, 2 / 2])


def test_classifiers_without_probabilities_or_with_their_own_threshold():
    learners = [RidgeClassifier(), FixedThresholdClassifier(GaussianNB(), threshold=0.0)]
    result = compare(TWO_SPECIES, "target", learners=learners, n_repeats=1)
    ridge, always = result.summary().to_dict("records")
    assert ridge["auc"] > 0.95
    assert np.isnan(ridge["log_loss"])
    assert always["accuracy"] == 0.5
    assert result.significance("brier")["p_value"].isna().all()


def test_the_seed_fixes_folds_and_unseeded_learners_on_any_number_of_threads():
    forest = make_pipeline(ExtraTreesClassifier(2))
    options = {"learners": [forest, forest, "auc-sp"], "n_repeats": 1}
    first = compare(IRIS, "target", **options)
    with joblib.parallel_config(backend="threading"):
        again = compare(IRIS, "target", n_jobs=3, **options)
    assert figures(first).equals(figures(again))
    assert not figures(first).equals(figures(compare(IRIS, "target", random_state=1, **options)))
    assert list(first.means()) == ["Pipeline", "Pipeline (2)", "auc-sp"]
    assert forest[0].random_state is None


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_figures():
    distributed = pytest.importorskip("distributed")
    tables, options = {"three": IRIS, "two": TWO_SPECIES}, {"n_repeats": 1}
    cluster = distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with (
        cluster,
        distributed.Client(cluster) as client,
        distributed.get_task_stream(client) as stream,
        joblib.parallel_config(backend="dask"),
    ):
        remote = compare(tables, "target", **options)
    assert any("run_fold" in str(task["key"]) for task in stream.data)
    assert figures(remote).equals(figures(compare(tables, "target", **options)))


def test_our_learners_get_one_thread_only_inside_parallel_folds(monkeypatch):
    seen, fit = set(), NaiveBayes.fit
    monkeypatch.setattr(NaiveBayes, "fit", lambda m, X, y: seen.add(m.n_jobs) or fit(m, X, y))
    options = {"learners": NaiveBayes(n_jobs=4), "n_repeats": 1}
    with joblib.parallel_config(backend="threading"):
        compare(IRIS, "target", n_jobs=2, **options)
    assert seen == {1}
    compare(IRIS, "target", **options)
    assert seen == {1, 4}


def test_a_fold_that_compiled_something_is_timed_again(monkeypatch):
    kernel, clock, fit = numba.njit(lambda: 1), [0.0], DummyClassifier.fit

    def compiling_fit(model, X, y):
        clock[0] += 1 if kernel.signatures else 100
        kernel()
        return fit(model, X, y)

    compare(IRIS, "target", learners=DummyClassifier(), n_repeats=1)
    monkeypatch.setattr(DummyClassifier, "fit", compiling_fit)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    result = compare(IRIS, "target", learners=DummyClassifier(), n_repeats=1)
    assert result.folds["seconds"].tolist() == [1] * 5


def test_a_failure_is_named_once_and_the_other_results_are_kept():
    tables = {"numbers": IRIS, "text": IRIS.assign(site="north")}
    with pytest.warns(UserWarning, match="'GaussianNB' failed on 'text': ValueError.*north") as got:
        result = compare(tables, "target", learners=[GaussianNB(), "nb"], n_repeats=1)
    assert len(got) == 1
    assert result.failures[["table", "learner"]].to_numpy().tolist() == [["text", "GaussianNB"]]
    assert result.means().isna().to_numpy().tolist() == [[False, False], [True, False]]
    assert "failed on 'text'" in str(result)
    with pytest.raises(ValueError, match="Every learner failed.\n'GaussianNB'"):
        compare(tables["text"], "target", learners=GaussianNB(), n_repeats=1)


def test_rare_classes_and_rare_values_work_quietly():
    table = pd.DataFrame({"a": list("u" * 20 + "vvw"), "y": ["common"] * 20 + ["b", "b", "a"]})
    folds = compare(table, "y", learners="nb", n_repeats=1).folds
    assert folds["auc"].isna().any()
    assert folds["auc"].max() == 1
    assert folds["log_loss"].max() > -np.log(1e-15) / 5


def test_a_warning_from_fitting_is_given_once():
    table = IRIS.assign(ticket=[f"no. {i}" for i in range(150)])
    with pytest.warns(UserWarning, match="ticket") as got:
        compare(table, "target", learners=["nb", "ci-tan"], n_repeats=2)
    assert len(got) == 1


def test_listeners_that_overlap_hear_their_own_warnings_and_leave_nothing_changed():
    before, heard = (warnings.filters[:], warnings.showwarning), []
    entered, outlived = threading.Event(), threading.Event()

    def late():
        with collected_warnings() as messages:
            entered.set()
            outlived.wait()
            warn("late")
        heard.extend(messages)

    thread = threading.Thread(target=late)
    with collected_warnings() as early:
        thread.start()
        entered.wait()
        warn("early")
    outlived.set()
    thread.join()
    assert (early, heard) == (["early"], ["late"])
    assert (warnings.filters, warnings.showwarning) == before


def test_each_table_may_have_its_own_target_and_progress_goes_to_standard_error(capsys):
    tables = {"a": IRIS, "b": IRIS.rename(columns={"target": "species"})}
    targets = {"a": "target", "b": "species"}
    means = compare(tables, targets, learners="nb", n_repeats=1, verbose=True).means()
    assert means.loc["a", "nb"] == means.loc["b", "nb"]
    printed = capsys.readouterr()
    assert (printed.out, "10/10" in printed.err) == ("", True)


@pytest.mark.parametrize(
    ("data", "target", "options", "message"),
    [
        (IRIS, "Target", {}, "Did you mean 'target'"),
        (IRIS, IRIS["target"], {}, "name of a column"),
        (IRIS.to_numpy(), 4, {}, "must be a DataFrame"),
        ({"a": IRIS}, {"b": "target"}, {}, "no column for the tables 'a'"),
        (IRIS[:50], "target", {}, "only the class 0"),
        (IRIS.replace({"target": {2: None}}), "target", {}, "missing in row 100"),
        (IRIS[48:52], "target", {}, "too few for 5 folds"),
        (IRIS, "target", {"n_folds": 1}, "n_folds"),
        (IRIS, "target", {"learners": []}, "learners is empty"),
        (IRIS, "target", {"learners": ["auc_sp"]}, "auc-sp"),
    ],
)
def test_bad_input_is_named(data, target, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compare(data, target, **options)

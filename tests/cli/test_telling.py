import io
import json

import numpy as np
import pandas as pd
import pytest

from pgm_tan import KDB, Discretizer, HillClimbingTAN, compare, load

FIT = "fit loans.csv --target class --output model.json"


@pytest.mark.parametrize("learner", ["ci-tan", "auc-sp", "hc-tan", "kdb", "boosted"])
def test_arcs_are_required_and_forbidden(run, loans, learner):
    loans.rename(columns={"age": "age, years"}).to_csv("loans.csv", index=False)
    rules = "--required-arc 'Branch, age, years' --forbidden-arc housing,branch"
    run(f"{FIT} --learner {learner} {rules} --forbidden-arc 'housing,age, years'")
    either_way = [[("age, years", "branch")]] if learner == "boosted" else []
    assert load("model.json").arcs_ in [[("branch", "age, years")], *either_way]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--required-arc age", "two columns, as in age,job"),
        ("--required-arc age,housng", "Did you mean 'housing'"),
        ("--required-arc age,housing --forbidden-arc age,housing", "('age', 'housing')"),
        ("--learner nb --forbidden-arc age,housing", "--forbidden-arc does not apply to 'nb'"),
        ("--binning auc --n-bins 3", "--n-bins needs"),
    ],
)
def test_a_bad_flag_is_named(run, flags, message):
    assert message in run(f"{FIT} {flags}", status=1).err


@pytest.mark.parametrize(
    ("flags", "learner"),
    [
        ("kdb --k 1 --binning auc", KDB(1, discretizer=Discretizer(method="auc"))),
        ("hc-tan --scoring brier --min-gain -1", HillClimbingTAN(scoring="brier", min_gain=-1.0)),
    ],
)
def test_the_flags_give_pythons_model(run, loans, flags, learner):
    run(f"{FIT} --learner {flags}")
    expected = learner.fit(loans.drop(columns="class"), loans["class"]).predict_proba(loans)
    np.testing.assert_allclose(load("model.json").predict_proba(loans), expected)


def test_a_search_keeps_each_group_together(run, loans):
    loans = loans.assign(office=np.arange(200) // 20)
    loans.to_csv("loans.csv", index=False)
    run(f"{FIT} --learner hc-tan --scoring brier --group office")
    X, y, learner = loans.iloc[:, :3], loans["class"], HillClimbingTAN(scoring="brier")
    expected = learner.fit(X, y, groups=loans["office"]).history_
    pd.testing.assert_frame_equal(load("model.json").history_, expected)
    assert "--group needs" in run(f"{FIT} --learner nb --group office", status=1).err
    # Within the folds of an evaluation, 8 of the 10 offices are left.
    assert "at most 8" in run(f"{FIT} --learner sp --group office --cv 9 --evaluate", status=1).err
    learners = {"nb": "nb", "search": HillClimbingTAN(cv=9)}
    with pytest.warns(UserWarning, match="at most 8"):
        compare(loans, "class", learners=learners, group="office", n_repeats=1)


def test_a_network_is_loaded_and_then_predicts(run, weather):
    run("export weather.json weather.net")
    pd.DataFrame({"plan": ["go", "?"]}).to_csv("new.csv", index=False)
    assert "pgm-tan load" in run("predict weather.net new.csv", status=1).err
    assert "JSON" in run("load weather.net --target sky --output sky.bif", status=1).err
    shown = json.loads(run("load weather.net --target SKY --output sky.json --json").out)
    assert shown["classes"] == ["rain", "sun"]
    scored = pd.read_csv(io.StringIO(run("predict sky.json new.csv").out))
    np.testing.assert_allclose(scored["p_sun"], [3 / 4, 3 / 5 * 3 / 4 + 2 / 5 / 3], atol=1e-4)

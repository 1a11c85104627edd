"""Each generated sentence against a recount, on tables where it is true, false and borderline."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import roc_auc_score
from support import fitted, loan_table

from pgm_tan import CITAN, Discretizer, NaiveBayes, Scorecard, evaluate, report
from pgm_tan._cli import main

OLD, ROWS = loan_table(0, 3000), loan_table(1, 3000)
MODEL, RIVAL = fitted(CITAN(), OLD), fitted(NaiveBayes(), OLD[["age", "bad"]])
RISK, BAD = MODEL.predict_proba(ROWS)[:, 1], (ROWS["bad"] == "yes").to_numpy()
COSTS = {"lend": {"no": -1, "yes": 2}, "refuse": {"no": 0, "yes": 0}}


@pytest.fixture
def read(tmp_path):
    """Give the text of each section of a report, and the first cell of its marked rows."""

    def read(model, rows, **options):
        report(model, rows, tmp_path / "page.html", **options)
        found = re.findall(
            r'(?s)<section id="(\w+)">(.*?)</section>', (tmp_path / "page.html").read_text()
        )
        texts = {
            key: html.unescape(" ".join(re.sub("<.*?>", " ", body).split())) for key, body in found
        }
        return texts | {
            f"{key} marks": re.findall("<mark>(.*?)</mark>", body) for key, body in found
        }

    return read


@pytest.mark.parametrize(
    ("options", "cutoff", "words"),
    [
        (
            {},
            0.5,
            "By default, a row is accepted with a probability of bad = yes under 50.0%",
        ),
        (
            {"costs": COSTS},
            1 / 3,
            "By the costs, a row is accepted (lend) with a probability of bad = yes under 33.3%",
        ),
        ({"cutoff": 0.2345}, 0.2345, "under 23.4%"),
        ({"cutoff": 0.6, "costs": COSTS}, 0.6, "As given"),
    ],
)
def test_one_decision_is_stated_and_used_everywhere(read, options, cutoff, words):
    options = options | {"by": "housing", "against": RIVAL}
    page, result, refused = (
        read(MODEL, ROWS, **options),
        evaluate(MODEL, ROWS, **options),
        cutoff <= RISK,
    )
    assert words in page["cutoffs"] and words in page["verdict"]
    assert f"{cutoff:.1%}" in page["cutoffs marks"]
    assert (
        f"That accepts {1 - refused.mean():.1%} of the rows. The rate of bad = yes is "
        f"{BAD[~refused].mean():.1%} among them, and {BAD[refused].mean():.1%} among the others."
    ) in page["cutoffs"]
    assert result.groups["selected"].tolist() == approx(
        pd.Series(refused).groupby(ROWS["housing"].values).mean()
    )
    other = RIVAL.predict_proba(ROWS)[:, 1] >= cutoff
    accept, reject = ("lend", "refuse") if "costs" in options else ("no", "yes")
    assert f"change {(other != refused).sum():,} of 3,000 decisions" in page["challenge"]
    for count, way in (
        ((other & ~refused).sum(), f"{accept} to {reject}"),
        ((~other & refused).sum(), f"{reject} to {accept}"),
    ):
        assert (f" {count:,} from {way}" in page["challenge"]) == (count > 0)
    if "costs" in options:
        paid = np.where(BAD, 2, -1)
        saved = min(paid.sum(), 0) - paid[~refused].sum()
        assert result.metrics["realised_cost"] == paid[~refused].sum()
        assert f"done {abs(saved):,} {'better' if saved > 0 else 'worse'} than" in page["earnings"]


def test_costs_that_differ_by_row_are_no_one_cutoff(read):
    costs = {"lend": {"no": -900, "yes": "income"}, "refuse": {"no": 0, "yes": 0}}
    assert (
        "least expected cost, which is no one cut-off" in read(MODEL, ROWS, costs=costs)["cutoffs"]
    )


@pytest.mark.parametrize("folds", [{}, {"n_folds": 2}])
def test_a_cards_cutoff_is_in_points(read, folds):
    rules = [{"column": "age", "test": "under", "value": age, "points": -9} for age in (30, 40, 50)]
    card = fitted(Scorecard(rules=rules, points_to_double=20), OLD)
    for cutoff in (card.base_points_ - 9, card.base_points_ - 8):
        page = read(card, OLD, cutoff=cutoff, **folds)
        assert f"at least {cutoff} points" in page["cutoffs"] and page["cutoffs marks"] == [
            str(cutoff)
        ]
        assert folds or f"accepts {(card.points(OLD) >= cutoff).mean():.1%}" in page["cutoffs"]
    least = int(re.search(r"at least (\d+) points", read(card, ROWS)["cutoffs"])[1])
    assert ((card.points(ROWS) >= least) == (card.predict(ROWS) == "no")).all()
    with pytest.raises(ValueError, match="total of points"):
        evaluate(card, ROWS, cutoff=0.3)
    with pytest.raises(ValueError, match="probability between 0 and 1"):
        evaluate(MODEL, ROWS, cutoff=528)


@pytest.mark.parametrize("columns", [["age"], ["age", "income"], ["age", "income", "housing"]])
def test_whether_to_switch_goes_by_the_cost(read, columns):
    rival, paid = fitted(NaiveBayes(), OLD[[*columns, "bad"]]), np.where(BAD, 2, -1)
    for first, second in ((MODEL, rival), (rival, MODEL)):
        own, other = (paid * (m.predict_proba(ROWS)[:, 1] < 1 / 3) for m in (first, second))
        text = read(first, ROWS, costs=COSTS, against=second)["challenge"]
        name = f"the other model ({type(second).__name__})"
        verdict = f"Prefer this model to {name}" if own.sum() < other.sum() else f"Prefer {name}"
        is_sure = (own != other).any() and stats.ttest_rel(own, other).pvalue < 0.05
        assert (verdict if is_sure else "No reason to switch") in text and "Accuracy" not in text
        assert f"total cost is {other.sum():,}, against {own.sum():,}" in text


def test_a_challenger_is_named_and_not_judged_on_its_own_rows(read, tmp_path):
    fitted(CITAN(), ROWS).save(path := tmp_path / "newer.json")
    text = read(MODEL, ROWS, against=path)["challenge"]
    assert "training rows of newer.json" in text and "Prefer" not in text


@pytest.mark.parametrize("n_differing", [0, 1, 9])
def test_every_group_that_differs_is_named_and_marked(read, n_differing):
    rows, rng = loan_table(2, 20_000), np.random.default_rng(0)
    rows["branch"], rows["sex"] = (
        rng.integers(100, 140, len(rows)),
        rng.choice(["f", "m"], len(rows)),
    )
    odd = rows["branch"] < 100 + n_differing
    rows.loc[odd, "age"] = 19
    rows["branch"] = rows["branch"].astype("category")
    page, names = (
        read(MODEL, rows, by=["branch", "sex"]),
        [str(100 + n) for n in range(n_differing)],
    )
    assert set(names) <= set(page["groups marks"]) and page["groups2 marks"] == []
    assert "No group of sex differs" in page["groups2"] and "No group of sex" in page["verdict"]
    if n_differing:
        assert f"Of 40 groups of branch, {len(page['groups marks'])} differ" in page["groups"]
        assert all(f"Where 'branch' is {name}," in page["verdict"] for name in names)
    else:
        assert "No group of branch differs" in page["groups"]


def test_the_command_takes_several_columns_codes_and_a_cutoff(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ROWS.assign(branch=100 + ROWS.index % 40).to_csv("rows.csv", index=False)
    MODEL.save("model.json")
    flags = "--by housing --by branch --categorical branch --cutoff 0.3"
    assert main(f"evaluate model.json rows.csv {flags}".split()) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "holds: housing" in text and " 139 75 " in text and "under 30.0%" in text


@pytest.mark.parametrize(("kept", "is_weak"), [(0.15, True), (0.27, None), (0.8, False)])
def test_a_weak_ranking_is_not_recommended(read, kept, is_weak):
    rows, rng = loan_table(2, 20_000), np.random.default_rng(0)
    rows["bad"] = rows["bad"].where(
        rng.random(len(rows)) < kept, rng.permutation(rows["bad"].to_numpy())
    )
    auc = roc_auc_score(rows["bad"], MODEL.predict_proba(rows)[:, 1])
    text = read(MODEL, rows)["verdict"]
    assert ("barely beats chance" in text) == (auc < 0.6) and is_weak in (None, auc < 0.6)
    assert f"right order {auc:.0%} of the time" in text
    assert not (auc < 0.6 and "Use this model's ranking" in text)


def test_the_leading_tenth_and_the_calibration_are_recounted(read):
    text = read(MODEL, ROWS)["verdict"]
    # Rows that tie at the edge of the tenth count in proportion.
    edge = np.sort(RISK)[-300]
    found = BAD[edge < RISK].sum() + BAD[edge == RISK].mean() * (300 - (edge < RISK).sum())
    assert f"holds {found / BAD.sum():.0%} of all such, {10 * found / BAD.sum():.1f} times" in text
    errors = pd.Series(RISK - BAD).groupby((RISK * 10).astype(int)).sum().abs().sum() / len(RISK)
    assert f"are {100 * errors:.1f} percentage points" in text
    shares = pd.Series(MODEL.feature_importances_, MODEL.feature_names_in_).nlargest(1)
    assert f"relies most on {shares.index[0]} ({shares.iloc[0]:.0%})" in text


@pytest.mark.parametrize(("share", "n_new"), [(0.3, 20), (0.3, 2), (0.004, 1), (0, 0)])
def test_drift_is_told_in_shares_of_all_rows(read, share, n_new):
    new = ROWS.index < share * len(ROWS)
    rows = ROWS.assign(
        housing=ROWS["housing"].mask(new, [f"n{k % (n_new or 1)}" for k in ROWS.index])
    )
    text = read(MODEL, rows)["drift"]
    assert (f"of the rows have {n_new} new value" in text) == (n_new > 0)
    assert ("1 of 3 columns has drifted: housing" in text) == (share == 0.3)
    assert ("No column has moved" in text) == (share < 0.3)
    for value, way, before, now in re.findall(r"'(own|rent)' (\w+) from (\d+)% to (\d+)%", text):
        shares = [100 * (table["housing"] == value).mean() for table in (OLD, rows)]
        assert [int(before), int(now)] == approx(shares, abs=0.5)
        assert way == ("rose" if shares[1] > shares[0] else "fell")
    assert share < 0.3 or "' fell from" in text


def test_a_renamed_value_is_not_called_missing(read):
    page = read(MODEL, ROWS.replace({"housing": {"rent": "tenant"}}))
    assert re.search(
        r"'rent' fell from \d+% to 0%\. \d+% of the rows have 1 new value: 'tenant'",
        page["verdict"],
    )
    assert "missing" not in page["verdict"] + page["drift"].lower()


@pytest.mark.parametrize(
    ("factor", "shift", "words"),
    [
        (0.5, 0, "rose from .*less spread out"),
        (2, 0, "fell from .*more spread out"),
        (1, 1, r"over \S+ rose"),
    ],
)
def test_a_change_of_spread_is_told_from_a_shift(read, factor, shift, words):
    model = fitted(
        NaiveBayes(discretizer=Discretizer(method="frequency", n_bins=10)), OLD[["income", "bad"]]
    )
    mean, spread = OLD["income"].agg(["mean", "std"])
    incomes = mean + (ROWS["income"] - mean) * factor + shift * spread
    text = read(model, ROWS.assign(income=incomes))["drift"]
    assert re.search(words, text)
    low, high, now = re.search(
        r"Values (?:in \(|over )([\d.]+)(?:, ([\d.]+)\])? .*? to (\d+)%", text
    ).groups()
    assert int(now) == approx(
        100 * incomes.between(float(low), float(high or "inf")).mean(), abs=0.6
    )


@pytest.mark.parametrize("strength", [0, 0.4, 2])
def test_columns_are_said_to_act_together_only_if_they_do_in_the_model(read, strength):
    rng = np.random.default_rng(0)
    a = rng.random(20_000) < 0.5
    b = a ^ (rng.random(20_000) < 0.3)  # which gives the TAN its arc in any case
    rows = pd.DataFrame({"a": np.where(a, "on", "off"), "b": np.where(b, "on", "off")})
    rows["bad"] = np.where(rng.logistic(size=20_000) < a + strength * (a & b) - 1.5, "yes", "no")
    model = fitted(CITAN(), rows)
    text = read(model, rows, positive="yes")["network"]
    cases = pd.DataFrame({"a": ["off", "on"] * 2, "b": ["off", "off", "on", "on"]})
    odds = np.exp(np.diff(model.predict_log_proba(cases))).reshape(2, 2)
    factor = odds[1, 1] * odds[0, 0] / odds[0, 1] / odds[1, 0]
    assert (
        ("1 pair of columns acts together" in text)
        == (factor >= 1.5)
        != ("No arc of this model" in text)
    )
    for name, *factors in re.findall(
        r"Changing (\w) from “off” to “on” .*? by ([\d.]+) .*? by ([\d.]+)", text
    ):
        expected = odds[:, 1] / odds[:, 0] if name == "a" else odds[1] / odds[0]
        assert list(map(float, factors)) == approx(expected, rel=0.05)
    assert ("Changing" in text) == (factor >= 1.5)

"""Scorecards for the tests, and their points by hand."""

import operator
from functools import cache

import numpy as np
import pandas as pd
from support import fitted

from pgm_tan import Scorecard

COMPARE = {
    "at most": operator.le,
    "over": operator.gt,
    "under": operator.lt,
    "at least": operator.ge,
}
ODD = '=1+1 | it\'s "odd"'
HEADINGS = ["column", "test", "value", "or_missing"]
WRITTEN = pd.DataFrame(
    [
        ["age", "under", 30, "no", None, None, None, None, -25],
        ["age", "at least", 30, "yes", "age", "at most", 45.5, "no", 7],
        [
            "housing",
            "is",
            r"rent | =1+1 \| it's " + '"odd"',
            "no",
            "income",
            "over",
            2500,
            "yes",
            -11,
        ],
        ["housing", "is not", "own", "yes", None, None, None, None, -3],
        ["income", "is missing", None, None, None, None, None, None, -17],
        ["kids", "is", "0 | 3", "no", "owner", "is", "True", "no", 5],
        ["opened", "under", "2021-07-01", "no", "opened weekday", "is", "Sat | Sun", "no", -2],
        ["opened month", "is not", "Jan | Feb", "no", None, None, None, None, 40],
    ],
    columns=[*HEADINGS, *(f"{name}_2" for name in HEADINGS), "points"],
)


def applicants(seed=0, rows=2500):
    """Risk doubles twice under an age of 30, and thrice for tenants who earn at most 2,500."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 70, rows),
            "income": rng.normal(3000, 900, rows).round(2),
            "housing": rng.choice(["own", "rent", "free", ODD], rows, p=[0.4, 0.4, 0.1, 0.1]),
            "kids": rng.integers(0, 5, rows),
            "owner": rng.random(rows) < 0.5,
            "opened": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        }
    )
    poor = (table["housing"] == "rent") & (table["income"] <= 2500)
    odds = 2.0 ** (2 * (table["age"] < 30) + 3 * poor - 3)
    table["income"] = table["income"].mask(rng.random(rows) < 0.05)
    return table.assign(bad=np.where(rng.random(rows) < odds / (1 + odds), "yes", "no"))


def awkward(rows=120):
    """New rows with missing values everywhere, values on the thresholds and a new category."""
    table = applicants(1, rows).drop(columns="bad").astype({"owner": "boolean"})
    table.loc[:5, ["age", "income"]] = [30, 2500]
    table.loc[6:9, ["housing", "opened"]] = ["boat", pd.Timestamp("2021-07-01")]
    return table.mask(np.random.default_rng(0).random(table.shape) < 0.15)


def outcomes_by_hand(rules, X):
    """Tell which rules apply to which rows, and which are neutral, from the table alone."""
    X = X.assign(**{"opened month": X["opened"].dt.strftime("%b")})
    X = X.assign(**{"opened weekday": X["opened"].dt.strftime("%a")})
    applies, neutral = np.ones((len(rules), len(X)), bool), np.zeros((len(rules), len(X)), bool)
    for k, rule in enumerate(rules.to_dict("records")):
        for end in ("", "_2"):
            column, test, value, or_missing = (rule[name + end] for name in HEADINGS)
            if pd.isna(column):
                continue
            if test in COMPARE:
                passes = COMPARE[test](X[column], value)
            elif "missing" in test:
                passes, or_missing = test != "is missing", "yes" * (test == "is missing")
            else:
                listed = [text.replace(r"\|", "|") for text in value.split(" | ")]
                texts = X[column].map(lambda cell: str(cell).removesuffix(".0"))
                passes = texts.isin(listed) == (test == "is")
                neutral[k] |= (texts == "boat") & pd.notna(rule.get("neutral"))
            applies[k] &= np.where(X[column].isna(), or_missing == "yes", passes)
            neutral[k] |= X[column].isna() & (or_missing == "neutral")
    return applies & ~neutral, neutral


def by_hand(rules, X):
    return outcomes_by_hand(rules, X)[0]


def totals_by_hand(card, X):
    rules, (applies, neutral) = card.rules_, outcomes_by_hand(card.rules_, X)
    neutrals = rules["neutral"].fillna(0).to_numpy(int)
    return card.base_points_ + rules["points"].to_numpy() @ applies + neutrals @ neutral


@cache
def card_of(kind):
    """A card that is learned; written with every or_missing stated; or written with none."""
    unsaid = WRITTEN.assign(or_missing=None, or_missing_2=None, reason=[*"AB", None, *"CDEFG"])
    rules = {"learned": None, "written": WRITTEN, "neutral": unsaid}[kind]
    return fitted(Scorecard(rules=rules, points_to_double=20), applicants())


KINDS = ["learned", "written", "neutral"]

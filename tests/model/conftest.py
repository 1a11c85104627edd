"""One table with missing values and dates, and a model of each kind."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from pgm_tan import AODE, CITAN, BoostedNetwork, NetworkEnsemble, PgmpyClassifier

DRAWN = [("age", "late"), ("plan", "late"), ("late", "calls"), ("age", "calls"), ("plan", "when")]
LEARNERS = {
    "tan": CITAN(),
    "drawn": PgmpyClassifier(DRAWN),
    "boosted": BoostedNetwork(),
    "aode": AODE(),
    "ensemble": NetworkEnsemble(n_members=3),
}


@cache
def bills():
    """Late payers are young on one plan and old on another, call more, and sign at weekends."""
    rng, rows = np.random.default_rng(0), 900
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 70, rows) * 1.0,
            "plan": rng.choice(["basic", "plus", "pro"], rows),
            "calls": rng.integers(0, 4, rows),
            "when": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "noise": rng.choice(["a", "b"], rows),
        }
    )
    odds = (X["age"] - 45) / 8 * X["plan"].map({"basic": 2, "plus": 1, "pro": -1})
    odds += X["calls"] - 2.5 + 2 * (X["when"].dt.day_of_week > 4) + (X["when"].dt.year - 2022)
    y = pd.Series(np.where(rng.logistic(size=rows) < odds, "yes", "no"), name="late")
    return X.assign(age=X["age"].mask(rng.random(rows) < 0.05)), y


@pytest.fixture(scope="session")
def table():
    return bills()


@pytest.fixture(scope="session")
def fit():
    """Give the fitted model of a kind, which no test may change."""
    return cache(lambda kind: LEARNERS[kind].fit(*bills()))

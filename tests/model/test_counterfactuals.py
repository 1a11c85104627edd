from itertools import product

import numpy as np
import pandas as pd
import pytest
from cards import KINDS, applicants, awkward, card_of
from support import fitted

from pgm_tan import Scorecard

pytestmark = pytest.mark.filterwarnings(
    "ignore:Values unseen", "ignore:The given points", "ignore:Column .* lay in"
)

VALUES = {"a": range(5), "b": range(4), "c": range(4), "d": list("pqr"), "e": list("xy")}
EVERY = pd.DataFrame(product(*VALUES.values()), columns=list(VALUES))


def random_card(rng):
    def condition(name, end):
        test = rng.choice(["at most", "over"] if name < "d" else ["is", "is not"])
        value = list(VALUES[name])[rng.integers(len(VALUES[name]) - 1)]
        return {f"column{end}": name, f"test{end}": test, f"value{end}": value}

    rules = []
    for _ in range(10):
        first, second = rng.choice(list(VALUES), 2, replace=False).tolist()
        more = condition(second, "_2") if rng.random() < 0.5 else {}
        rules.append(condition(first, "") | more | {"points": int(rng.integers(-20, 20))})
    return Scorecard(rules=rules, points_to_double=20).fit(EVERY, rng.random(len(EVERY)) < 0.3)


@pytest.mark.parametrize("seed", range(12))
def test_it_equals_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    card, fixed = random_card(rng), ["b"] * (seed % 2)
    totals = card.points(EVERY)
    cutoff = np.quantile(totals, [0.6, 0.9, 1][seed % 3])
    found = card.counterfactuals(EVERY, cutoff, fixed=fixed)
    assert found.index.equals(EVERY.index) and found.dtypes.equals(EVERY.dtypes)

    # From each row to each other: the changed cells, and the share of the rows that they pass.
    codes = np.array(list(product(*(range(len(own)) for own in VALUES.values()))))
    steps = abs(codes[:, None] - codes)
    distances = steps[..., :3] @ [1 / 5, 1 / 4, 1 / 4] + (steps[..., 3:] > 0).sum(axis=2)
    sizes = 100 * (steps > 0).sum(axis=2) + distances
    sizes[:, totals < cutoff] = np.inf
    sizes[(steps[..., 1] > 0) & bool(fixed)] = np.inf
    rows, places = (
        np.arange(len(EVERY)),
        pd.MultiIndex.from_frame(EVERY).get_indexer(pd.MultiIndex.from_frame(found)),
    )
    assert sizes[rows, places] == pytest.approx(sizes.min(axis=1), abs=1e-4) and places.min() >= 0
    assert (places == rows)[np.isinf(sizes.min(axis=1))].all()


@pytest.mark.parametrize("kind", KINDS)
def test_numbers_dates_and_missing_values_are_changed_in_their_own_types(kind):
    card, X = card_of(kind), awkward()
    cutoff = np.quantile(card.points(X), 0.8)
    found, passes = card.counterfactuals(X, cutoff), card.points(X) >= cutoff
    assert (card.points(found) >= cutoff).all() and found.dtypes.equals(X.dtypes)
    pd.testing.assert_frame_equal(found[passes], X[passes])
    assert not (found.isna() & X.notna()).any(axis=None)
    pd.testing.assert_frame_equal(card.counterfactuals(X, 10_000), X)
    pd.testing.assert_frame_equal(card.counterfactuals(X, cutoff, fixed=list(X)), X)


def test_a_value_moves_just_past_its_threshold():
    rules = [
        ("age", "under", 30),
        ("income", "at most", 2500),
        ("opened weekday", "is", "Sat | Sun"),
    ]
    rules = pd.DataFrame(rules, columns=["column", "test", "value"]).assign(points=-10)
    card = fitted(Scorecard(rules=rules), applicants())
    X = pd.DataFrame({"age": [22], "income": [900.0], "opened": pd.to_datetime(["2021-07-04"])})
    found = card.counterfactuals(X, card.base_points_).iloc[0].tolist()
    assert found == [30, 2500.01, pd.Timestamp("2021-07-05")]
    # One year passes fewer rows than 1,600 of income.
    one = card.counterfactuals(X.assign(age=29), card.base_points_ - 20, fixed="opened")
    assert one.iloc[0].tolist()[:2] == [30, 900]

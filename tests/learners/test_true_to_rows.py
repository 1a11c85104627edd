"""The boosted TAN, how far a network grows from it, and what drawn, filled and scored rows keep."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import fitted, loan_table, loss, normals, pgmpy_posteriors

from pgm_tan import CITAN, AUCSuperParent, BoostedNetwork, Discretizer, NaiveBayes, Scorecard, load

pytestmark = pytest.mark.slow


def n_cells(model):
    return sum(table.values.size for table in model.to_pgmpy().get_cpds())


def test_one_parent_gives_a_tree_that_holds_the_pairs_which_act_together():
    def odds(X):
        return 2 * X.x0 * X.x1 + 2 * X.x1 * X.x2 + X.x3

    X, y = normals(5000, 0, 6, odds)
    X["x5"] = X["x4"] + X["x5"] / 5
    model = BoostedNetwork(max_parents=1).fit(X, y)
    assert nx.is_branching(nx.DiGraph(model.arcs_))
    pairs = [("x0", "x1"), ("x1", "x2"), ("x4", "x5")]
    assert set(map(frozenset, pairs)) <= set(map(frozenset, model.arcs_))
    np.testing.assert_allclose(model.predict_proba(X[:3]), pgmpy_posteriors(model, X[:3]))
    assert loss(model, normals(4000, 1, 6, odds)) < 0.48


def test_max_parents_is_a_limit_that_required_arcs_cannot_break():
    X, y = normals(2000, 0, 5, lambda X: 3 * X.x0 * X.x1 * X.x2)
    X = X + X.sum(axis=1).to_numpy()[:, None]
    graph = nx.DiGraph(BoostedNetwork(max_parents=2).fit(X, y).arcs_)
    assert max(dict(graph.in_degree).values()) == 2
    triangle = [("x0", "x1"), ("x1", "x2"), ("x0", "x2")]
    with pytest.raises(ValueError, match="need 2 parents.*max_parents is 1"):
        BoostedNetwork(max_parents=1, required_arcs=triangle).fit(X, y)
    with pytest.raises(ValueError, match="max_parents"):
        BoostedNetwork(max_parents=0).fit(X, y)


def test_the_network_stays_a_tree_unless_more_arcs_pay():
    X, y = normals(4000, 0, 6, lambda X: 2 * X.x0 * X.x1 + X.x2)
    assert nx.is_branching(nx.DiGraph((small := BoostedNetwork().fit(X, y)).arcs_))
    assert n_cells(small) < 20_000
    X, y = normals(4000, 0, 6, lambda X: 3 * X.x0 * X.x1 * X.x2)
    triangle = {frozenset(pair) for pair in [("x0", "x1"), ("x1", "x2"), ("x0", "x2")]}
    assert triangle <= set(map(frozenset, BoostedNetwork().fit(X, y).arcs_))


def places(n_rows, n_cities=40):
    """Cities in 8 countries, which have nothing to do with the class."""
    (X, y), city = normals(n_rows, 0, 3), np.random.default_rng(1).integers(n_cities, size=n_rows)
    return X.assign(city=[f"t{k}" for k in city], country=[f"c{k % 8}" for k in city]), y


@pytest.mark.parametrize(("n_rows", "n_cities"), [(3000, 40), (600, 40), (6000, 300)])
@pytest.mark.parametrize("max_parents", [None, 1])
def test_drawn_and_filled_cities_lie_in_their_countries(n_rows, n_cities, max_parents):
    X, y = places(n_rows, n_cities)
    model = BoostedNetwork(max_parents=max_parents).fit(X, y)
    for rows in (model.sample(3000, random_state=0), model.impute(X.assign(country=None))):
        city, country = (rows[name].astype(str).str[1:].astype(int) for name in ("city", "country"))
        assert (city % 8 != country).mean() < 0.02


def test_a_small_groups_facts_are_kept_whatever_the_class_needs():
    (X, y), rng = normals(4000, 0, 8, lambda X: X.x0 * X.x1 + X.x2 * X.x3), np.random.default_rng(1)
    course = rng.choice(17, 4000, p=np.r_[0.05, 0.01, np.full(15, 0.94 / 15)])
    X["course"], X["evening"] = course.astype(str), (course < 2) * 1
    X["foreign"] = (rng.random(4000) < 0.025) * 1
    X["nation"] = np.where(X["foreign"], rng.integers(2, 22, 4000), 1).astype(str)
    model = BoostedNetwork().fit(X, y)
    assert min(model.query("evening", {"course": own})[1] for own in "01") > 0.95
    assert model.query("nation", {"foreign": 1})["1"] < 0.05
    assert model.impute(X.assign(evening=np.nan))["evening"].tolist() == X["evening"].tolist()


@pytest.fixture(scope="module")
def stays():
    rng = np.random.default_rng(0)
    start = pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(1826, size=3000), "D")
    X = pd.DataFrame(
        {"start": start, "end": start + pd.to_timedelta(rng.integers(1, 10, 3000), "D")}
    )
    X["billed"] = rng.integers(100, 1000, 3000)
    X["paid"] = (X["billed"] * rng.random(3000)).round(2)
    return X, rng.random(3000) < expit((X["paid"] - 270) / 200 + (start.year - 2020) / 2)


@pytest.mark.parametrize("learner", [BoostedNetwork(), CITAN()], ids=repr)
def test_an_order_that_every_training_row_keeps_is_kept(stays, learner, tmp_path):
    X, y = stays
    learner.fit(X, y).save(tmp_path / "model.json")
    model, holes = load(tmp_path / "model.json"), np.random.default_rng(0).random(X.shape) < 0.3
    given = model.sample(200, {"end": "2020-05-05", "paid": 900}, random_state=0)
    filled = model.impute(X.mask(holes))
    for rows in (model.sample(2000, random_state=0), given, filled):
        assert (rows["end"] - rows["start"]).dt.days.between(1, 9).all()
        assert (rows["paid"] <= rows["billed"]).all() and (rows["billed"] % 1 == 0).all()
    assert (given["end"] == "2020-05-05").all() and (given["paid"] == 900).all()
    pd.testing.assert_frame_equal(filled.mask(holes), X.mask(holes))


def test_a_later_batch_can_end_an_order(stays):
    X, y = stays[0][["billed", "paid"]], stays[1]
    model = NaiveBayes().partial_fit(X, y).partial_fit(X[:9].assign(paid=990.0), y[:9])
    rows = model.sample(2000, random_state=0)
    assert (rows["paid"] > rows["billed"]).mean() > 0.05


@pytest.mark.parametrize("learner", [Scorecard(), AUCSuperParent(), BoostedNetwork()], ids=repr)
def test_a_long_tail_is_drawn_with_its_mean(learner):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"amount": (100 * (1 + rng.pareto(1.4, 5000))).round(2)})
    learner.fit(X, rng.random(5000) < expit(np.log(X["amount"]) - 5.3))
    drawn = learner.sample(100_000, random_state=0)["amount"]
    assert drawn.mean() == pytest.approx(X["amount"].mean(), rel=0.2)
    assert drawn.median() == pytest.approx(X["amount"].median(), rel=0.05)


def test_a_special_code_is_never_filled_in():
    X, y = normals(2000, 0, 2)
    X.loc[:1199, "x1"] = -99
    model = BoostedNetwork(discretizer=Discretizer(special={"x1": [-99]})).fit(X, y)
    assert model.impute(X.assign(x1=np.nan))["x1"].between(-3, 3).all()


@pytest.mark.filterwarnings("ignore:Values unseen")
@pytest.mark.parametrize("learner", [BoostedNetwork(), CITAN(), Scorecard()], ids=repr)
def test_values_unlike_any_in_training_score_lowest(learner):
    rows = loan_table(rows=1500)
    lowest = np.quantile(fitted(learner, rows).score_samples(rows), 0.002)
    usual = pd.DataFrame([{"age": 42, "income": 2800, "housing": "own"}])
    odd = [usual.assign(age=999), usual.assign(income=-1e5), usual.assign(housing="boat")]
    assert (learner.score_samples(pd.concat(odd)) < lowest).all()
    oldest, older = (usual.assign(age=rows["age"].max() + more) for more in (0, 1))
    assert learner.score_samples(older) == pytest.approx(learner.score_samples(oldest), abs=0.3)


@pytest.mark.parametrize("n_districts", [60, 150])
def test_a_districts_number_gets_an_effect_without_order(n_districts):
    rng = np.random.default_rng(0)
    district, effects = rng.integers(n_districts, size=12_000), rng.normal(0, 1, n_districts)
    y = rng.random(12_000) < expit(effects[district])
    X = pd.DataFrame({"district": district + 1})
    as_text = "d" + X.astype(str)
    own, told = (
        loss(BoostedNetwork().fit(A[:6000], y[:6000]), (A[6000:], y[6000:])) for A in (X, as_text)
    )
    assert own < 1.015 * told


def test_a_category_of_hundreds_of_states_acts_with_a_number():
    """Each shop has a usual amount of its own, and the class moves it up or down."""
    rng = np.random.default_rng(0)
    shop, large = rng.integers(250, size=6000), rng.integers(2, size=6000)
    amount = rng.normal(0, 2, 250)[shop] + rng.choice([-1, 1], 250)[shop] * large
    X = pd.DataFrame({"shop": [f"s{k}" for k in shop], "amount": amount + rng.normal(0, 0.2, 6000)})
    model = BoostedNetwork().fit(X[:4000], large[:4000])
    assert loss(model, (X[4000:], large[4000:])) < 0.4
    np.testing.assert_allclose(model.predict_proba(X[:2]), pgmpy_posteriors(model, X[:2]))


def test_a_column_of_thousands_of_values_is_no_class():
    X, y = normals(3000, 0)[0], np.arange(3000) % 1500
    with pytest.raises(ValueError, match="1,500 different values in 3,000 rows, so it is no class"):
        BoostedNetwork().fit(X, y)
    assert len(NaiveBayes().fit(X, pd.Categorical(y)).classes_) == 1500

"""Any table gives a model that works throughout, or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import pgm_tan
from pgm_tan import (
    AODE,
    CITAN,
    KDB,
    AUCSuperParent,
    BoostedNetwork,
    Discretizer,
    NaiveBayes,
    NetworkEnsemble,
    PgmpyClassifier,
    SuperParent,
)

pytestmark = pytest.mark.filterwarnings("ignore:Values unseen", "ignore:Nearly every row")

LEARNERS = [
    NaiveBayes(),
    CITAN(),
    CITAN(penalty="bic", parameters="discriminative"),
    SuperParent(scoring="log_loss"),
    AUCSuperParent(),
    AODE(),
    BoostedNetwork(),
    KDB(),
    NetworkEnsemble(n_members=2),
    PgmpyClassifier([("c0", "class")]),
]
CELLS = [
    st.none(),
    st.just("same"),
    st.booleans(),
    st.sampled_from(["", " ", "a", "missing", "1", None]),
    st.sampled_from([1, 1.0, "1", True, 2.5, None]),
    st.integers(-(2**70), 2**70),
    st.floats(),
    st.sampled_from([-np.inf, -1.7e308, 0.0, 5e-324, 1.7e308, np.inf, np.nan]),
]
WEIGHTS = st.sampled_from([0, 1e-300, 0.5, 1, 3, 1e15, 1e100])


@st.composite
def problems(draw):
    rows = draw(st.integers(1, 30))

    def column(cells):
        return draw(st.lists(cells, min_size=rows, max_size=rows))

    kinds = draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))
    X = pd.DataFrame({f"c{j}": column(cells) for j, cells in enumerate(kinds)})
    return X, column(st.integers(0, 2)), column(WEIGHTS) if draw(st.booleans()) else None


def assert_probabilities(proba):
    assert (proba >= 0).all()
    np.testing.assert_allclose(proba.sum(axis=-1), 1)


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)
# Rows without weight are not learned from, so a column may seem to have changed.
@pytest.mark.filterwarnings("ignore:The label .* has only", "ignore:Column .* lay in")
@given(
    problem=problems(),
    missing=st.sampled_from(["marginalize", "state"]),
    method=st.sampled_from(["mdl", "frequency", "width"]),
)
@pytest.mark.slow
def test_odd_tables(learner, tmp_path, boost_briefly, problem, missing, method):
    boost_briefly(rounds=1, graph_rounds=1)
    X, y, weights = problem
    model = clone(learner).set_params(
        missing=missing, discretizer=Discretizer(method=method), weights="frequency"
    )
    if len({label for row, label in enumerate(y) if weights is None or weights[row]}) < 2:
        with pytest.raises(ValueError, match="only one class|sample_weight is zero"):
            model.fit(X, y, weights)
        return

    proba = model.fit(X, y, weights).predict_proba(X)
    assert_probabilities(proba)
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(pgm_tan.load(tmp_path / "model.json").predict_proba(X), proba)
    network = getattr(model, "members_", [model])[0]
    assert network.to_pgmpy().check_model() and "nan" not in network.summary().split()
    assert_probabilities(network.query("c0").to_numpy())
    if hasattr(network, "explain"):
        assert np.isfinite(network.explain(X)).all(axis=None)


@pytest.mark.parametrize(
    "learner", [NaiveBayes(), CITAN(parameters="discriminative"), AUCSuperParent(max_arcs=2)]
)
@pytest.mark.slow
def test_thousands_of_columns(learner):
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    X = np.where(
        rng.random((80, 1200)) < 0.05, np.nan, rng.random((80, 1200)) < 0.3 + y[:, None] / 3
    )
    model = clone(learner).fit(X[:60], y[:60])
    assert_probabilities(model.predict_proba(X))
    assert model.score(X[60:], y[60:]) == 1


def test_aode_names_its_limit():
    with pytest.raises(ValueError, match="at most 1,000 columns"):
        AODE().fit(np.eye(2, 1200), [0, 1])

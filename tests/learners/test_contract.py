"""What every learner promises."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import messy_table, pgmpy_posteriors

import pgm_tan
from pgm_tan import (
    AODE,
    CITAN,
    KDB,
    AUCSuperParent,
    BoostedNetwork,
    Discretizer,
    HillClimbingTAN,
    NaiveBayes,
    NetworkEnsemble,
    PgmpyClassifier,
    Scorecard,
    SuperParent,
)
from pgm_tan._estimators import short_names

DISCRIMINATIVE = [
    kind(parameters="discriminative") for kind in (NaiveBayes, CITAN, SuperParent, AUCSuperParent)
]
TREES = [NaiveBayes(), CITAN(), CITAN(penalty="bic"), SuperParent(), AUCSuperParent()]
TREES += [HillClimbingTAN(scoring="auc"), PgmpyClassifier(), *DISCRIMINATIVE]
NETWORKS = [*TREES, KDB(), BoostedNetwork(max_cells=3000), Scorecard(n_rules=3)]
LEARNERS = [*NETWORKS, AODE(), NetworkEnsemble(n_members=2)]
each_network = pytest.mark.parametrize("learner", NETWORKS, ids=repr)
each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=repr)


def having(option):
    return [learner for learner in LEARNERS if option in learner.get_params()]


def most_classes(learner):
    return 2 if isinstance(learner, Scorecard) else 3


def test_every_learner_is_here():
    assert {type(make()) for make in short_names.LEARNERS.values()} == set(map(type, LEARNERS))


@parametrize_with_checks([CITAN()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks(
    [each for each in LEARNERS if each not in [TREES[1], *DISCRIMINATIVE[::2]]]
)
def test_estimator_checks_of_the_others(estimator, check, boost_briefly):
    boost_briefly(rounds=1, graph_rounds=1)
    check(estimator)


@each_network
@pytest.mark.parametrize(("classes", "missing"), [(2, "marginalize"), (3, "state")])
def test_pgmpy_agrees(learner, classes, missing):
    classes, model = min(classes, most_classes(learner)), clone(learner)
    if learner in having("missing"):
        model.set_params(missing=missing)
    X, y = messy_table(classes=classes)
    network, new = model.fit(X, y).to_pgmpy(), messy_table(1, 25, classes, missing=0.3)[0]
    assert network.check_model()
    assert network.states["buys"] == list(model.classes_)
    attributes = set(network) - {"buys"}
    named = {tuple(node.removesuffix(" band") for node in arc) for arc in network.edges()}
    from_class = {("buys", node.removesuffix(" band")) for node in attributes}
    assert {(a, b) for a, b in named if a != b} == {*model.arcs_, *from_class}
    assert learner not in TREES or attributes == set(X)
    np.testing.assert_allclose(model.predict_proba(new), pgmpy_posteriors(model, new), atol=1e-12)


@each_learner
def test_whole_weights_equal_repeated_rows_in_any_order(learner):
    (X, y), rng = messy_table(classes=3), np.random.default_rng(0)
    weights = rng.integers(0, 4, len(X)) * (y != "maybe").to_numpy()
    rows = rng.permutation(np.arange(len(X)).repeat(weights))
    weighted = clone(learner).fit(X, y, weights)
    repeated = clone(learner).fit(X.iloc[rows], y.iloc[rows])
    assert weighted.classes_.tolist() == ["no", "yes"]
    if learner in [DISCRIMINATIVE[1], LEARNERS[-1]]:  # an optimiser would magnify any rounding
        np.testing.assert_array_equal(weighted.predict_proba(X), repeated.predict_proba(X))
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("learner", having("n_jobs"), ids=repr)
def test_threads_change_nothing(learner, eager_threads):
    X, y = messy_table(rows=9000, classes=most_classes(learner))
    weights = np.random.default_rng(0).random(len(X))
    one, three = (clone(learner).set_params(n_jobs=n).fit(X, y, weights) for n in (1, 3))
    np.testing.assert_array_equal(one.predict_proba(X), three.predict_proba(X))


@each_learner
@pytest.mark.slow
def test_it_works_in_scikit_learns_tools(learner):
    X, y = messy_table()
    pipeline = make_pipeline(clone(learner).set_params(discretizer=Discretizer(method="width")))
    step = pipeline.steps[0][0]
    grid = {f"{step}__discretizer__n_bins": [3, 4]}
    grid |= {f"{step}__alpha": [0.5, 2]} if learner in having("alpha") else {}
    assert GridSearchCV(pipeline, grid, scoring="roc_auc", cv=2).fit(X, y).best_score_ > 0.75
    assert CalibratedClassifierCV(learner, cv=2).fit(X, y).score(X, y) > 0.75


@each_learner
def test_pickle_and_the_model_file_keep_every_bit(learner, tmp_path):
    X, y = messy_table()
    model = clone(learner).fit(X, y)
    model.save(tmp_path / "model.json")
    for copy in (pickle.loads(pickle.dumps(model)), pgm_tan.load(tmp_path / "model.json")):
        assert repr(copy) == repr(model) and copy.summary() == model.summary()
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


@each_learner
def test_it_keeps_no_rows(learner):
    def size_without_tables(rows):
        model = clone(learner).fit(*messy_table(rows=rows))
        tables = [table for network in model._model.networks for table in network.dag.tables]
        return len(pickle.dumps(model)) - sum(table.nbytes for table in tables)

    assert size_without_tables(20_000) < size_without_tables(200) + 20_000


@each_learner
def test_only_verbose_prints_and_only_to_standard_error(learner, capsys):
    clone(learner).fit(*messy_table())
    assert capsys.readouterr() == ("", "")
    if learner in having("verbose"):
        clone(learner).set_params(verbose=1).fit(*messy_table())
        out, err = capsys.readouterr()
        assert not out and err


@each_network
@pytest.mark.parametrize("method", ["to_pgmpy", "summary", "original_names"])
def test_an_unfitted_model_says_so(learner, method):
    with pytest.raises(NotFittedError):
        getattr(learner, method)()


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (NaiveBayes(alpha=0), "alpha"),
        (NaiveBayes(alpha="1"), "alpha"),
        (NaiveBayes(missing="drop"), "missing 'drop'.*'marginalize', 'state'"),
        (NaiveBayes(parameters="best"), "parameters 'best'"),
        (NaiveBayes(discretizer="mdl"), "pgm_tan.Discretizer"),
        (NaiveBayes(n_jobs=0), "n_jobs"),
        (CITAN(root="buys"), "root column 'buys'.*'colour'"),
        (CITAN(penalty="mdl"), "'bic', 'aic'"),
        (SuperParent(scoring="f1"), "scoring 'f1'.*'log_loss'"),
        (SuperParent(scoring=lambda model, X, y: 0), r"scoring\(y, proba\)"),
        (SuperParent(scoring=lambda y, proba: np.nan), "returned nan"),
        (SuperParent(max_arcs=-1), "max_arcs"),
        (SuperParent(min_gain=np.nan), "min_gain"),
        (SuperParent(cv=1), "cv"),
        (SuperParent(max_arcs=0, required_arcs=[(0, 1)]), r"max_arcs=0.*\('colour', 'rooms'\)"),
        (CITAN(root="rooms", required_arcs=[(0, 1)]), r"\('colour', 'rooms'\) gives the root"),
        (KDB(k=-1), "k must be"),
        (KDB(k=1, required_arcs=[(0, 2), (1, 2)]), "'income' more parents than the 1"),
        (SuperParent(cv=[([0], [999])]), "cv.*200 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_option_is_named(learner, message):
    with pytest.raises((ValueError, TypeError), match=message):
        learner.fit(*messy_table())

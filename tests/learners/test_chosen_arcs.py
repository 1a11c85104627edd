"""What limits a learner's choice of arcs: an expert, a table's size, a column of one state."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut
from support import messy_table, pgmpy_posteriors

from pgm_tan import (
    AODE,
    CITAN,
    KDB,
    AUCSuperParent,
    HillClimbingTAN,
    NetworkEnsemble,
    SuperParent,
    load,
)

X, y = messy_table(rows=400, classes=3)
SEARCHES = [kind(min_gain=-1) for kind in (SuperParent, AUCSuperParent, HillClimbingTAN)]
CHOOSERS = [CITAN(), CITAN(penalty="aic"), *SEARCHES, KDB(), NetworkEnsemble(n_members=4)]


def networks(model):
    return getattr(model, "members_", [model])


@pytest.mark.parametrize("learner", CHOOSERS, ids=repr)
def test_an_expert_is_obeyed(learner, tmp_path):
    free = {arc for each in networks(clone(learner).fit(X, y)) for arc in each.arcs_}
    required = [("owner", "colour"), ("size", "owner"), ("income", "rooms")]
    forbidden = sorted(arc for arc in free if not {arc, arc[::-1]} & set(required))[:2]
    assert forbidden and not set(required) <= set(networks(clone(learner).fit(X, y))[0].arcs_)
    model = clone(learner).set_params(required_arcs=required, forbidden_arcs=forbidden).fit(X, y)
    model.save(tmp_path / "model.json")
    for each in networks(clone(load(tmp_path / "model.json")).fit(X, y)):
        arc = frozenset if isinstance(learner, NetworkEnsemble) else tuple  # it may turn an arc
        assert set(map(arc, required)) <= set(map(arc, each.arcs_))
        assert not set(map(frozenset, forbidden)) & set(map(frozenset, each.arcs_))
    np.testing.assert_allclose(each.predict_proba(X[:5]), pgmpy_posteriors(each, X[:5]))


def places(sizes, rows):
    """Columns of so many states, each of which fixes those after it."""
    row = np.arange(rows)
    table = pd.DataFrame({name: pd.Categorical(row % size) for name, size in sizes.items()})
    return table, np.random.default_rng(0).integers(0, 2, rows)


@pytest.mark.parametrize("learner", [CITAN(), SEARCHES[1], SEARCHES[2], KDB(1), AODE()], ids=repr)
def test_no_arc_makes_a_table_beyond_the_limit(learner):
    table, labels = places({"zip": 1500, "city": 500, "side": 2}, 6000)
    with pytest.warns(UserWarning, match=r"1,000,000 cells.*'zip' \(1,500 .*'city'") as caught:
        model = clone(learner).fit(table, labels)
    assert len(caught) == 1 and "side" not in str(caught[0].message)
    arcs = {frozenset(arc) for each in networks(model) for arc in each.arcs_}
    assert arcs and {"zip", "city"} not in arcs


def test_an_ensemble_keeps_to_the_limit_by_its_bands():
    table, labels = places({"zip": 1500, "city": 500, "side": 2}, 6000)
    for member in NetworkEnsemble(n_members=2).fit(table, labels).members_:
        assert member.arcs_
        assert max(cpd.values.size for cpd in member.to_pgmpy().get_cpds()) <= 1_000_000


def test_large_pairs_are_not_counted_and_forbidding_them_ends_the_warning():
    table, labels = places({"zip": 15000, "city": 10000, "side": 2}, 60000)  # 300 million cells
    model = CITAN(forbidden_arcs=[("city", "zip")]).fit(table, labels)
    assert model.arcs_ == [("side", "city"), ("zip", "side")]
    with pytest.raises(ValueError, match=r"\('zip', 'city'\) would make a table of 300,000,000"):
        CITAN(required_arcs=[("zip", "city")]).fit(table, labels)


def test_kdb_passes_over_a_parent_that_would_make_the_family_too_large():
    table, labels = places({"a": 200, "b": 100, "c": 50}, 2000)
    with pytest.warns(UserWarning, match="1,000,000 cells"):
        assert KDB().fit(table, labels).arcs_ == [("a", "b"), ("a", "c")]


@pytest.mark.parametrize("k", range(4))
def test_kdb_is_sahamis(k):
    table, labels = messy_table(k, 300, 3, missing=0)
    model = KDB(k).fit(table, labels)
    states = model.discretize(table).astype(str)
    order = sorted(states, key=lambda name: -mutual_info_score(states[name], labels))

    def given_class(a, b):
        return sum(len(g) * mutual_info_score(g[a], g[b]) for _, g in states.groupby(labels))

    joint = pd.DataFrame(labels.value_counts().add(1).to_dict(), states.index, model.classes_)
    for place, child in enumerate(order):
        parents = sorted(order[:place], key=lambda parent: -given_class(parent, child))[:k]
        assert {a for a, b in model.arcs_ if b == child} == set(parents)
        context = (states[parents].to_numpy()[:, None] == states[parents].to_numpy()).all(axis=2)
        same = np.equal.outer(*[states[child].to_numpy()] * 2)
        for label in joint:
            alike = context & (labels == label).to_numpy()
            joint[label] *= ((alike & same).sum(1) + 1) / (alike.sum(1) + states[child].nunique())
    np.testing.assert_allclose(model.predict_proba(table), joint.div(joint.sum(axis=1), axis=0))


@pytest.mark.parametrize("learner", [CITAN(), AUCSuperParent(), HillClimbingTAN(), KDB()], ids=repr)
def test_columns_of_one_state_are_no_parents_and_change_nothing(learner):
    flat = pd.DataFrame(
        {"one": "k", "declared": pd.Categorical(["u"] * len(X), ["u", "v"])}, X.index
    )
    plain, padded = clone(learner).fit(X, y), clone(learner).fit(flat[["one"]].join(X), y)
    assert plain.arcs_ and [arc for arc in padded.arcs_ if arc[1] != "one"] == plain.arcs_
    assert not {parent for parent, _ in clone(learner).fit(flat.join(X), y).arcs_} & set(flat)


def test_a_column_of_one_state_does_not_end_the_search():
    # In such noise, no parent at all is often better than any column as the parent of all others.
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table, labels = pd.DataFrame(rng.integers(0, 4, (60, 6))), rng.integers(0, 2, 60)
        table[0] = np.where(rng.random(60) < 0.7, labels, table[0])
        expected = AUCSuperParent().fit(table, labels).arcs_
        assert AUCSuperParent().fit(table.assign(k=1), labels).arcs_ == expected


@pytest.mark.parametrize(
    ("cv", "splitter"),
    [(None, GroupKFold(5)), (3, GroupKFold(3)), (LeaveOneGroupOut(), LeaveOneGroupOut())],
)
def test_groups_are_held_out_together(cv, splitter):
    rng = np.random.default_rng(0)
    groups, weights = rng.choice(list("abcdefg"), len(X)), rng.integers(0, 3, len(X))
    model = AUCSuperParent(cv=cv).fit(X, y, weights, groups=pd.Series(groups))
    kept = np.flatnonzero(weights)
    folds = [(kept[a], kept[b]) for a, b in splitter.split(kept, None, groups[kept])]
    expected = AUCSuperParent(cv=folds).fit(X, y, weights)
    pd.testing.assert_frame_equal(model.history_, expected.history_)
    assert model.cv is cv and nx.is_branching(nx.DiGraph(model.arcs_))


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        (None, "patient", "not its name"),
        (None, [1] * 400, "one group"),
        (None, [1, 2, None, 3] * 100, "missing"),
        (3, [1, 2] * 200, "cv.*at most 2"),
        ([([0], [1])], [1, 2] * 200, "would do nothing"),
    ],
)
def test_bad_groups_are_named(cv, groups, message):
    with pytest.raises(ValueError, match=message):
        SuperParent(cv=cv).fit(X, y, groups=groups)

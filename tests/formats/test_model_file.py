import datetime
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold
from support import messy_table

from pgm_tan import AODE, AUCSuperParent, Discretizer, NaiveBayes, SuperParent, evaluate, load

# Written once, and never to be regenerated.
VERSION_1, VERSION_2, VERSION_3, VERSION_4 = (
    Path(__file__).with_name(f"version-{n}") for n in (1, 2, 3, 4)
)


def reloaded(model, tmp_path):
    model.save(tmp_path / "model.json")
    return load(tmp_path / "model.json")


@pytest.mark.filterwarnings("ignore:Values unseen")
def test_a_version_4_card_opens_whole():
    card = load(VERSION_4 / "card.json")
    assert card.rules_[["points", "neutral", "reason"]].to_numpy().tolist() == [[-40, -7, "R1"]]
    rows = pd.DataFrame({"plan": ["basic", "plus", "new", None]})
    assert (card.points(rows) - card.base_points_).tolist() == [-40, 0, -7, -7]
    assert "   -40    50%    75%    basic" in card.summary()


def test_a_version_1_search_opens_whole():
    model = load(VERSION_1 / "search.json")
    assert isinstance(model, AUCSuperParent) and model.discretizer.cuts == {"age": [30.5]}
    assert model.arcs_ == [("rooms", "age")] and model.history_["score"].tolist() == [0, 1]
    assert model.classes_.tolist() == ["no", "yes"] and model.cut_points_ == {"age": [30.5]}
    # Four rows of each kind: the other class has seen none like this one, so (4 + 1) to (0 + 1).
    row = pd.DataFrame({"rooms": [1], "age": [20]})
    np.testing.assert_allclose(model.predict_proba(row), [[1 / 6, 5 / 6]])


@pytest.mark.parametrize(
    ("file", "kind", "chance"),
    [
        ("aode.json", "AODE", 3 / 4),  # two rows of each kind, so (2 + 1) to (0 + 1)
        ("drawn.json", "PgmpyClassifier", 3 / 4),
        ("ensemble.json", "NetworkEnsemble", (0.7205649 + 0.7205421) / 2),  # its members' cells
    ],
)
def test_the_other_version_1_learners_open_whole(file, kind, chance):
    model, row = load(VERSION_1 / file), pd.DataFrame({"rooms": [1], "age": [20]})
    assert type(model).__name__ == kind and model.target_ == "buys"
    np.testing.assert_allclose(model.predict_proba(row), [[1 - chance, chance]], atol=1e-7)


@pytest.mark.parametrize(
    ("file", "kind", "chance"),
    [  # as pgmpy found them from each network
        ("boosted.json", "BoostedNetwork", 0.8771062463479395),
        ("search.json", "HillClimbingTAN", 0.8664428630425712),
        ("ensemble.json", "NetworkEnsemble", 0.6237546494164644),
        ("imported.json", "PgmpyClassifier", 0.25 / (0.25 + 0.5)),
    ],
)
def test_version_2_opens_whole(file, kind, chance, tmp_path):
    model = load(VERSION_2 / file)
    row = {"signed": "03/04/2024", "age": 61.5, "months": -7, "plan": "plus", "call": "no"}
    assert type(model).__name__ == kind
    assert model.predict_one(row)["yes"] == pytest.approx(chance, abs=1e-12)
    assert reloaded(model, tmp_path).summary() == model.summary()


def test_version_2_keeps_roles_options_and_training_counts():
    model = load(VERSION_2 / "boosted.json")
    assert (model.monotonic_cst, model.discretizer.special) == ({"months": 1}, {"months": [-7]})
    assert "Left out: customer_id" in model.summary() and "plan -> age" in model.summary()
    assert model.predict_one({"plan": "none given"}) == model.predict_one({"plan": None})
    rows = pd.DataFrame({"signed": "03/04/2024", "age": 61.5, "months": 3, "plan": ["plus"] * 500})
    assert (evaluate(model, rows).drift["psi"] > 1).all()


def test_a_version_3_card_opens_whole(tmp_path):
    card = load(VERSION_3 / "card.json")
    assert card.rules_["points"].tolist() == [-40, 20] and card.points_to_double == 40
    rows = pd.DataFrame({"age": [20, 50, None], "plan": ["basic", "plus", None]})
    totals = card.base_points_ + np.array([-40, 20, -40])
    assert card.points(rows).tolist() == totals.tolist()
    odds_against = 50 * 2 ** ((totals - 600) / 40)
    np.testing.assert_allclose(card.predict_proba(rows)[:, 1], 1 / (1 + odds_against))
    assert reloaded(card, tmp_path).summary() == card.summary()


def test_version_3_keeps_the_century_and_zone_of_dates():
    model = load(VERSION_3 / "dates.json")
    early, late = (model.predict_one({"born": f"25/03/{year}"}) for year in (1955, 1995))
    assert model.predict_one({"born": "25/03/55"}) == early != late
    with pytest.warns(UserWarning, match="time zone UTC-05:00"):
        model.predict_one({"seen": "2024-01-05 10:00+00:00"})


def test_version_4_keeps_the_time_zone_and_the_units():
    model = load(VERSION_4 / "units.json")
    assert "40 units of rows with the same 'customer'" in model.summary()
    local, utc = ({"seen": text} for text in ("2024-07-05 08:00-04:00", "2024-07-05 12:00Z"))
    assert model.evidence(local) == model.evidence(utc)
    assert model.evidence(utc) == model.evidence({"seen": "2024-07-05 08:00"})


def test_options_history_and_columns_are_kept(tmp_path):
    X, y = messy_table()
    discretizer = Discretizer(cuts={"income": np.array([1.5])}, kinds={1: "categorical"})
    model = AUCSuperParent(alpha=0.5, cv=3, missing="state", discretizer=discretizer).fit(X, y)
    loaded = reloaded(model, tmp_path)
    pd.testing.assert_frame_equal(loaded.history_, model.history_)
    pd.testing.assert_frame_equal(loaded.explain(X), model.explain(X), check_exact=True)
    assert loaded.arcs_ == model.arcs_ and list(loaded.feature_names_in_) == list(X)
    np.testing.assert_array_equal(loaded.fit(X, y).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    "values",
    [
        [1, 2],
        ["1", "2"],
        [False, True],
        [0.5, np.inf],
        [2**70, 2**70 + 1],
        ["高\n", '"'],
        [b"a", b"\xff"],
        [(1, "a"), (2, "b")],
        [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
        [pd.Timestamp("2020", tz="UTC"), pd.Timestamp("2021", tz="UTC")],
        [pd.Interval(-np.inf, 0.0), pd.Interval(0.0, np.inf)],
        [Decimal(1), Decimal(2)],
    ],
    ids=lambda values: type(values[0]).__name__,
)
def test_names_states_and_labels_keep_their_types(values, tmp_path):
    column = pd.Series(values, dtype=object).astype("category")
    X = column.to_frame().set_axis(pd.Index(values[:1], object, tupleize_cols=False), axis=1)
    model = NaiveBayes().fit(X, column)
    loaded = reloaded(model, tmp_path)
    assert repr(loaded.to_pgmpy().states) == repr(model.to_pgmpy().states)
    assert loaded.predict(X).tolist() == values and loaded.classes_.dtype == model.classes_.dtype


@pytest.mark.parametrize("option", [{"scoring": lambda y, p: p[0, 0]}, {"cv": KFold(3)}])
def test_code_is_saved_as_a_description(option, tmp_path):
    X, y = messy_table()
    model = SuperParent(**option).fit(X, y)
    loaded = reloaded(reloaded(model, tmp_path), tmp_path)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    with pytest.raises(ValueError, match=f"description of its {next(iter(option))}.*set_params"):
        loaded.fit(X, y)
    assert loaded.set_params(**option).fit(X, y).arcs_ == model.arcs_


def test_a_member_is_saved_on_its_own(tmp_path):
    X, y = messy_table()
    member = AODE().fit(X, y).members_[1]
    np.testing.assert_array_equal(reloaded(member, tmp_path).explain(X), member.explain(X))


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("earlier")
    with pytest.raises(TypeError, match="frozenset"):
        NaiveBayes().fit([[frozenset()], ["b"]], [0, 1]).save(path)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 5', "newer.*Upgrade"),
        ('"pgm-tan model"', '"other"', "not a pgm-tan model"),
        ("]]}", "]]", "truncated"),
        ('"AUCSuperParent"', '"os.system"', "learner 'os.system' is unknown"),
        ('"discretizer": {"discretizer"', '"discretizer": {"pickle"', "unknown type"),
        ('"table": [0.5, 0.5]', '"table": [0.5, 0.6]', "sum to 1"),
        ('"table": [0.5, 0.5]', '"table": [NaN, 1]', "sum to 1"),
        ('"states": [1, 2]', '"states": [1, 2, 3]', "shape"),
        ('"cuts": [30.5]', '"cuts": [1, 30.5]', "cuts of 'age'"),
        ('"parents": [2]', '"parents": [2, 1]', "cycle"),
        ('["rooms", "age", 1.0]', '["age", "rooms", 1.0]', "history"),
        ('"networks"', '"nets"', "lacks 'networks'"),
        ('"name": "rooms"', '"name": null', "named None"),
        ('"n_jobs": -1', '"n_jobs": 0', "n_jobs"),
    ],
)
def test_damage_is_named(old, new, message, tmp_path):
    text = (VERSION_1 / "search.json").read_text()
    assert old in text
    (tmp_path / "model.json").write_text(text.replace(old, new))
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "model.json")


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


JUNK = [None, True, -1, 0, 7, 1e308, 10**400, "", "age", [], [[]], [0], {}, {"float": "nan"}]


@given(
    st.sampled_from(sorted(VERSION_1.parent.glob("version-*/*.json"))),
    st.randoms(use_true_random=False),
)
@settings(max_examples=400)
def test_any_damage_gives_an_error_or_a_model_that_works(tmp_path, source, random):
    document = json.loads(source.read_text())
    node, key = random.choice(list(places(document)))
    if random.random() < 0.2:
        del node[key]
    else:
        node[key] = random.choice(JUNK)
    (tmp_path / "model.json").write_text(json.dumps(document))
    try:
        model = load(tmp_path / "model.json")
    except ValueError as error:
        assert "model.json" in str(error)
    else:
        np.testing.assert_allclose(model.predict_proba([[None] * model.n_features_in_]).sum(), 1)
        assert " for " in model.summary()


def test_json_is_not_saved_under_an_exports_name(tmp_path):
    with pytest.raises(ValueError, match="export"):
        load(VERSION_1 / "search.json").save(tmp_path / "model.BIF")

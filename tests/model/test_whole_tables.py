"""impute, sample and score_samples, in raw values."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from support import fitted, loan_table, messy_table

from pgm_tan import AODE, CITAN, KDB, BoostedNetwork, Discretizer, NaiveBayes, from_pgmpy
from pgm_tan._data.schema.fields import Profile
from pgm_tan._data.schema.variables import binned
from pgm_tan._network.model.bin_values import bins_of


@pytest.fixture(scope="module")
def boosted():
    X, y = messy_table(rows=1500)
    X["debt"] = (X["income"] * np.where(y == "yes", 3, -3)).round(1)
    model = BoostedNetwork().fit(X, y)
    assert any(node.band for node in model._fitted.schema.nodes)
    return model, X, y


@pytest.fixture(scope="module")
def sales():
    rng = np.random.default_rng(0)
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 24 * 1400, 3000), "h")
    X = pd.DataFrame({"when": when[(when.day_of_week < 5) & (when.hour > 8)]})
    y = (X["when"].dt.year > 2021) ^ (rng.random(len(X)) < 0.1)
    cuts = Discretizer(method="frequency")
    return NaiveBayes(alpha=1e-9, discretizer=cuts).fit(X, y.rename("late")), X


def test_a_boosted_network_agrees_with_pgmpy(boosted):
    model, X, y = boosted
    rows = X.assign(buys=y)[X.isna().any(axis=1)].head(8)
    rows.loc[rows.index[::2], "buys"] = None
    filled, inference = model.impute(rows, use_class=True), VariableElimination(model.to_pgmpy())
    states = model.discretize(filled)
    for label, row in rows.astype(object).iterrows():
        missing = [name for name in X if pd.isna(row[name])]
        joint = inference.query(missing, model.evidence(row.dropna()))
        values = joint.values[(slice(-1),) * len(missing)]  # without "missing"
        for axis, name in enumerate(joint.variables):
            own = np.einsum(values, range(len(missing)), [axis]) / values.sum()
            counted = name in ("income", "debt", "rooms")
            best = own.cumsum().searchsorted(0.5) if counted else own.argmax()
            assert states.loc[label, name] == joint.state_names[name][best]
    assert_frame_equal(filled.mask(rows.isna()), rows)
    network, nodes = model.to_pgmpy(), model.discretize(rows, bands=True).astype(object)
    for label, score in zip(rows.index, model.score_samples(rows), strict=True):
        # P(values) = P(values, "missing") / P("missing" | values)
        row = X.astype(object).loc[label]
        missing = inference.query(list(row.index[row.isna()]), model.evidence(row.dropna()))
        whole = network.get_state_probability(nodes.loc[label].to_dict())
        assert score == pytest.approx(np.log(whole / missing.values.flat[-1]))
    assert model.score_samples([dict.fromkeys(X)]) == pytest.approx([0], abs=1e-12)


@pytest.mark.parametrize(("label", "expected"), [("a", 13), ("b", 53), (None, 28)])
def test_a_median_is_interpolated_by_hand(label, expected):
    # The bins hold 1 to 20 and 21 to 101. Given "a" they have 4/5 and 1/5, so the median is 5/8
    # into the first; given "b" 1/6 and 5/6, so 2/5 into the second; else 121/270 for the first.
    X = pd.DataFrame({"n": [1, 2, 3, 50, 60, 70, 101]})
    model = NaiveBayes(discretizer=Discretizer(cuts={"n": [20.5]})).fit(X, [*"aaabbbb"])
    filled = model.impute(pd.DataFrame({"n": [np.nan], "class": [label]}), use_class=True)
    assert filled["n"].item() == expected


@pytest.mark.parametrize("dtype", ["float32", "Int64", "int32[pyarrow]", "str", object, "category"])
def test_dtypes_the_index_and_other_cells_pass_through(dtype):
    table = loan_table().astype({"age": int})
    model = fitted(CITAN(), table)
    rows = table.head(6).set_axis([*"aabbcc"]).assign(note=None).astype({"age": dtype})
    rows.iloc[1, 0] = rows.iloc[2, 2] = None
    before, filled = rows.copy(), model.impute(rows)
    assert_frame_equal(rows, before)
    assert list(map(str, filled.dtypes)) == list(map(str, rows.dtypes))
    assert filled.isna().sum().to_dict() == dict.fromkeys(table, 0) | {"note": 6}
    assert_frame_equal(
        filled.astype(object).mask(rows.isna()), rows.astype(object).mask(rows.isna())
    )
    plain = model.impute(rows.astype({"age": float}))["age"].iloc[1]
    assert float(filled["age"].iloc[1]) == plain == round(plain)


def test_unseen_values_stay_and_empty_columns_are_filled():
    model = fitted(CITAN(), loan_table())
    rows = pd.DataFrame({"age": ["old", "n/a"], "income": np.nan, "housing": ["boat", None]})
    with pytest.warns(UserWarning, match="unseen"):
        filled = model.impute(rows)
    assert filled.iloc[0, [0, 2]].tolist() == ["old", "boat"] and filled["age"][1].isdigit()
    assert (
        model.impute(loan_table(rows=2).assign(housing=np.nan))["housing"]
        .isin(["own", "rent"])
        .all()
    )


def test_threads_and_partitions_change_nothing(boosted, monkeypatch):
    import dask.dataframe as dd

    model, X, _ = boosted
    X = X.sort_index().astype({"colour": "string"})
    whole, lazy = model.impute(X), dd.from_pandas(X, npartitions=3)
    assert not whole.isna().any(axis=None)
    assert_frame_equal(model.impute(lazy).compute(), whole)
    np.testing.assert_array_equal(model.score_samples(lazy).compute(), model.score_samples(X))
    monkeypatch.setattr(model, "n_jobs", 3)
    rows = np.arange(25_000) % len(X)  # so many that they are filled in several batches
    assert_frame_equal(model.impute(X.iloc[rows]), whole.iloc[rows], check_exact=True)


@pytest.mark.parametrize(
    "evidence",
    [
        {},
        {"buys": "yes", "debt": 4.25},
        {"debt": slice(-2, 3.33), "size": ["S", "L"]},
        {"rooms": {1: 0.9, 2: 0.2}, "debt": None},
    ],
)
def test_drawn_rows_follow_the_query(boosted, evidence):
    model, X, _ = boosted
    rows = model.sample(20_000, evidence, random_state=0)
    assert rows.columns.tolist() == [*X, "buys"]
    assert_frame_equal(rows, model.sample(20_000, evidence, random_state=0))
    states = model.discretize(rows).assign(buys=rows["buys"])
    for name in {"income", "owner", "rooms", "buys"} - {"buys"}.intersection(evidence):
        expected = model.query(name, evidence) * len(rows)
        counts = states[name].value_counts().reindex(expected.index)
        assert (abs(counts - expected) <= 5 * np.sqrt(expected) + 1).all()
    incomes = rows["income"].dropna()
    assert incomes.between(X["income"].min(), X["income"].max()).all()
    if evidence.get("debt", 0) is None:  # every row without a debt has no income either
        assert len(incomes) < 0.1 * len(rows)
    else:
        assert incomes.nunique() > 1


@pytest.mark.filterwarnings("ignore:The range of")
def test_drawn_numbers_keep_to_the_evidence():
    model = fitted(KDB(), loan_table())

    def ages(evidence):
        return set(model.sample(2000, {"age": evidence}, random_state=0)["age"])

    assert model.sample(5)["age"].dtype == np.int64
    assert ages(37.25) == {37.25} and ages([30, 31, 60]) == {30, 31, 60}
    assert ages({30: 1, 60: 0}) == {30} and ages(slice(500, None)) == {500}
    assert ages(pd.Interval(38, 43)) == {39, 40, 41, 42, 43}
    assert all(30.2 <= age <= 30.4 for age in ages(slice(30.2, 30.4)))
    with pytest.raises(ValueError, match="Draw them in several calls"):
        model.sample(10**9)


def test_drawn_dates_have_their_parts(sales):
    model, X = sales

    def dates(evidence):
        return model.sample(1000, evidence, random_state=0)["when"]

    drawn = dates({})
    assert drawn.between(X["when"].min(), X["when"].max()).all() and (drawn.dt.minute == 0).all()
    assert (drawn.dt.day_of_week < 5).mean() > 0.99
    assert dates({"when hour": 23}).dt.hour.quantile(0.01) >= model.cut_points_["when hour"][-1]
    assert set(dates({"when month": "Mar"}).dt.month) == {3}
    assert (
        dates({"when": slice("2021-02-01", "2021-02-10")}).between("2021-02-01", "2021-02-10").all()
    )
    given = ["2020-03-02 10:00", "2023-05-05 12:30"]
    assert set(dates({"when": given})) == set(pd.to_datetime(given))


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(["2021-05-03", None], dtype="M8[s]"),
        pd.Series(["2021-05-03", None], dtype="datetime64[ns, Europe/Paris]"),
        pd.Series(["2021-05-03", None], dtype="period[D]"),
        pd.Series([datetime.date(2021, 5, 3), None]),
        pd.Series([datetime.date(2021, 5, 3), None], dtype=pd.ArrowDtype(pa.date32())),
        pd.Series(["25/05/2021", None]),
    ],
)
def test_dates_are_filled_in_their_own_type(sales, column):
    filled = sales[0].impute(pd.DataFrame({"when": column, "late": True}), use_class=True)["when"]
    assert filled.dtype == column.dtype and type(filled[1]) is type(column[0])
    assert str(filled[1])[:4] in ("2022", "2023")


def test_bins_of_one_value_and_spikes():
    def ends(cuts, counts, span):
        variable = binned("x", cuts, False)
        bins = bins_of(variable, Profile(variable, counts, 0, span))
        return list(zip(bins.lows, bins.highs, strict=True))

    assert ends([500, 3000], (5, 5, 5), (0, 5000)) == [(0, 0), (1000, 1000), (5000, 5000)]
    cuts = [4.95, *np.arange(10.25, 17)]
    assert ends(cuts, (50, *[5] * 8), (0, 20))[:2] == [(0, 0), (5, 10.2)]
    assert ends(cuts, (5, *[5] * 8), (0, 20))[0] == (0, 4.9)
    assert bins_of(binned("x", [1, 3], False), None).highs.tolist() == [1, 3, 5]


def test_what_the_network_rules_out():
    network = DiscreteBayesianNetwork([("y", "a"), ("a", "b")])
    network.add_cpds(
        TabularCPD("y", 2, [[0.5], [0.5]]),
        TabularCPD("a", 2, [[0.9, 0.2], [0.1, 0.8]], ["y"], [2]),
        TabularCPD("b", 3, [[1, 0.5], [0, 0.5], [0, 0]], ["a"], [2]),
    )
    model, rows = from_pgmpy(network, "y"), pd.DataFrame({"a": [None, None], "b": [1, 2]})
    assert model.impute(rows.head(1))["a"].item() == 1
    assert model.score_samples(rows).tolist() == [pytest.approx(np.log(0.45 * 0.5)), -np.inf]
    with pytest.raises(ValueError, match="Row 1 is impossible"):
        model.impute(rows)
    with pytest.raises(ValueError, match="The evidence is impossible"):
        model.sample(1, {"a": 0, "b": 1})


def test_an_ensemble_points_to_its_members():
    model = fitted(AODE(), loan_table())
    for name in ("impute", "sample", "score_samples"):
        with pytest.raises(AttributeError, match=rf"members_\[0\].{name}"):
            getattr(model, name)
    assert model.members_[0].sample(3).shape == (3, 4)


def test_a_long_tail_in_one_bin_is_filled_and_drawn_like_its_rows():
    X = pd.DataFrame({"income": np.random.default_rng(0).lognormal(7, 1.5, 2000).round()})
    model = NaiveBayes().fit(X, [0, 1] * 1000)
    assert model.cut_points_ == {"income": []}
    filled = model.impute(pd.DataFrame({"income": [np.nan]}))["income"][0]
    assert filled == pytest.approx(X["income"].median(), rel=0.05)
    drawn = model.sample(4000, random_state=0)["income"].quantile([0.25, 0.75])
    assert drawn.tolist() == pytest.approx(X["income"].quantile([0.25, 0.75]).tolist(), rel=0.15)

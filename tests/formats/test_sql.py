import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path

import databases
import numpy as np
import pandas as pd
import pytest
import sqlglot
from support import full_joint, joint_of_row, messy_table, random_codes, random_network

import pgm_tan
from pgm_tan import CITAN, KDB, BoostedNetwork, Discretizer, NaiveBayes, PgmpyClassifier
from pgm_tan._cli import main
from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.schema import Schema, with_bands
from pgm_tan._data.schema.variables import Variable
from pgm_tan._estimators.base import adopted, model_of
from pgm_tan._network.inference.chordal import ChordalNetwork
from pgm_tan._network.model.model import Model

X, y = messy_table(rows=150, classes=3, missing=0.2)


@pytest.fixture(scope="module", params=["duckdb", pytest.param("postgres", marks=pytest.mark.slow)])
def database(request):
    return databases.DuckDB() if request.param == "duckdb" else request.getfixturevalue("postgres")


def scored(database, model, frame, **types):
    database.load(frame, **types)
    return database.read(model.to_sql("new", dialect=database.dialect))


def assert_agrees(database, model, frame, **types):
    found = scored(database, model, frame, **types)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # of unseen values
        expected = model.predict_proba(frame)
    names = [f"p_{label}" for label in model.classes_]
    assert list(found) == [*frame, "row", *names, "predicted"]
    np.testing.assert_allclose(found[names], expected, rtol=0, atol=1e-12)
    chosen = [model.classes_.tolist().index(label) for label in found["predicted"]]
    np.testing.assert_allclose(expected[range(len(frame)), chosen], expected.max(axis=1))


def classifier_of(network):
    nodes = [Variable(f"a{j}", tuple(range(t.shape[-1]))) for j, t in enumerate(network.tables)]
    target = Variable("class", tuple(range(len(network.prior))))
    schema = Schema(tuple(Field.plain(node.name) for node in nodes), tuple(nodes), target, True)
    return adopted(NaiveBayes(), Model.of(schema, network))


def telling(values, marks=(), **options):
    """Fit the column "x" so that every state, even "missing", has probabilities of its own."""
    column = pd.Series(values).repeat(np.arange(len(values)) + 2)
    labels = column.index.duplicated()
    model = NaiveBayes(**options).fit(pd.DataFrame({"x": column}), labels)

    def marked(schema):
        return replace(schema, fields=(replace(schema.fields[0], missing=marks),))

    return adopted(model, model_of(model).with_schemas(marked))


@pytest.mark.parametrize("seed", range(5))
def test_missing_values_are_summed_out_as_by_enumeration(database, seed):
    network = random_network(seed, attributes=7, most_parents=4)
    codes = random_codes(
        network, seed, rows=40, missing=0.5
    )  # a missing value's code is an unseen value here
    found = scored(
        database, classifier_of(network), pd.DataFrame(codes.T, dtype=int).add_prefix("a")
    )
    joint = full_joint(network)
    expected = np.array([joint_of_row(joint, row) for row in codes.T])
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(found.filter(like="p_"), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        NaiveBayes(),
        CITAN(missing="state"),
        CITAN(alpha=1e-100, discretizer=Discretizer(method="frequency", n_bins=100)),
        PgmpyClassifier([("colour", "buys"), ("rooms", "buys"), ("buys", "income")]),
        KDB(k=2),
    ],
    ids=["naive", "missing as a state", "tiny chances", "a class with parents", "kdb"],
)
def test_learners(database, model):
    assert_agrees(
        database, model.fit(X, y), messy_table(1, rows=60, missing=0.3)[0].assign(other=1)
    )


@cache
def boosted(missing):
    """Fit on a date and two numbers that act together, so that the network has bands."""
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 800), "D")
    table = pd.DataFrame({"a": rng.normal(size=800), "b": rng.normal(size=800), "day": days})
    labels = (table["a"] * table["b"] + (days.day_of_week > 4) + rng.normal(size=800) / 4) > 0
    table = table.assign(rooms=rng.integers(1, 5, 800)).mask(rng.random((800, 4)) < 0.15)
    return BoostedNetwork(missing=missing).fit(table, labels), table[:80]


@pytest.mark.parametrize("missing", ["marginalize", "state"])
def test_a_boosted_network_with_dates(database, missing):
    model, table = boosted(missing)
    assert any(node.band for node in model_of(model).schema.nodes)
    assert_agrees(database, model, table.assign(rooms=table["rooms"] * 1.5))
    assert_agrees(database, model.with_prior({False: 0.99, True: 0.01}), table[:9])


def test_a_model_file_of_version_1(database):
    model = pgm_tan.load(Path(__file__).parent / "version-1/search.json")
    assert_agrees(
        database, model, pd.DataFrame({name: [1, 40, None] for name in model.feature_names_in_})
    )


def test_bands_and_a_column_without_a_node(database):
    with pytest.warns(UserWarning, match="identifier"):
        model = model_of(
            NaiveBayes().fit(X[["rooms"]].assign(id=list(map("c{}".format, X.index))), y)
        )
    rng, groups = np.random.default_rng(0), [0, 0, 1, 1]
    within = rng.random((3, 2, 4)) * (np.arange(2)[:, None] == groups)
    tables = within / within.sum(axis=2, keepdims=True), rng.dirichlet([1, 1], 3)
    network = ChordalNetwork(np.full(3, 1 / 3), ((1,), ()), tables)
    banded = adopted(NaiveBayes(), Model.of(with_bands(model.schema, {0: groups}), network))
    assert_agrees(database, banded, X[["rooms"]][:30])


def test_a_row_that_is_ruled_out_gets_nulls(database):
    first, same = np.array([[1, 0, 0], [0.5, 0.5, 0]]), np.array([np.eye(3)] * 2)
    model = classifier_of(ChordalNetwork(np.array([0.5, 0.5]), ((), (0,)), (first, same)))
    rows = pd.DataFrame({"a0": [0, None, 0, None], "a1": [0, 1, 1, 2]})
    found = scored(database, model, rows)[["p_0", "predicted"]].astype(float)
    np.testing.assert_allclose(found, [[2 / 3, 0], [0, 1], [np.nan] * 2, [np.nan] * 2])


def test_many_children_do_not_underflow(database):
    child = np.array([[[1e-9, 1], [2e-9, 1]], [[2e-9, 1], [2e-9, 1]]])
    network = ChordalNetwork(
        np.full(2, 0.5), ((), *[(0,)] * 60), (np.full((2, 2), 0.5), *[child] * 60)
    )
    rows = pd.DataFrame([[np.nan, *[0] * 60]]).add_prefix("a")
    assert scored(database, classifier_of(network), rows)["p_0"][0] == pytest.approx(1 / 3)


TEXTS = ["own", "OWN", " own", "Rent", "RENT ", "rent  free", "cafe\u0301", "own\xa0", "missing"]
GAPS = [None, "", " ", "?", "NA", "na", " NA ", "n/a", "null", "nan", "-9", "-9.0", "other"]
NUMBERS = ["7", "007", "7.0", "+7", "7e0", "1", "0", "true", "FALSE", "7%", "$7", "1,200", "1200"]
AMOUNTS = ["2.5", " 2.5\t", "(2.50)", "2.50-", "-$3", "1 200", "1,20", "2,5", "inf", "-inf", "99"]
BINS = Discretizer(cuts={"x": [-2.6, 0, 2.5, 7, 1000]}, special={"x": [99, 1]})


@pytest.mark.parametrize("missing", ["marginalize", "state"])
@pytest.mark.parametrize(
    ("values", "options"),
    [
        (["own", "Own", "rent", "Rent Free", "caf\xe9", "?", "na", "007", "01", "1.00", None], {}),
        ([*(f"Town {n}" for n in range(20)), "own", "Rent", None], {}),
        (pd.Categorical(["own", "7", None], ["rent", "own", "7"]), {}),
        ([7, 1200, 0, -9, None], {}),
        ([True, False, None], {}),
        ([-3, -2.5, -2.5, 1.5, 3, 3, 3, 8, 99, 1200, None], {"discretizer": BINS}),
    ],
    ids=["texts", "many texts", "declared", "whole numbers", "booleans", "bins"],
)
def test_a_cell_means_what_it_does_in_python(database, values, options, missing):
    model = telling(values, ("NA", "-9"), missing=missing, **options)
    cells = [*TEXTS, *GAPS, *NUMBERS, *AMOUNTS, "Town 3", "town 19"]
    assert_agrees(database, model, pd.DataFrame({"x": cells}))
    assert_agrees(database, model, pd.DataFrame({"x": [7, 1, 0, -9, 2.5, 99, 1200, np.inf, None]}))


def test_booleans_find_yes_and_no(database):
    model = telling(["Yes", "No", "No phone"])
    assert_agrees(database, model, pd.DataFrame({"x": [True, False]}))
    assert model.predict_one({"x": True}) == model.predict_one({"x": "Yes"})
    assert model.predict_one({"x": False}) == model.predict_one({"x": "No"})


@pytest.mark.parametrize("kind", ["SMALLINT", "DECIMAL(9, 2)", "REAL", "CHAR(5)"])
def test_other_types_of_column(database, kind):
    for model in (telling([7, 1, 0]), telling([-3, 1.5, 3, 8, 99], discretizer=BINS)):
        assert_agrees(database, model, pd.DataFrame({"x": [7, 8, 0, 99, 1]}), x=kind)


def test_cuts_and_large_numbers_keep_every_bit(database):
    cuts = [0.1 + 0.2, 1 / 3, 123456.789e20]
    model = telling([0.0, 0.31, 1.0, 1e30], discretizer=Discretizer(cuts={"x": cuts}))
    assert_agrees(database, model, pd.DataFrame({"x": [*cuts, *np.nextafter(cuts, np.inf)]}))
    assert_agrees(database, telling([2**60, 2**60 + 1]), pd.DataFrame({"x": 2**60 + np.arange(3)}))


def test_nan_is_a_missing_value(database):
    model = telling([0.5, 1.5, None], missing="state")
    found = scored(database, model, pd.DataFrame({"x": ["NaN"]}), x="FLOAT8")
    assert found["p_True"][0] == pytest.approx(model.predict_one({"x": None})[True])


@pytest.mark.parametrize("order", ["%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_dates(database, order):
    rng = np.random.default_rng(0)
    moments = pd.Series(pd.to_datetime(rng.integers(-300, 900, 120) * 61_860, unit="s"))
    texts = pd.DataFrame({"x": moments.dt.strftime(order).mask(moments.index % 9 == 0)})
    model = CITAN(missing="state", discretizer=Discretizer(method="frequency"))
    model.fit(texts, rng.integers(0, 2, 120))
    odd = ["unknown", "1970-03-31T23:59:59.9999", "1970-1-5", "1970-06-30 23:30:00+05:00"]
    assert_agrees(database, model, pd.DataFrame({"x": [*texts["x"], *odd]}))
    assert_agrees(
        database, model, pd.DataFrame({"x": [*moments, pd.Timestamp("2300-01-01"), None]})
    )
    assert_agrees(database, model, pd.DataFrame({"x": moments.dt.date}), x="DATE")
    with pytest.raises(database.Error, match="Give column 'x' the type DATE.*5 May 1970"):
        scored(database, model, pd.DataFrame({"x": ["5 May 1970"]}))


def test_names_and_values_stay_text(database):
    odd = ["it's", 'say "hi"', "back\\", "a;b -- c", "two\nlines", "{0} %s :x $1", "日本"]
    names = [*odd, "select", "source", "top", "x0", "pgm_tan_1"]
    frame = pd.DataFrame({name: np.roll(odd, n) for n, name in enumerate(names)})
    frame = pd.concat([frame] * 3).assign(many=[f"{text}{n}" for n in range(3) for text in odd])
    model = CITAN(discretizer=Discretizer(kinds={"many": "categorical"})).fit(frame, odd * 3)
    assert_agrees(database, model, frame)
    database.run('CREATE SCHEMA "My data"; CREATE VIEW "My data"."a.b ""c""" AS SELECT * FROM new')
    query = model.to_sql(["My data", 'a.b "c"'], dialect=database.dialect)
    assert database.read(query)["predicted"].tolist() == odd * 3
    assert [type(each) for each in sqlglot.parse(query, database.dialect)] == [sqlglot.exp.Select]


def test_a_column_of_the_model_is_never_replaced(database):
    frame = pd.DataFrame({"predicted": ["a", "b"]})
    found = scored(database, NaiveBayes().fit(frame, [0, 1]), frame)
    assert found[["predicted", "predicted_"]].to_numpy().tolist() == [["a", 0], ["b", 1]]


def test_the_command_line(database, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = CITAN().fit(X, y)
    model.save("model.json")
    database.run("CREATE SCHEMA sales")
    database.load(X, "sales.leads")
    options = ["--table", "sales.leads", "--dialect", database.dialect]
    assert main(["export", "model.json", "model.sql", *options]) == 0
    assert database.read(Path("model.sql").read_text("utf-8"))["predicted"].tolist() == [
        *model.predict(X)
    ]
    assert main(["export", "model.json", "model.bif", *options]) != 0
    assert "are for SQL" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("columns", "table", "dialect", "message"),
    [
        ({"x": ["a", "b"]}, "t", "mysql", "'mysql'.*'duckdb', 'postgres'"),
        ({"x": ["a", "b"]}, "sales.", "duckdb", "table must name"),
        ({"x": ["a", "b"]}, None, "duckdb", "table must name"),
        ({"x": ["a", "b\0"]}, "t", "duckdb", r"null character in 'b\\x00'"),
        ({"x": [1, "1"]}, "t", "duckdb", "Column 'x' has the state '1' beside 1"),
        ({"x": pd.cut([1, 2], 2)}, "t", "duckdb", "Column 'x' has the state Interval"),
        ({"x": [1, 2], "X": [1, 2]}, "t", "duckdb", "'x' and 'X' are one name"),
        ({"x" * 63: [1, 2], "x" * 64: [1, 2]}, "t", "postgres", "are one name to postgres"),
        (dict.fromkeys(range(560), (1, 2)), "t", "postgres", "560 columns.*allows 1,664"),
    ],
)
def test_refusals(columns, table, dialect, message):
    model = NaiveBayes().fit(pd.DataFrame(columns), [0, 1])
    with pytest.raises(ValueError, match=message):
        model.to_sql(table, dialect=dialect)


def test_a_network_too_dense_to_sweep_is_refused(monkeypatch):
    monkeypatch.setattr("pgm_tan._network.inference.dag.MAX_CHORDAL_CELLS", 10)
    with pytest.raises(ValueError, match="too dense for SQL"):
        PgmpyClassifier([("colour", "buys"), ("rooms", "buys")]).fit(X, y).to_sql("t")


def test_a_categorical_of_single_precision_numbers(database):
    rates = pd.Series(np.float32([0.1, 0.2, 0.3] * 20))
    model = NaiveBayes().fit(rates.astype("category").to_frame("rate"), rates > 0.15)
    found = scored(database, model, pd.DataFrame({"rate": [0.1, 0.2, 0.3]}), rate="REAL")
    np.testing.assert_allclose(
        found["p_True"], model.predict_proba(rates[:3].to_frame("rate"))[:, 1]
    )


def test_a_collation_that_ignores_case_changes_no_answer(database):
    rows, collation = pd.DataFrame({"grade": ["a", "A", "b"] * 9}), "NOCASE"
    if database.dialect == "postgres":
        collation = "anycase"
        database.run(
            "CREATE COLLATION IF NOT EXISTS anycase "
            "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    model = NaiveBayes().fit(rows, rows["grade"] == "A")
    found = scored(database, model, rows[:3], grade=f"TEXT COLLATE {collation}")
    np.testing.assert_allclose(found["p_True"], model.predict_proba(rows[:3])[:, 1])


@pytest.mark.filterwarnings("ignore:Values unseen")
def test_days_that_do_not_exist_odd_types_and_our_own_name(database):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "day": pd.date_range("2020", periods=200).astype(str),
            "pgm_tan_row": rng.integers(0, 2, 200),
        }
    )
    rows["fee"] = rng.uniform(-50, 2000, 200).round(2)
    flags = Discretizer(cuts={"pgm_tan_row": [0.5], "fee": [0, 1000]})
    model = NaiveBayes(discretizer=flags).fit(rows, (rows.index > 70) | (rows["fee"] > 1000))
    days = [
        "9999-12-31",
        "2020-02-30",
        "0000-00-00",
        "2020-02-29",
        "2021-02-29",
        "2020-05-01 25:00",
    ]
    new = rows[:6].assign(day=days, fee=[-20.5, 1200.0, 3.0] * 2)
    types = {"pgm_tan_row": "BOOLEAN"} | (
        {"fee": "MONEY"} if database.dialect == "postgres" else {}
    )
    found = scored(database, model, new, **types)
    np.testing.assert_allclose(found["p_True"], model.predict_proba(new)[:, 1])


def chain(n_columns, rows=300):
    rng = np.random.default_rng(0)
    table = pd.DataFrame((rng.random((rows, n_columns)) < 0.15).cumsum(axis=1) % 3).add_prefix("c")
    return CITAN().fit(table, rng.random(rows) < 0.5), table[:5].mask(
        rng.random((5, n_columns)) < 0.3
    )


@pytest.mark.slow
def test_postgres_plans_a_long_chain_in_little_memory(postgres):
    """The server runs under a cap on its memory, which planning that grew faster would pass."""
    model, rows = chain(160)
    found = scored(postgres, model, rows)
    np.testing.assert_allclose(found["p_True"], model.predict_proba(rows)[:, 1])


def test_a_query_too_large_for_postgres_to_plan_is_refused():
    table = pd.DataFrame(np.arange(1200)[:, None] % np.arange(2, 102) % 3).add_prefix("c")
    model = NaiveBayes().fit(table, pd.Series(np.arange(1200) % 400, dtype="category"))
    with pytest.raises(ValueError, match="memory of a postgres server"):
        model.to_sql("new", dialect="postgres")

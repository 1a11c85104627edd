"""The page in headless Chromium, used as a reader would use it."""

import itertools
import shutil

import numpy as np
import pandas as pd
import pytest
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pytest import approx
from support import fitted, loan_table, messy_table

import pgm_tan
from pgm_tan import CITAN, BoostedNetwork, Discretizer, NaiveBayes, PgmpyClassifier, decisions

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(
    BROWSER is None, reason="the report's browser tests need chromium or google-chrome on PATH"
)

READ_CARDS = """cards => cards.map(card => [
    card.ariaLabel,
    [...card.querySelectorAll("[data-state]")].map(({dataset: d}) => [+d.state, +d.probability]),
])"""


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def show(browser, tmp_path):
    """Open a model's report. No test may see an error, a dialog or a request."""
    page, path, faults = browser.new_page(), tmp_path / "page.html", []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda asked: asked.url == path.as_uri() or faults.append(asked))

    def show(model, rows):
        pgm_tan.report(model, rows, path)
        page.goto(path.as_uri())
        page.wait_for_selector("main:not([aria-busy])")
        return page

    yield show
    page.close()
    assert faults == []


def card(page, name):
    return page.get_by_role("group", name=name, exact=True)


def press(page, name, state):
    card(page, name).get_by_title(state, exact=True).click()


def enter(page, name, text):
    card(page, name).locator("input").fill(text)


def assert_answers(page, model, evidence, besides=()):
    """Hold every bar of every unobserved node against `query`."""
    cards = dict(page.locator(".card").evaluate_all(READ_CARDS))
    assert model.target_ in cards and cards.keys() >= evidence.keys()
    for name in cards.keys() - {*evidence, *besides}:
        expected = model.query(name, evidence).to_numpy()
        assert cards[name] or len(expected) == 1
        assert [p for _, p in cards[name]] == approx(
            expected[[s for s, _ in cards[name]]], abs=1e-6
        )


ARCS = [("colour", "buys"), ("size", "buys"), ("buys", "rooms"), ("rooms", "income")]
ARCS += [("colour", "owner"), ("owner", "income")]


@pytest.mark.parametrize(
    "learner",
    [CITAN(missing="state"), BoostedNetwork(), PgmpyClassifier(ARCS)],
    ids=lambda learner: type(learner).__name__,
)
def test_clicking_gives_the_answers_of_query(show, learner):
    X, y = messy_table(rows=600, classes=3)
    model = learner.fit(X, y)
    page = show(model, X.assign(buys=y))
    assert_answers(page, model, {})
    press(page, "colour", "red")
    assert_answers(page, model, {"colour": "red"})
    enter(page, "income", "2.5")
    evidence = {"colour": "red", "income": 2.5}
    assert_answers(page, model, evidence)
    best = model.next_questions(evidence)["information"]
    asked = page.locator("#questions button")
    assert asked.first.inner_text().split()[0] == best.index[0]
    assert float(asked.first.get_attribute("data-nats")) == approx(best.iloc[0], abs=1e-6)
    page.locator("#network select").select_option("yes")
    assert page.inner_text("#answer-chance") == f"{model.query('buys', evidence)['yes']:.1%}"
    press(page, "buys", "no")
    page.get_by_label("Remove colour = red").click()
    cards = dict(page.locator(".card").evaluate_all(READ_CARDS))
    expected = model.query("size", {"income": 2.5, "buys": "no"}).tolist()
    assert [p for _, p in cards["size"]] == approx(expected, abs=1e-6)
    page.click("#clear")
    assert_answers(page, model, {})


def test_what_is_typed_means_what_it_does_in_python(show):
    rows = loan_table(rows=900)
    rows.loc[rows["bad"].eq("yes") & (rows.index % 3 == 0), "income"] = -7
    rows["zip"] = [f"Z{n % 40}" for n in range(900)]
    hours = np.random.default_rng(0).integers(0, 9000, 900) + 5000 * rows["bad"].eq("yes")
    rows["day"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(hours, "h")
    cutting = Discretizer(cuts={"income": [-1000, 1000, 2500.5]}, special={"income": [-7]})
    model = fitted(CITAN(discretizer=cutting), rows)
    page = show(model, rows)
    for text in ["2500.5", "2500.51", "$2,600", "1e3", "(1,200)", "-7", "−7.0", "1,200.5-", "N/A"]:
        enter(page, "income", text)
        assert_answers(page, model, {"income": text})
    enter(page, "income", "25oo")
    assert "Not a number" in card(page, "income").inner_text()
    assert_answers(page, model, {})
    enter(page, "zip", "z39")
    enter(page, "day", "2024-02-29T23:00")
    evidence = {"zip": "Z39", "day": "2024-02-29 23:00"}
    assert_answers(page, model, evidence, besides=["day month", "day weekday", "day hour"])


def test_a_network_with_no_small_junction_tree(show):
    # Each pair of 8 causes has a child, so one tree for all would need a table of 8**8 cells.
    rng, pairs = np.random.default_rng(0), list(itertools.combinations("abcdefgh", 2))
    rows = pd.DataFrame({name: rng.choice(list("stuvwxyz"), 500) for name in "abcdefgh"})
    rows = rows.assign(**{a + b: np.where(rows[a] < rows[b], "less", "more") for a, b in pairs})
    arcs = [("bad", "a"), ("bad", "gh"), *((cause, a + b) for a, b in pairs for cause in (a, b))]
    model = fitted(PgmpyClassifier(arcs), rows.assign(bad=rows["a"] < "v"))
    page = show(model, rows)
    press(page, "ab", "less")
    assert_answers(page, model, {"ab": "less"})


def test_impossible_evidence_is_named(show):
    network = DiscreteBayesianNetwork([("ill", "a"), ("ill", "b")])
    states = {name: ["no", "yes"] for name in network}
    copies = (TabularCPD(n, 2, np.eye(2), ["ill"], [2], states) for n in "ab")
    network.add_cpds(TabularCPD("ill", 2, [[0.9], [0.1]], state_names=states), *copies)
    page = show(pgm_tan.from_pgmpy(network, "ill"), pd.DataFrame({"a": ["no"], "b": ["no"]}))
    press(page, "a", "yes")
    assert page.inner_text("#answer-chance") == "100%"
    press(page, "b", "no")
    assert "Impossible" in page.inner_text("#answer-remark")


def test_the_keyboard_alone_observes_and_profit_is_pythons(show):
    model, rows = fitted(NaiveBayes(), loan_table()), loan_table(1)
    page = show(model, rows)
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.title") == "rent":
            break
    page.keyboard.press("Enter")
    assert_answers(page, model, {"housing": "rent"})
    page.fill("#revenue", "7")
    page.fill("#cost", "4")
    curve = decisions.profit_curve(
        rows["bad"] == "yes", model.predict_proba(rows)[:, 1], revenue=7, cost=4
    )
    assert page.inner_text("#best-profit strong") == f"{curve.best_profit:,.0f}"
    page.fill("#cost", "")
    assert "Type two amounts" in page.inner_text("#best-profit")


def test_names_and_values_stay_text(show):
    odd = ['</script><b id="made">x</b>', "<!-- {{ 7 * 7 }} & ${a}", '" title="', "__proto__"]
    y = pd.Series(odd[:2] * 40, name=odd[0] + "?")
    X = pd.DataFrame({name: np.roll(odd * 20, n) for n, name in enumerate(odd)})
    model = CITAN().fit(X, y)
    page = show(model, pd.concat([X, y], axis=1))
    assert page.inner_text("h1") == f"Predicting {y.name}" and page.locator("b").count() == 0
    assert sorted(page.locator(".grid h3").all_inner_texts()) == sorted(odd)
    press(page, odd[2], odd[0])
    assert_answers(page, model, {odd[2]: odd[0]})


def test_60_columns_26_classes_and_3000_states_fit_a_phone(show):
    rng, y = np.random.default_rng(0), np.arange(9000) % 26
    X = pd.DataFrame({f"{'long_' * 9}{n}": (y + rng.integers(0, 2, 9000)) % 3 for n in range(59)})
    X["zip"] = [f"Z{n % 3000}" for n in range(9000)]
    model = NaiveBayes().fit(X, pd.Series(y, name="letter"))
    page = show(model, X.assign(letter=y))
    enter(page, "zip", "Z2999")
    assert_answers(page, model, {"zip": "Z2999"})
    assert card(page, "zip").get_by_role("button").count() == 5
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360", timeout=5000)


@pytest.mark.parametrize("columns", [["age"], ["age", "housing", "bad"]])
def test_an_ensemble_with_or_without_labels(show, columns):
    rows = loan_table()
    model = fitted(pgm_tan.AODE(), rows[[*dict.fromkeys([*columns, "bad"])]])
    page = show(model, rows[columns])
    assert "no one network" in page.inner_text("#network")
    assert page.locator("#charts svg").count() == 3 * ("bad" in columns)

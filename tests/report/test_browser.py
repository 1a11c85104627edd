"""The page in headless Chromium, used as a reader would use it."""

import itertools
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pytest import approx
from support import fitted, loan_table, messy_table

import pgm_tan
from pgm_tan import (
    CITAN,
    BoostedNetwork,
    Discretizer,
    NaiveBayes,
    PgmpyClassifier,
    Scorecard,
    decisions,
)
from pgm_tan._learning.boosting.bags import Booster
from pgm_tan._learning.boosting.settings import Settings

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(
    BROWSER is None, reason="the report's browser tests need chromium or google-chrome on PATH"
)

# A date's card has a part for each of its nodes, of which the first is its time.
READ_CARDS = """cards => cards.map(card => [
    card.ariaLabel,
    [...(card.querySelector("details") ?? card).querySelectorAll("[data-state]")]
        .map(({dataset: d}) => [+d.state, +d.probability]),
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
    page.set_default_timeout(10_000)
    page.on("request", lambda asked: asked.url == path.as_uri() or faults.append(asked))

    def show(model, rows, **options):
        pgm_tan.report(model, rows, path, **options)
        page.goto(path.as_uri())
        page.wait_for_selector("main:not([aria-busy])")
        return page

    yield show
    page.close()
    assert faults == []


def card(page, name):
    if not page.get_by_role("group", name=name, exact=True).count():
        page.click("#more-cards")
    return page.get_by_role("group", name=name, exact=True)


def press(page, name, state):
    card(page, name).get_by_title(state, exact=True).click()


def enter(page, name, text):
    card(page, name).locator("input").fill(text)


def assert_answers(page, model, evidence):
    """Hold every bar of every unobserved node against `query`."""
    cards = dict(page.locator(".card").evaluate_all(READ_CARDS))
    assert model.target_ in cards and cards.keys() >= evidence.keys()
    for name in cards.keys() - {*evidence}:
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
    assert_answers(page, model, evidence)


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
    assert card(page, "zip").locator("button.row").count() == 5
    card(page, "zip").get_by_text("2,995 others").click()
    assert card(page, "zip").locator("button.row").count() == 3000
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360", timeout=5000)


@pytest.mark.parametrize("columns", [["age"], ["age", "housing", "bad"]])
def test_an_ensemble_with_or_without_labels(show, columns):
    rows = loan_table()
    model = fitted(pgm_tan.AODE(), rows[[*dict.fromkeys([*columns, "bad"])]])
    page = show(model, rows[columns])
    assert "no one network" in page.inner_text("#network")
    assert page.locator("#charts svg").count() == 3 * ("bad" in columns)


@pytest.fixture(scope="module")
def customers():
    """Twelve columns, of which `plan` matters most, and a rare `town` much. Two act together."""
    rng, n = np.random.default_rng(0), 3000
    rows = pd.DataFrame(rng.integers(0, 2, (n, 6)), columns=list("abcdef"))
    rows["age"] = rng.integers(18, 80, n)
    rows["kids"] = rng.integers(0, 4, n)
    rows["town"] = np.where(rng.random(n) < 0.015, "099", rng.integers(70, 90, n).astype(str))
    rows["town"] = rows["town"].str.zfill(3)
    rows["month"] = rng.choice(["March", "January", "February"], n)
    rows["plan"] = rng.choice(["basic", "plus"], n)
    rows["seen"] = pd.Timestamp("2023") + pd.to_timedelta(rng.integers(0, 18000, n), "h")
    rows["seen"] = rows["seen"].mask(rng.random(n) < 0.2)
    rows["g"] = rows["age"] + rng.integers(0, 9, n)
    odds = (
        2.5 * (rows["plan"] == "basic") + 3 * (rows["a"] & rows["b"]) + 5 * (rows["town"] == "099")
    )
    rows["bad"] = np.where(rng.logistic(size=n) < odds + rows["age"] / 30 - 4.5, "yes", "no")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Booster, "settings", Settings())  # the pair is to be found by a full fit
        return fitted(BoostedNetwork(max_cells=6000), rows), rows


def test_the_network_leads_with_what_matters(show, customers):
    model, page = customers[0], show(*customers)
    importances = pd.Series(model.feature_importances_, model.feature_names_in_)
    shown = page.locator(".grid .card:visible h3").all_inner_texts()
    assert len(shown) == 8 and shown[:3] == importances.nlargest(3).index.tolist()
    assert f"{importances['plan']:.0%}" in card(page, "plan").locator("header").inner_text()
    risks = [model.query("bad", {"plan": plan})["yes"] for plan in ("plus", "basic")]
    story = " ".join(page.locator("#story li").first.inner_text().split())
    assert story == "plan {:.0%} for plus {:.0%} for basic".format(*risks)
    line = page.locator("#story li", has_text="over").last.inner_text()
    name, shown_risk, least = re.search(r"(?s)(\w+).*?(\d+)% for over (\d+)", line).groups()
    risk = model.query("bad", {name: slice(int(least) + 1, None)})["yes"]
    assert int(shown_risk) / 100 == approx(risk, abs=0.01)
    assert "a with b" in page.inner_text("#together").replace("b with a", "a with b")
    rare = card(page, "town").get_by_title("099", exact=True)
    answer = float(rare.inner_text().split("▲")[1].strip(" %")) / 100
    assert answer == approx(model.query("bad", {"town": "099"})["yes"], abs=0.005)
    assert "099" in page.locator("#effects figure", has_text="town").inner_text()
    assert 0 < page.locator(".arrow.odds").count() == page.locator(".arrow").count() <= 4
    assert "act together" in page.inner_text(".key") and "other arcs" in page.inner_text(".key")
    card(page, "age").hover()
    assert page.locator(".arrow:not(.odds)").count() > 0


def test_entries_are_read_as_query_reads_them_and_outlast_a_reload(show, customers):
    model, page = customers[0], show(*customers)
    for name, text in [("town", "75"), ("kids", "2"), ("seen", "2023-05-06"), ("seen", "?")]:
        page.click("#clear") if page.is_enabled("#clear") else None
        enter(page, name, text)
        assert_answers(page, model, {name: text})
    page.click("#clear")
    enter(page, "seen", "missing")
    enter(page, "age", "30")
    page.reload()
    page.wait_for_selector("main:not([aria-busy])")
    assert_answers(page, model, {"seen": None, "age": 30})
    assert "seen = missing" in page.inner_text("#evidence") and "not asked" in page.inner_text(
        "#blanks"
    )
    assert card(page, "age").locator("input").input_value() == "30"
    assert ".5" not in card(page, "age").locator(".axis, .ends").first.inner_text()
    assert card(page, "month").locator(".label").all_inner_texts() == [
        "January",
        "February",
        "March",
    ]


def test_the_answer_and_the_next_question_stay_in_sight(show, customers):
    page = show(*customers)
    page.set_viewport_size({"width": 1366, "height": 650})
    for _ in range(5):
        page.locator("#questions button").first.click()
        page.locator(".card:focus-within button:enabled:visible").first.click()
        for part in (page.locator("#answer-chance"), page.locator("#questions")):
            box = part.bounding_box()
            assert 0 <= box["y"] <= 650 - box["height"]


def test_a_decimal_comma_is_the_training_files(show, tmp_path):
    rows = loan_table().assign(income=lambda t: t["income"] / 1000)
    rows.round(2).to_csv(tmp_path / "loans.csv", sep=";", decimal=",", index=False)
    model = fitted(CITAN(), pgm_tan.read_table(tmp_path / "loans.csv"))
    page = show(model, rows)
    enter(page, "income", "1,712")
    assert_answers(page, model, {"income": 1.712})
    assert "Read as 1.712" in card(page, "income").inner_text()
    page.fill("#cost", "2,50")
    assert "against 2.5," in page.inner_text("#best-profit")


def test_the_best_profit_is_exact_and_a_rare_class_fills_the_plots(show):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(30_000, 3)), columns=list("abc"))
    rows["bad"] = 1 * (rng.logistic(size=30_000) < rows.sum(axis=1) - 6)
    model = fitted(NaiveBayes(discretizer=Discretizer(method="frequency", n_bins=30)), rows)
    page, risks = show(model, rows), model.predict_proba(rows)[:, 1]
    page.fill("#cost", "20")
    by_risk = (100 * rows["bad"] - 20).groupby(-risks).agg(["sum", "size"]).cumsum()
    profit, count = by_risk.loc[by_risk["sum"].idxmax()]
    assert f"top {count:,} of these rows" in page.inner_text("#best-profit")
    assert page.inner_text("#best-profit strong") == f"{profit:,}"
    for plot in (
        page.locator("#charts figure", has_text="Calibration"),
        page.locator("#profit-chart"),
    ):
        assert "100%" not in plot.locator("svg").text_content()


def spelt_rows(rng, n):
    """Typed entries: dates in many forms, odd numbers, new categories, marks and nonsense."""
    forms = ["%Y-%m-%d", "%d.%m.%y", "%d %b %Y", "%d/%m/%Y %H:%M", "%B %d, %Y %I:%M %p", "%Y%m%d"]
    forms += [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M+05:30",
        "%Y-%m-%d 14:75",
        "45100.5",
        "?",
        "soon",
    ]
    for _ in range(n):
        day = pd.Timestamp("2022") + pd.Timedelta(hours=int(rng.integers(18_000)))
        amount = rng.normal(3000, 900)
        amounts = [f"{amount:.2f}", f"${amount:,.0f}", f"{amount:.3e}", "N/A", "lots"]
        row = {
            "day": day.strftime(rng.choice(forms)),
            "income": rng.choice(amounts),
            "age": rng.choice([str(rng.integers(18, 70)), "\uff14\uff12", "41.5"]),
            "town": rng.choice(["T3", " t7 ", "T11", "Elsewhere", "?"]),
        }
        yield {name: str(text) for name, text in row.items() if rng.random() < 0.75}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "learner",
    [CITAN(), CITAN(missing="state"), BoostedNetwork(), PgmpyClassifier("chow-liu"), Scorecard()],
    ids=repr,
)
def test_the_page_agrees_with_python_on_random_entries(show, learner):
    rng, rows = np.random.default_rng(0), loan_table(rows=2000).drop(columns="housing")
    days = pd.Timestamp("2022", tz="Europe/Berlin") + pd.to_timedelta(
        rng.integers(0, 18_000, 2000), "h"
    )
    towns = rng.integers(0, 12, 2000)
    rows = rows.assign(day=days.strftime("%d/%m/%Y %H:%M%z"), town=[f"T{n}" for n in towns])
    risky = (
        0.4 * (days.weekday > 4)
        + 0.3 * (days.hour < 6)
        + 0.2 * (days.year > 2022)
        + 0.3 * (towns < 4)
    )
    rows.loc[rng.random(2000) < risky / 1.5, "bad"] = "yes"
    rows[["day", "income"]] = rows[["day", "income"]].mask(rng.random((2000, 2)) < 0.05)
    model = fitted(learner, rows)
    page = show(model, rows, positive="yes")
    assert not re.search(r"day (month|weekday|hour)| band\b", page.text_content("main"))
    names = page.locator(".grid h3").all_inner_texts()
    assert "day" in names and len(names) == len(set(names))
    for row in spelt_rows(rng, 10):
        page.click("#clear") if page.is_enabled("#clear") else None
        row = {name: text for name, text in row.items() if name in names}
        for name, text in row.items():
            enter(page, name, text)
        assert page.inner_text("#answer-chance") == f"{model.predict_one(row)['yes']:.1%}", row
        unread = {name for name, text in row.items() if re.search("soon|14:75|lots|Else", text)}
        assert set(re.findall(r"entry for (\w+)", page.inner_text("#answer-unread"))) == unread
        if not unread and not {"?", "N/A"} & set(row.values()):
            best = model.next_questions(row)["information"].loc[lambda nats: nats > 1e-9][:3]
            asked = page.locator("#questions button")
            found = asked.evaluate_all(
                "all => all.map(b => [b.firstChild.textContent, +b.dataset.nats])"
            )
            assert dict(found) == approx(best.drop(row, errors="ignore").to_dict(), abs=1e-6), row
        if isinstance(model, Scorecard):
            points = model.points([dict.fromkeys(rows) | row])[0]
            assert page.inner_text("#total strong") == str(points), row


def test_enter_moves_on_and_closing_the_cards_keeps_the_place(show, customers):
    page = show(*customers)
    page.set_viewport_size({"width": 390, "height": 700})
    enter(page, "age", "30")
    following = page.locator("#questions button span").first.inner_text()
    page.keyboard.press("Enter")
    assert page.locator(".card:focus-within").get_attribute("aria-label") == following
    page.click("#more-cards")
    page.click("#more-cards")
    assert 0 <= page.locator("#more-cards").bounding_box()["y"] <= 700


def test_a_long_list_shows_the_commonest_and_missing_and_opens(show):
    rng = np.random.default_rng(0)
    branch = np.where(rng.random(8000) < 0.3, 0, rng.integers(1, 40, 8000))
    bad = rng.random(8000) < np.where((branch > 27), 0.8, 0.3)
    rows = pd.DataFrame({"branch": [f"b{n}" for n in branch], "bad": bad})
    rows["branch"] = rows["branch"].mask(rng.random(8000) < 0.02)
    page = show(fitted(NaiveBayes(missing="state"), rows), rows)
    assert {"b0", "missing"} <= set(card(page, "branch").locator(".label").all_inner_texts())
    page.get_by_text(re.compile(r"^29 others, in")).click()
    page.wait_for_selector("#effects details table")
    listed = page.locator("#effects tbody th").all_inner_texts()
    assert sorted(listed) == sorted([*rows["branch"].dropna().unique(), "missing"])


def test_a_column_without_an_effect_is_drawn_flat(show):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(9000, 2)), columns=["strong", "noise"])
    rows["bad"] = rng.logistic(size=9000) < 2 * rows["strong"]
    page = show(
        fitted(NaiveBayes(discretizer=Discretizer(method="frequency", n_bins=10)), rows), rows
    )
    strong, noise = (
        card(page, name).locator("path.up").bounding_box() for name in rows.columns[:2]
    )
    assert noise["height"] < strong["height"] / 4


def test_the_class_is_set_only_by_pressing_it(show):
    y = pd.Series(np.arange(900) % 9, name="grade")
    X = pd.DataFrame({"x": y // 2})
    page = show(NaiveBayes().fit(X, y), X.assign(grade=y))
    page.locator("#network select").select_option("8")
    assert not card(page, "grade").locator("input").count()
    assert "8" in card(page, "grade").locator(".label").all_inner_texts()


def test_a_case_lights_its_rules_and_the_card_prints_on_one_page(show, browser):
    rules = [
        {"column": "age", "test": "under", "value": 25 + k, "points": -k} for k in range(1, 20)
    ]
    rules.append({"column": "housing", "test": "is", "value": "own", "points": 30})
    model, rows = fitted(Scorecard(rules=rules), loan_table()), loan_table(1)
    costs = {"lend": {"no": "-0.1 * income", "yes": "income"}, "refuse": {"no": 0, "yes": 0}}
    page = show(model, rows, by="housing", costs=costs, against=fitted(NaiveBayes(), rows))
    assert page.locator("section").first.get_attribute("id") == "card"
    page.locator("#case").get_by_label("Value of age").fill("42")
    assert page.locator("#rules .applies th").all_inner_texts() == [
        "at least 42 and under 43",
        "missing or new (neutral)",
    ]
    page.locator("#case").get_by_label("Value of housing").fill("own")
    case = pd.DataFrame({"age": [42], "housing": ["own"]})
    assert page.inner_text("#total strong") == str(model.points(case)[0])
    assert f"{model.predict_proba(case)[0, 1]:.1%}" == page.inner_text("#answer-chance")
    assert page.locator("section:is(#earnings, #cutoffs, #groups, #challenge) table").count() == 4
    page.set_viewport_size({"width": 360, "height": 700})
    overflowing = "[...document.querySelectorAll('html, main *')].some(e => e.scrollWidth > 361)"
    page.wait_for_function(f"() => !{overflowing}")
    page.set_viewport_size({"width": 688, "height": 1017})  # A4 within its margins
    page.emulate_media(media="print")
    assert (
        page.evaluate("document.getElementById('card').getBoundingClientRect().bottom + scrollY")
        < 1017
    )

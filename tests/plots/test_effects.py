import io
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import messy_table

from pgm_tan import AODE, CITAN, Discretizer, NaiveBayes, NetworkEnsemble, plots

X, y = messy_table()


@pytest.fixture
def ax():
    return Figure().subplots()


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def log_odds(model, **values):
    return np.diff(model.predict_log_proba(X.iloc[[0] * 4].assign(**values)))[:, 0]


def test_importance_draws_the_shares_in_order(ax):
    model = CITAN().fit(X, y)
    plots.importance(model, max_attributes=2, ax=ax)
    shares = pd.Series(model.feature_importances_, X.columns).sort_values(ascending=False)
    assert row_names(ax) == [*shares.index[:2], "3 other attributes"]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([*shares[:2], shares[2:].sum()])


def test_the_steps_of_naive_bayes_are_its_changes_in_log_odds(ax):
    model = NaiveBayes(missing="state", discretizer=Discretizer(cuts={"income": [1, 2]})).fit(X, y)
    steps, gap, _ = plots.effect(model, "income", ax=ax).lines
    assert list(steps.get_xdata()[1:-1]) == [1, 2]
    drawn = [*steps.get_ydata()[:3], gap.get_ydata()[0]]
    np.testing.assert_allclose(np.diff(drawn), np.diff(log_odds(model, income=[0, 1.5, 3, None])))


def test_categories_are_bars_and_a_pair_is_a_grid(ax):
    model = NaiveBayes().fit(X, y)
    bars = [bar.get_width() for bar in plots.effect(model, "rooms", label="no", ax=ax).patches]
    changes = np.diff(log_odds(model, rooms=[1, 2, 3, 4]))
    np.testing.assert_allclose(np.diff(bars), -changes)
    grid = plots.effect(model, ["rooms", "colour"], ax=Figure().subplots())
    assert row_names(grid) == ["blue", "green", "red"]
    np.testing.assert_allclose(np.diff(grid.collections[0].get_array()), [changes] * 3)


def test_an_ensembles_reasons_sum_to_its_log_odds(ax):
    model, row = NetworkEnsemble(n_members=2).fit(X, y), X["size"].isna().argmax()
    plots.explanation(model, X, row=row, label="yes", method="shapley", ax=ax)
    assert (row_names(ax)[0], row_names(ax)[-1]) == ("baseline", "missing values, summed out")
    total = sum(bar.get_width() for bar in ax.patches)
    assert total == pytest.approx(np.diff(model.predict_log_proba(X))[row, 0])


@pytest.mark.parametrize("columns", ["$a$", "$when$", "$when$ month", ["$when$", "$a$"]])
def test_names_print_as_typed_among_dates_and_many_states(ax, columns):
    days = pd.date_range("2020-01-01", periods=300)
    table = pd.DataFrame({"$a$": [f"$state {n % 30}$" for n in range(300)], "$when$": days})
    model = CITAN().fit(table, np.where(days.month > 5, "$y$", "_n"))
    picture = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        plots.effect(model, columns, label="$y$", ax=ax).figure.savefig(picture, format="svg")
    text = " ".join(ElementTree.fromstring(picture.getvalue()).itertext())
    assert "class = $y$" in text and np.ravel(columns)[0] in text
    assert ("$a$, commonest 24 of 30" in text) == ("$a$" in columns)


def test_what_cannot_be_drawn_says_why():
    three = CITAN().fit(*messy_table(classes=3))
    for model, columns, message in [
        (three, ["rooms", "size"], "label="),
        (three, "buys", "no class"),
        (three, list(X), "one column or two"),
        (AODE().fit(X, y), "rooms", "averages probabilities"),
    ]:
        with pytest.raises(ValueError, match=message):
            plots.effect(model, columns)

import io
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris

from pgm_tan import CITAN, AUCSuperParent, NaiveBayes, SuperParent, compare, plots

X, Y = load_iris(return_X_y=True, as_frame=True)
AWKWARD = ["_price $x^$", "$5 to $9"]
TRUTH, SCORES = [1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1]


@pytest.fixture
def ax():
    return Figure().subplots()


def printed(ax):
    """The pieces of text in the saved picture."""
    picture = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture, format="svg")
    return [node.text for node in ElementTree.fromstring(picture.getvalue()).findall(".//{*}text")]


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize(
    ("plot", "options", "points", "note"),
    [
        (plots.roc, {}, [[0, 0], [0, 0.5], [0.5, 1], [1, 1]], "AUC 0.875"),
        (plots.reliability, {}, [[0.1, 0], [0.5, 0.5], [0.9, 1]], "error 0.050"),
        (plots.gains, {}, [[0, 0], [0.25, 0.5], [0.75, 1], [1, 1]], "lift 2.0 at 10%"),
        (
            plots.profit,
            {"revenue": 10, "cost": 2},
            [[0, 0], [0.25, 8], [0.75, 14], [1, 12]],
            "14.00 at 75%",
        ),
    ],
)
def test_curves_have_their_points_and_names_as_typed(ax, plot, options, points, note):
    assert plot(TRUTH, dict.fromkeys(AWKWARD, SCORES), ax=ax, **options) is ax
    np.testing.assert_allclose(ax.lines[1].get_xydata(), points)
    assert {f"{name}: {note}" for name in AWKWARD} <= set(printed(ax))


def test_a_lone_model_needs_no_name(ax):
    assert "AUC 0.875" in printed(plots.roc(TRUTH, SCORES, ax=ax))


def test_a_comparison_shows_each_learners_means(ax):
    tables = dict(zip(AWKWARD, [X.assign(y=Y), X.assign(y=Y == 1)], strict=True))
    result = compare(tables, "y", learners={"_$nb$": "nb", "tan": "ci-tan"}, n_repeats=1)
    assert plots.comparison(result, metric="brier", ax=ax) is ax
    np.testing.assert_allclose([line.get_xdata() for line in ax.lines], result.means("brier").T)
    assert {*AWKWARD, "_$nb$", "tan"} <= set(printed(ax))


def test_a_comparison_on_one_table_has_a_row_for_each_learner(ax):
    result = compare(X.assign(y=Y), "y", learners=["nb", "ci-tan"], n_repeats=1)
    assert row_names(plots.comparison(result, ax=ax)) == ["nb", "ci-tan"]


def test_the_history_names_each_arc_and_the_score(ax):
    model = SuperParent(scoring="log_loss").fit(X, Y)
    assert plots.history(model, ax=ax) is ax
    assert ax.lines[0].get_xdata().tolist() == model.history_["score"].tolist()
    assert row_names(ax)[1] == "{} → {}".format(*model.history_.loc[1, ["parent", "child"]])
    assert ax.get_xlabel().startswith("Log loss")
    with pytest.raises(TypeError, match="does not search"):
        plots.history(CITAN().fit(X, Y))


@pytest.mark.parametrize(
    ("options", "classes"), [({}, (2, 1)), ({"label": 0}, (0, 2)), ({"against": 2}, (1, 2))]
)
def test_an_explanations_bars_sum_to_the_log_odds(ax, options, classes):
    model = CITAN().fit(X, Y)
    plots.explanation(
        model, X.iloc[:, ::-1], row=100, max_attributes=2, method="sequential", ax=ax, **options
    )
    first, second = model.predict_log_proba(X)[100, list(classes)]
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(first - second)
    assert (row_names(ax)[0], row_names(ax)[-1]) == ("prior", "2 other attributes")
    assert "{} against {}".format(*classes) in ax.get_title("left")


def test_an_explanation_shows_the_rows_own_values(ax):
    model = NaiveBayes().fit(X.to_numpy(), Y)
    plots.explanation(model, [[5.1, None, 1.4, 0.2]], method="sequential", ax=ax)
    assert set(row_names(ax)) == {"prior", "x0 = 5.1", "x1 is missing", "x2 = 1.4", "x3 = 0.2"}
    with pytest.raises(ValueError, match="from 0 to 149"):
        plots.explanation(model, X.to_numpy(), row=150)


def test_a_models_names_print_as_typed():
    one, other = AWKWARD
    table = pd.DataFrame({one: ["$a$", "$a$", "b", "b"] * 5, other: [0, 1, 0, 1] * 5})
    model = AUCSuperParent().fit(table, ["$y$", "$_n$", "$_n$", "$y$"] * 5)
    assert {one, other} <= set(printed(plots.network(model, ax=Figure().subplots())))
    assert f"{one} → {other}" in printed(plots.history(model, ax=Figure().subplots()))
    texts = printed(plots.explanation(model, table, ax=Figure().subplots()))
    assert f"{one} = $a$" in texts
    assert sum("$y$" in text and "$_n$" in text for text in texts) == 2

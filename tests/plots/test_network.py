import re
from dataclasses import replace
from itertools import combinations

import matplotlib as mpl
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

from pgm_tan import AODE, CITAN, BoostedNetwork, plots
from pgm_tan._estimators.base import model_of
from pgm_tan.plots._network import draw_graph

X, Y = load_iris(return_X_y=True, as_frame=True)


def stand_in(names, strengths):
    graph = nx.empty_graph(["class", *names], nx.DiGraph)
    graph.add_edges_from((*arc, {"strength": strength}) for arc, strength in strengths.items())
    return graph


def random_network(max_parents, augmented=True):
    random = np.random.default_rng(max_parents)
    names = [f"{'W' * random.integers(12)}_{i}" for i in range(40)]
    arcs = [("class", name) for name in names] if augmented else [(names[0], "class")]
    for i, child in enumerate(names[:32]):
        arcs += [(names[j], child) for j in random.permutation(i)[:max_parents]]
    return stand_in(names, dict(zip(arcs, random.random(len(arcs)), strict=True)))


def patches(ax, kind):
    return [patch for patch in ax.patches if isinstance(patch, kind)]


@pytest.mark.parametrize(
    ("model", "inches"),
    [
        (random_network(0), (9, 7)),
        (random_network(1), (12, 7)),
        (random_network(1), (5, 14)),
        (random_network(3, augmented=False), (14, 14)),
    ],
)
def test_forty_labels_fit_boxes_that_are_in_view_and_do_not_overlap(model, inches):
    ax = Figure(inches, dpi=200).add_axes((0, 0, 1, 1))
    assert draw_graph(model, "class", ax) is ax
    ax.figure.draw_without_rendering()
    boxes = [patch.get_window_extent() for patch in patches(ax, FancyBboxPatch)]
    assert [text.get_text() for text in ax.texts] == list(model)
    assert len(patches(ax, FancyArrowPatch)) == len(model.edges)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    for text, box in zip(ax.texts, boxes, strict=True):
        assert all(box.contains(*corner) for corner in text.get_window_extent().corners())
        assert all(ax.bbox.contains(*corner) for corner in box.corners())


def test_a_figure_of_its_own_keeps_forty_labels_at_reading_size():
    ax = draw_graph(random_network(1), "class", None)
    ax.figure.draw_without_rendering()
    assert min(text.get_fontsize() for text in ax.texts) > 9


def test_children_follow_parents_and_stronger_arcs_are_wider_and_class_arcs_paler():
    strengths = {("class", n): 1.0 for n in "abc"} | {("c", "a"): 0.1, ("a", "b"): 0.4}
    ax = draw_graph(stand_in("abc", strengths), "class", Figure().subplots())
    in_order = sorted(ax.texts, key=lambda text: text.get_position()[0])
    assert [text.get_text() for text in in_order] == ["class", "c", "a", "b"]
    *from_class, strong, weak = patches(ax, FancyArrowPatch)
    assert strong.get_linewidth() > 2 * weak.get_linewidth()
    assert all(sum(a.get_edgecolor()[:3]) > sum(weak.get_edgecolor()[:3]) for a in from_class)


def test_a_fitted_model_is_drawn_without_changing_any_setting():
    ax = Figure().subplots()
    before = dict(dict.items(mpl.rcParams))
    plots.network(CITAN().fit(X, Y), ax=ax)
    assert {text.get_text() for text in ax.texts} == {"target", *X}
    assert len(patches(ax, FancyArrowPatch)) == 4 + 3
    assert dict(dict.items(mpl.rcParams)) == before


def labels_in_view(ax):
    ax.figure.draw_without_rendering()
    extents = [text.get_window_extent() for text in ax.texts]
    assert not any(one.overlaps(other) for one, other in combinations(extents, 2))
    assert all(ax.bbox.contains(*corner) for extent in extents for corner in extent.corners())
    return {text.get_text(): text.get_position() for text in ax.texts}


@pytest.mark.parametrize("learner", [CITAN(), BoostedNetwork()], ids=repr)
@pytest.mark.parametrize("varying", [0, 4])
def test_columns_of_one_state_are_set_apart(learner, varying):
    flat = pd.DataFrame({f"constant number {j}": "k" for j in range(12)}, X.index)
    ax = plots.network(learner.fit(flat.join(X.iloc[:, :varying]), Y), ax=Figure().subplots())
    places = labels_in_view(ax)
    note = places["One state, so no effect"][1]
    assert {name for name, (_, y) in places.items() if y > note} == set(flat)
    arcs = patches(ax, FancyArrowPatch)
    assert all(arc._path_original.vertices[:, 1].max() < note for arc in arcs)


def test_arcs_that_change_the_odds_are_solid_and_the_others_dashed():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 2, (500, 30))).add_prefix("column ")
    labels = table["column 7"] ^ table["column 8"]
    model = model_of(CITAN().fit(table, labels.rename("class")))
    told = replace(model.network, interactions={(7, 8): 2.0})
    ax = plots.network(replace(model, networks=(told,)))
    places = labels_in_view(ax)
    assert {"Solid arcs change the odds: 1", "Dashed arcs only describe the attributes: 28"} < {
        *places
    }
    (solid,) = (arc for arc in patches(ax, FancyArrowPatch)[30:] if arc.get_linestyle() == "-")
    ends = {
        min(table, key=lambda name: np.hypot(*(places[name] - end)))
        for end in solid._path_original.vertices[[0, -1]]
    }
    assert ends == {"column 7", "column 8"} and len(patches(ax, FancyArrowPatch)) == 30 + 29


def test_a_boosted_tree_is_drawn_whole_and_without_its_bands():
    model = BoostedNetwork(max_parents=1, required_arcs=[(0, 2)]).fit(X, Y)
    ax = plots.network(model)
    assert len(model.to_pgmpy()) > 5
    assert {name for name in labels_in_view(ax) if "(cm)" in name} == set(X)
    assert len(patches(ax, FancyArrowPatch)) == 4 + len(model.arcs_)


def test_the_arcs_of_a_larger_network_that_are_not_drawn_are_counted():
    model = BoostedNetwork(required_arcs=list(combinations(range(4), 2))).fit(X, Y)
    ax = plots.network(model)
    drawn = len(patches(ax, FancyArrowPatch)) - 4
    counted = re.findall(r"and (\d+) weaker", " ".join(labels_in_view(ax)))
    assert 3 <= drawn < 6 == drawn + sum(map(int, counted))


def test_only_one_fitted_network_can_be_drawn():
    with pytest.raises(NotFittedError):
        plots.network(CITAN())
    with pytest.raises(TypeError, match="members_"):
        plots.network(AODE().fit(X, Y))
    with pytest.raises(TypeError, match="not a list"):
        plots.network([("a", "b")])


def test_a_bare_pgmpy_network_and_a_lone_row_get_advice():
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = CITAN().fit(X, y)
    with pytest.raises(TypeError, match="PgmpyClassifier"):
        plots.network(model.to_pgmpy())
    with pytest.raises(ValueError, match="row="):
        plots.explanation(model, X.iloc[2])

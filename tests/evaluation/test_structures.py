import networkx as nx
import pytest
from sklearn.datasets import load_iris

from pgm_tan import AODE, CITAN, NaiveBayes, compare_structures

X, Y = load_iris(return_X_y=True, as_frame=True)


def test_arcs_are_shared_reversed_or_in_one_network_only():
    first = [("a", "b"), ("b", "c"), ("c", "d")]
    second = nx.DiGraph([("a", "b"), ("c", "b"), ("a", "e")])
    assert compare_structures(first, second) == (
        [("a", "b")],
        [("b", "c")],
        [("c", "d")],
        [("a", "e")],
        3,
    )
    assert compare_structures([], []).shd == 0


def test_a_tan_is_naive_bayes_plus_a_tree():
    tan = CITAN().fit(X, Y)
    difference = compare_structures(NaiveBayes().fit(X, Y), tan.to_pgmpy())
    assert set(difference.shared) == {("target", name) for name in X}
    assert set(difference.only_second) == set(tan.arcs_)
    assert difference.shd == 3


def test_what_is_not_one_network_is_refused():
    with pytest.raises(TypeError, match="members_"):
        compare_structures(AODE().fit(X, Y), [])
    with pytest.raises(TypeError, match="not a str"):
        compare_structures("nb", [])
    with pytest.raises(ValueError, match="cycle"):
        compare_structures([(1, 2), (2, 1)], [])

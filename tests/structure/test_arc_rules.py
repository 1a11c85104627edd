import numpy as np
import pandas as pd
import pytest
from support import messy_table

from pgm_tan import NaiveBayes
from pgm_tan._data.schema.schema import with_bands
from pgm_tan._estimators.base import model_of
from pgm_tan._learning.structure.arc_rules import ArcRules, read_arc_rules


@pytest.fixture(scope="module")
def schema():
    X, y = messy_table()
    X["day"] = pd.date_range("2020-01-01", periods=len(X), freq="5D")
    X["id"] = [f"row{n}" for n in range(len(X))]
    with pytest.warns(UserWarning, match="'id'"):
        return with_bands(model_of(NaiveBayes().fit(X, y)).schema, {1: [0, 0, 1, 1]})


def test_arcs_are_given_by_name_or_position_and_those_from_the_class_are_there_anyway(schema):
    arcs = [["size", "colour"], (4, 0), (1, "owner"), ("buys", "size")]
    assert read_arc_rules(schema, arcs, None) == ArcRules(((4, 0), (1, 3)))
    assert read_arc_rules(schema, arcs, None).parents(5) == ((4,), (), (), (1,), ())


def test_a_forbidden_arc_parts_all_nodes_of_its_columns_both_ways(schema):
    allowed = read_arc_rules(schema, None, [("rooms", "day"), ("id", 0)]).allowed(
        range(len(schema.nodes))
    )
    rooms, day = (np.equal(schema.owners, column) for column in (1, 5))
    assert rooms.sum() == 2 and day.sum() > 1
    barred = np.outer(rooms, day) | np.outer(day, rooms) | np.eye(len(day), dtype=bool)
    np.testing.assert_array_equal(allowed, ~barred)


def test_the_reverse_of_a_forbidden_arc_can_be_required(schema):
    assert read_arc_rules(schema, [("size", "rooms")], [("rooms", "size")]) == ArcRules(((4, 1),))


@pytest.mark.parametrize(
    ("required", "forbidden", "message"),
    [
        ([("size", "rooms")], [(4, 1)], r"required and forbidden: \('size', 'rooms'\)"),
        ([(0, 1), (1, 2), (2, 0)], None, r"cycle.*\('colour', 'rooms'\)"),
        ([(0, 2), (1, 2)], None, r"\('colour', 'income'\), \('rooms', 'income'\)"),
        ([("size", "size")], None, r"itself: \('size', 'size'\)"),
        ([("size", "buys")], None, r"\('size', 'buys'\) cannot"),
        (None, [("buys", "size")], r"\('buys', 'size'\) cannot"),
        ([("id", "size")], None, "'id' was left out"),
        (None, [("color", "size")], "forbidden_arcs column 'color'. Did you mean 'colour'"),
        (("size", "rooms"), None, "required_arcs must be a list of"),
        (None, iter([(0, 1)]), "forbidden_arcs must be a list of"),
        (None, 3, "forbidden_arcs must be a list of"),
    ],
)
def test_what_cannot_be_obeyed_is_named(schema, required, forbidden, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read_arc_rules(schema, required, forbidden, most_parents=1)

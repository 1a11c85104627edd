"""A card as lines to pick from: a block for each column, and one for each combination.

The rules define the card. Blocks are the same sum in the form that lenders read, and they give each
row its reasons.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._network.model.card import COMPARISONS, FAILS, NEUTRAL, PASSES, Card, Condition
from pgm_tan._support.types import Bools, Codes, Ints


class Line(NamedTuple):
    """Points for some states of one attribute."""

    node: int
    states: Bools
    points: int
    reason: str | None = None  # the lender's own
    conditions: tuple[Condition, ...] = ()  # the same test, for numbers and whole combinations
    is_value: bool = True  # as opposed to a missing or a new value


class Block(NamedTuple):
    """Lines, of which a row takes the first that fits it. Those of a column do not overlap."""

    lines: tuple[Line, ...]

    def best(self, way: int = 1) -> int:
        """Give the most points that a value can get, or for ``way=-1`` the fewest."""
        return way * max(way * line.points for line in self.lines if line.is_value)

    def chosen(self, codes: Codes) -> Ints:
        """Find each row's line."""
        return np.argmax([line.states[codes[line.node]] for line in self.lines], axis=0)


def column_blocks(card: Card) -> list[Block]:
    """Add up the rules that test one attribute alone, in the order of the rules."""
    alone: dict[int, list[int]] = {}
    for k, tests in enumerate(card.tests):
        if k not in card.combinations:
            alone.setdefault(tests[0][0], []).append(k)
    return [Block(tuple(_column_lines(card, node, rules))) for node, rules in alone.items()]


def all_blocks(card: Card) -> list[Block]:
    """Give the columns' blocks, and then one for each combination."""
    return [*column_blocks(card), *(_combination(card, k) for k in card.combinations)]


def _column_lines(card: Card, node: int, rules: Sequence[int]) -> Iterator[Line]:
    variable, codes = card.nodes[node], np.arange(len(card.nodes[node].states))
    outcomes = np.array([np.max([own for _, own in card.tests[k]], axis=0) for k in rules])
    by_rule = np.take_along_axis(card.awards[list(rules)], outcomes.astype(int), axis=1)
    points, values = by_rule.sum(axis=0), np.flatnonzero(codes < len(variable.values))
    values = np.setdiff1d(values, list(variable.unseen))
    best = values[points[values].argmax()] if len(values) else 0

    def line(states: Sequence[int] | Ints, *conditions: Condition) -> Line:
        """Take the lender's reason from the rule that costs these states the most."""
        first, losses = states[0], by_rule[:, best] - by_rule[:, states[0]]
        named = (j for j in np.argsort(-losses, kind="stable") if outcomes[j, first] != NEUTRAL)
        reason = next(filter(None, (card.rules[rules[j]].reason for j in named)), None)
        is_value = bool(first < len(variable.values))
        return Line(node, np.isin(codes, states), int(points[first]), reason, conditions, is_value)

    if variable.cuts is None:
        for own in sorted(set(points[values]), reverse=True):
            yield line(values[points[values] == own])
    else:
        thresholds = [c for k in rules for c in card.rules[k].conditions if c.test in COMPARISONS]
        yield from (line(states, *own) for states, own in _ranges(variable, points, thresholds))
    for _, states in groupby(codes[len(variable.values) :], points.__getitem__):
        yield line(list(states))


def _ranges(
    variable: Variable, points: Ints, thresholds: Sequence[Condition]
) -> Iterator[tuple[list[int], list[Condition]]]:
    """Join neighbouring bins of equal points. A listed number with other points stands apart."""
    cuts, name = variable.cuts or (), variable.name
    below = {c.cut: (c if c.test in ("at most", "under") else c.opposite) for c in thresholds}
    below = {cut: own._replace(missing=False) for cut, own in below.items()}
    listed = dict(enumerate(variable.special, variable.n_ordered))
    for own, run in groupby(range(variable.n_ordered), points.__getitem__):
        bins = list(run)
        conditions = [below[cuts[bins[0] - 1]].opposite._replace(missing=False)] if bins[0] else []
        conditions += [below[cuts[bins[-1]]]] if bins[-1] < len(cuts) else []
        inside = [code for code in listed if np.searchsorted(cuts, listed[code]) in bins]
        apart = [code for code in inside if points[code] != own]
        if apart or not conditions:
            conditions.append(Condition(name, "is not", tuple(map(listed.get, apart)), False))
        yield [*bins, *(code for code in inside if code not in apart)], conditions
        for code in apart:
            yield [code], [Condition(name, "is", (listed[code],), False)]


def _combination(card: Card, k: int) -> Block:
    """Put neutral points, or a missed rule, down to the first condition that causes them."""
    rule, tests, awards = card.rules[k], card.tests[k], card.awards[k].tolist()
    lines = [
        Line(node, outcomes == NEUTRAL, awards[NEUTRAL], is_value=False)
        for node, outcomes in tests
        if (outcomes == NEUTRAL).any()
    ]
    for (node, outcomes), condition in zip(tests, rule.conditions, strict=True):
        lines.append(Line(node, outcomes == FAILS, 0, rule.reason, (condition.opposite,)))
    node, outcomes = tests[0]
    last = Line(node, outcomes == PASSES, awards[PASSES], rule.reason, rule.conditions)
    return Block((*lines, last))


def shortfalls(card: Card, schema: Schema, codes: Codes, way: int) -> dict[str | int, Ints]:
    """Give the points by which each row is under the best, or for ``way=-1`` over the worst.

    They are summed by the lender's reason or, without one, by the position of the column.
    """
    found: dict[str | int, Ints] = {}
    for block in all_blocks(card):
        chosen, best = block.chosen(codes), block.best(way)
        for place, line in enumerate(block.lines):
            key = (way > 0 and line.reason) or schema.owners[line.node]
            found[key] = found.get(key, 0) + (chosen == place) * way * (best - line.points)
    return found


def trends_followed(card: Card, directions: Mapping[Hashable, int]) -> tuple[tuple[Any, int], ...]:
    """Turn ways of the second class into ways of the points, and keep those that the card obeys."""
    names, blocks = card.conditions, column_blocks(card)
    ways = ((name, int(np.sign(directions.get(name, 0) * card.scale.nats))) for name in names)
    return tuple((name, way) for name, way in ways if way and _follows(card, blocks, name, way))


def _follows(card: Card, blocks: Sequence[Block], name: Hashable, way: int) -> bool:
    """Tell whether no row's total can move against a way, 1 or -1, as an attribute rises."""
    for block in blocks:
        if (variable := card.nodes[block.lines[0].node]).name == name:
            points = np.sum([line.points * line.states for line in block.lines], axis=0)
            if not _rises(way * points, variable):
                return False
    for k in card.combinations:
        for node, outcomes in card.tests[k]:
            points = (outcomes == PASSES) * card.points[k]
            if card.nodes[node].name == name and not _rises(way * points, card.nodes[node]):
                return False
    return True


def _rises(points: Ints, variable: Variable) -> bool:
    return bool((np.diff(ordered_entries(points, variable)) >= 0).all())


def ordered_entries(by_state: np.ndarray, variable: Variable) -> np.ndarray:
    """Keep the entries of a number's bins, or of the ordered categories that training saw."""
    count = variable.n_ordered or len(variable.values)
    return by_state[[code for code in range(count) if code not in variable.unseen]]

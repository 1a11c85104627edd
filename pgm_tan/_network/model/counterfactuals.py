"""The fewest changed cells, and then the smallest change, with which a row reaches a cut-off.

A column's values fall into a few classes that every rule treats alike. The search tries one changed
column, then two and so on, by branch and bound over those classes, for many rows at a time.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._data.schema.date_parts import day_numbers, split_days
from pgm_tan._data.schema.encoding import encode, warn_of_unseen
from pgm_tan._data.schema.fields import Field, Profile
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.spelling.text import require_name
from pgm_tan._data.tables.columns import Column, Numbers, plain
from pgm_tan._network.model.bin_values import as_dates, bins_of
from pgm_tan._network.model.card import FAILS, NEUTRAL, PASSES, Card
from pgm_tan._network.model.imputation import Fillings, as_written
from pgm_tan._network.model.model import Model
from pgm_tan._network.model.queries import as_names
from pgm_tan._support.kernels import spans
from pgm_tan._support.limits import require_number
from pgm_tan._support.types import Bools, Codes, Floats, Ints

_BATCH = 20_000  # partial solutions that are extended at once
_MOST_MOMENTS = 500_000  # of a column of dates, that are tried
_KEPT = -1
_DECIMALS = 100  # the steps in a unit, for a number whose own are not known


class Choices(NamedTuple):
    """What one column can be changed to."""

    field: Field
    now: Codes  # each row's outcome in each rule, by this column alone: (rows, rules)
    outcomes: Codes  # the same for each class of values: (classes, rules)
    values: np.ndarray  # each class's value that is nearest to each row's: (rows, classes)
    distances: Floats  # to those values; infinite where the change cannot help


def changes(model: Model, cutoff: float, fixed: Any, threads: int, frame: pd.DataFrame) -> Fillings:
    """Give the positions of each column's changed cells, and their new values."""
    schema, card = model.schema, model.card
    if card is None:
        raise ValueError(f"Counterfactuals need a Scorecard, and this is a {model.learner}.")
    require_number("cutoff (--cutoff), a total of points,", cutoff, at_least=-math.inf)
    names = [] if fixed is None else as_names(schema, fixed)
    fixed = {
        n if n in schema.names else require_name(n, schema.names, "fixed column") for n in names
    }
    frame = frame[schema.needed_names]
    columns = schema.read(frame, threads)
    codes, unseen = schema.encode(columns, threads)
    warn_of_unseen(unseen)
    failing = np.flatnonzero(card.totals(codes) < cutoff)
    if not len(failing) or not card.rules:
        return {}
    by_name, codes = {column.name: column for column in columns}, codes[:, failing]
    free = [field for field in schema.needed if field.name not in fixed]
    choices = [_choices(card, schema, f, by_name[f.name].take(failing), codes) for f in free]
    others = [n for n in range(len(card.nodes)) if schema.names[schema.owners[n]] in fixed]
    settled = _outcomes(card, {node: codes[node] for node in others}, len(failing))
    # The columns with the most points go first, which makes the bounds tight sooner.
    choices.sort(key=lambda own: -np.abs(card.points) @ own.outcomes.any(axis=0))
    chosen = _Search(card.awards, choices, cutoff - card.base).run(settled)
    found = {}
    for own, classes in zip(choices, chosen.T, strict=True):
        if len(rows := np.flatnonzero(classes != _KEPT)):
            new = own.values[rows, classes[rows]]
            values = as_dates(new) if own.field.date_order else pd.Index(list(map(plain, new)))
            found[own.field.name] = (
                failing[rows],
                as_written(values, own.field, frame[own.field.name]),
            )
    return found


def _outcomes(card: Card, codes: dict[int, Codes], n_rows: int) -> Codes:
    """Give each rule's outcome by some attributes alone, shape (rows, rules)."""
    found = np.full((n_rows, len(card.rules)), PASSES, np.uint8)
    for k, tests in enumerate(card.tests):
        for node, outcomes in (test for test in tests if test[0] in codes):
            np.maximum(found[:, k], outcomes[codes[node]], out=found[:, k])
    return found


def _choices(card: Card, schema: Schema, field: Field, column: Column, codes: Codes) -> Choices:
    nodes = [schema.positions[name] for name in field.parts.values() if name in schema.positions]
    variables, now = [card.nodes[n] for n in nodes], {node: codes[node] for node in nodes}
    own = _outcomes(card, now, codes.shape[1])
    is_number = field.date_order or variables[0].cuts is not None
    if is_number:
        values = _moments(card, field) if field.date_order else _numbers(card, variables[0], field)
        read: Any = Numbers(field.name, pd.Series(values))
        states = encode(variables, split_days(read, field.parts) if field.date_order else [read])[0]
    else:
        states = np.setdiff1d(np.arange(len(variables[0].values)), [*variables[0].unseen])[None]
    every = _outcomes(card, dict(zip(nodes, states, strict=True)), states.shape[1])
    outcomes, classes = np.unique(every, axis=0, return_inverse=True)
    members = [np.flatnonzero(classes.ravel() == k) for k in range(len(outcomes))]
    if is_number:
        numbers = day_numbers(column) if field.date_order else column.numbers()
        nearest = [_nearest_number(values[some], numbers, field.profile) for some in members]
    else:
        is_ordered = field.name in dict(card.trends)
        nearest = [
            _nearest_state(variables[0], states[0, some], codes[nodes[0]], field, is_ordered)
            for some in members
        ]
    rules = np.arange(len(card.rules))
    gains = card.awards[rules, outcomes][None] > card.awards[rules, own][:, None]
    helps = (gains | (own == NEUTRAL)[:, None]).any(axis=2)
    new, distances = (np.transpose(each) for each in zip(*nearest, strict=True))
    return Choices(field, own, outcomes, new, np.where(helps, distances, np.inf))


def _numbers(card: Card, variable: Variable, field: Field) -> Floats:
    """List the numbers on either side of each threshold, in the column's own steps."""
    trained = field.profile.variable if field.profile else variable
    listed = np.array([n for n in variable.special if n not in trained.special], float)
    if not trained.has_intervals and trained.cuts is not None:  # a few whole numbers
        return np.union1d(trained.states[: trained.n_ordered], listed)
    ends = [value for c in card.conditions.get(variable.name, ()) for value in c.values]
    scale = bins_of(trained, field.profile).scale or _DECIMALS
    near = (np.rint(np.array(ends, float) * scale)[:, None] + [-1, 0, 1]) / scale
    usual = np.rint(np.array(trained.cuts or (0,)) * scale) / scale  # to fill a missing value with
    return np.setdiff1d([*near.ravel(), *listed, *usual], trained.special)


def _moments(card: Card, field: Field) -> Floats:
    """List each day of training and beside a threshold; each hour, if the card tests hours."""
    ends = [value for c in card.conditions.get(field.name, ()) for value in c.values]
    ends += (field.profile and field.profile.span) or (0.0, 366.0)
    steps = 24 if field.parts.get("hour") in card.conditions else 1
    last = math.ceil(max(ends)) + 1
    first = max(math.floor(min(ends)) - 1, last - _MOST_MOMENTS // steps)
    return np.arange(first * steps, last * steps + 1) / steps


def _nearest_number(values: Floats, now: Floats, profile: Profile | None) -> tuple[Floats, Floats]:
    """Measure a change by the share of the training rows that it passes (Ustun et al., 2019)."""
    knots, shares = np.zeros(1), np.zeros(1)
    if profile and profile.span:
        knots = np.r_[profile.span[0], profile.variable.cuts or (), profile.span[1]].clip(
            *profile.span
        )
        shares = np.cumsum([0, *profile.counts[: len(knots) - 1]]) / (sum(profile.counts) or 1)
        if profile.variable.cuts and not profile.variable.has_intervals:  # each state is one number
            knots = np.array(profile.variable.states[: len(knots) - 1], float)
            shares = (shares[1:] + shares[:-1]) / 2
    known = np.isfinite(now)
    now = np.where(known, now, np.interp(0.5, shares, knots))
    after = values.searchsorted(now).clip(0, len(values) - 1)
    before = (after - 1).clip(0)
    new = np.where(now - values[before] <= values[after] - now, values[before], values[after])
    passed = abs(np.interp(new, knots, shares) - np.interp(now, knots, shares))
    size = abs(new - now) / (abs(new - now) + np.ptp(knots) + 1)  # which only settles ties
    return new, np.where(known, passed, 1.0) + 1e-6 * size


def _nearest_state(
    variable: Variable, states: Ints, now: Codes, field: Field, is_ordered: bool
) -> tuple[np.ndarray, Floats]:
    """Take the commonest category, at a distance of 1; of ordered ones, the fewest steps away."""
    counts = np.array(field.profile.counts if field.profile else [1.0])
    shares = np.pad(counts / max(counts.sum(), 1), (0, len(variable.states)))[states]
    steps = abs(states - np.arange(len(variable.states))[:, None]) if is_ordered else None
    labels = np.fromiter(variable.states, object)
    if steps is None:
        new, distance = states[shares.argmax()], 1 - 1e-6 * shares.max()
        return labels[np.full(len(now), new)], np.full(len(now), distance)
    distances = steps.min(axis=1) / len(variable.values)
    distances[len(variable.values) :] = 1
    return labels[states[steps.argmin(axis=1)][now]], distances[now]


class _Partial(NamedTuple):
    """Solutions in which the first few columns are decided."""

    rows: Ints
    outcomes: Codes  # by the fixed and the decided columns: (solutions, rules)
    chosen: Ints  # a class or `_KEPT` for each column: (solutions, columns)
    left: Ints  # the changes that may still be made
    distances: Floats

    def take(self, kept: Any) -> "_Partial":
        return _Partial(*(part[kept] for part in self))


@dataclass
class _Search:
    awards: Ints  # as `Card.awards`
    choices: Sequence[Choices]
    needed: float  # points, besides the base

    def run(self, settled: Codes) -> Ints:
        """Choose a class or `_KEPT` for each row and column, given the fixed columns' outcomes."""
        n_rows, n_columns = len(settled), len(self.choices)
        # For each depth: the outcomes by the later columns as they are, and the rules that they
        # test.
        self.later = [np.full_like(settled, PASSES)]
        for own in reversed(self.choices):
            self.later.insert(0, np.maximum(own.now, self.later[0]))
        tested = [own.outcomes.any(axis=0) | own.now.any(axis=0) for own in self.choices]
        self.tested = np.array(tested, np.float32).reshape(n_columns, len(self.awards))
        self.best, self.least = np.full((n_rows, n_columns), _KEPT), np.full(n_rows, np.inf)
        for count in range(1, n_columns + 1):
            rows = np.flatnonzero(self.least == np.inf)
            left, distances = np.full(len(rows), count), np.zeros(len(rows))
            self._extend(_Partial(rows, settled[rows], self.best[rows], left, distances), 0)
        return self.best

    def _extend(self, partial: _Partial, depth: int) -> None:
        for span in spans(len(partial.rows), _BATCH):
            some = partial.take(span)
            some = some.take(some.distances < self.least[some.rows])
            outcomes = np.maximum(some.outcomes, self.later[depth][some.rows])
            points = self.awards[np.arange(len(self.awards)), outcomes]
            reached = points.sum(axis=1) >= self.needed
            self._record(some.take(reached))
            if depth < len(self.choices):
                some = some.take(~reached & self._may_reach(some, points, depth))
                self._extend(self._branches(some, depth), depth + 1)

    def _may_reach(self, some: _Partial, points: Ints, depth: int) -> Bools:
        """Bound the total as if each changed column gave every rule that tests it its best."""
        ceilings = np.maximum.accumulate(self.awards[:, [NEUTRAL, FAILS, PASSES]], axis=1)[:, ::-1]
        room = (ceilings[np.arange(len(ceilings)), some.outcomes] - points).astype(np.float32)
        tested = self.tested[depth:]
        gains = np.sort(room @ tested.T, axis=1)[:, ::-1]
        by_column = (gains * (np.arange(len(tested)) < some.left[:, None])).sum(axis=1)
        gain = np.minimum(by_column, room @ tested.max(axis=0))
        return (points.sum(axis=1) + gain >= self.needed) & (some.left <= len(tested))

    def _branches(self, some: _Partial, depth: int) -> _Partial:
        own = self.choices[depth]
        kept = some._replace(outcomes=np.maximum(some.outcomes, own.now[some.rows]))
        places, classes = np.nonzero(np.isfinite(own.distances[some.rows]))
        rows, outcomes, chosen, left, distances = some.take(places)
        chosen[:, depth] = classes
        outcomes = np.maximum(outcomes, own.outcomes[classes])
        changed = rows, outcomes, chosen, left - 1, distances + own.distances[rows, classes]
        return _Partial(*map(np.concatenate, zip(changed, kept, strict=True)))

    def _record(self, solved: _Partial) -> None:
        order = np.lexsort((solved.distances, solved.rows))
        rows, firsts = np.unique(solved.rows[order], return_index=True)
        self.best[rows] = solved.chosen[order[firsts]]
        self.least[rows] = solved.distances[order[firsts]]

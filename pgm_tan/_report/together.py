"""The pairs of columns that act together in a model, each with a worked example."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from pgm_tan._data.schema.variables import Variable
from pgm_tan._network.model.effects import effect
from pgm_tan._network.model.model import Model
from pgm_tan._network.views.captions import is_whole, state_labels, visible
from pgm_tan._network.views.diagram import Link
from pgm_tan._support.limits import TooManyCells
from pgm_tan._support.types import Floats

LEAST_FACTOR = 1.5  # by which one column must change the other's effect on the odds
_COMMON = 0.03  # of the rows, for a category
_MOST_CATEGORIES = 5
_QUANTILES = (0.05, 0.5, 0.95)
# Two values must go together at least this share as often as chance would have it.
_LEAST_SUPPORT = 0.1


class Pair(NamedTuple):
    """Two columns, by their positions, and how they act together."""

    columns: frozenset[int]
    size: float  # a difference of differences of log odds
    names: str
    example: str


def acting_together(model: Model, links: Sequence[Link], label: int) -> list[Pair]:
    """Measure each arc that may change the odds of a class. The strongest come first."""
    schema, pairs = model.schema, dict[frozenset[int], Pair]()
    for link in links:
        if link.odds and schema.owners[link.parent] != schema.owners[link.child]:
            with suppress(TooManyCells):
                pair = _example(model, (link.child, link.parent), label)
                if pair and pair.size > pairs.get(pair.columns, pair._replace(size=0)).size:
                    pairs[pair.columns] = pair
    return sorted(pairs.values(), key=lambda pair: -pair.size)


def _example(model: Model, nodes: tuple[int, int], label: int) -> Pair | None:
    """Find the common values between which one column changes the other's effect most."""
    schema = model.schema
    variables, log_odds, shares = effect(model, [schema.nodes[node].name for node in nodes])
    shape = [len(variable.states) for variable in variables]
    logs, joint = log_odds.to_numpy()[:, label].reshape(shape), shares.to_numpy().reshape(shape)
    margins = joint.sum(axis=1), joint.sum(axis=0)
    supported = joint >= _LEAST_SUPPORT * np.outer(*margins)
    firsts, seconds = (
        combinations(_common(*own), 2) for own in zip(variables, margins, strict=True)
    )
    squares = [np.ix_(a, b) for a, b in product(firsts, seconds) if supported[np.ix_(a, b)].all()]
    sizes = [abs(np.diff(np.diff(logs[square], axis=0)).item()) for square in squares]
    if max(sizes, default=0) < math.log(LEAST_FACTOR):
        return None
    square = squares[int(np.argmax(np.round(sizes, 9)))]
    (start, end), (one, other) = (
        [state_labels(variable, is_whole(schema, node))[state] for state in states.ravel()]
        for variable, node, states in zip(variables, nodes, square, strict=True)
    )
    first, second = (visible(schema.title(node)) for node in nodes)
    here, there = (f"{float(f'{math.exp(x):.2g}'):,g}" for x in np.diff(logs[square], axis=0)[0])
    example = (
        f"Changing {first} from “{start}” to “{end}” multiplies the odds by {here} if {second} is "
        f"“{one}”, and by {there} if it is “{other}”."
    )
    columns = [schema.owners[node] for node in nodes]
    names = " with ".join(visible(schema.names[column]) for column in columns)
    return Pair(frozenset(columns), max(sizes), names, example)


def _common(variable: Variable, shares: Floats) -> list[int]:
    """Choose a low, a middle and a high bin, and the commonest of the other states."""
    bins, others = shares[: variable.n_ordered], np.arange(variable.n_ordered, len(shares))
    chosen = bins.cumsum().searchsorted(np.multiply(_QUANTILES, bins.sum())) if len(bins) else []
    others = np.arange(len(shares)) if len(bins) <= _MOST_CATEGORIES else others
    commonest = others[np.argsort(-shares[others], kind="stable")[:_MOST_CATEGORIES]]
    return sorted({*map(int, chosen), *commonest[shares[commonest] >= _COMMON].tolist()})

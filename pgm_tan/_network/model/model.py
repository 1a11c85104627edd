"""The record of a fitted classifier: its networks in the user's names, and its predictions."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._data.schema.changes import warn_of_changes
from pgm_tan._data.schema.encoding import Unseen, warn_of_unseen
from pgm_tan._data.schema.schema import Schema
from pgm_tan._data.tables.columns import Column
from pgm_tan._data.tables.frames import Table
from pgm_tan._data.tables.labels import label_array
from pgm_tan._data.tables.weights import UnitSummary
from pgm_tan._network.inference.chordal import ChordalNetwork, parent_information
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.inference.posteriors import log_posteriors, posteriors
from pgm_tan._network.inference.shapley import ShapleyTable, shapley_tables
from pgm_tan._network.model.card import Card
from pgm_tan._support.limits import TooManyCells
from pgm_tan._support.types import Codes, Floats, without_caches

Arc = tuple[Hashable, Hashable]

_FEW_ROWS = 4  # up to here, going value by value is quicker than setting up whole columns

# From the networks' log joints and their number to class scores, all of shape (classes, rows).
POOLINGS: dict[str, Callable[[Iterator[Floats], int], Floats]] = {
    "single": lambda joints, _: next(joints),
    "probabilities": lambda joints, _: reduce(np.logaddexp, joints),
    "logarithms": lambda joints, count: reduce(np.add, joints) / count,
}


@dataclass(frozen=True, eq=False)
class LabelledNetwork:
    """A network whose nodes are a schema's variables.

    People speak of their own columns, so outside of exports a band goes by its finer node's name.
    """

    schema: Schema
    dag: Dag
    # Where a learner tells them apart: the pairs of nodes that act on the log odds together, with
    # the size of that effect. Its other arcs only describe the attributes.
    interactions: Mapping[tuple[int, int], float] | None = None
    card: Card | None = None  # of a scorecard: the same log odds, as rules

    __getstate__ = without_caches

    @cached_property
    def shapley_tables(self) -> list[ShapleyTable]:
        """The tables that Shapley values and effects are read from. A player is an input column."""
        try:
            return shapley_tables(self.dag, self.schema.owners, self.dag.family_joints())
        except TooManyCells as error:
            raise TooManyCells(
                f"{error} For reasons and effects, use a graph with fewer parents to a node, or "
                "columns with fewer states."
            ) from None

    def class_scores(self, codes: Codes, threads: int = 1) -> Floats:
        """Compute log posteriors up to a constant for each row, shape (classes, rows)."""
        return self.card.class_scores(codes) if self.card else self.dag.class_scores(codes, threads)

    def name(self, node: int) -> Hashable:
        """What people call a node."""
        return self.schema.variables[self.schema.fine(node)].name

    def arcs(self) -> list[Arc]:
        """List the arcs between attributes."""
        between = ((a, b) for a, b in self.dag.arcs if self.dag.target not in (a, b))
        named = dict.fromkeys((self.name(a), self.name(b)) for a, b in between)
        return [(parent, child) for parent, child in named if parent != child]

    def strengths(self) -> dict[Arc, float]:
        """Measure every arc, those at the class too, by conditional mutual information."""
        joints, strengths = self.dag.family_joints(), dict[Arc, float]()
        for parent, child in self.dag.arcs:
            arc, axis = (self.name(parent), self.name(child)), self.dag.parents[child].index(parent)
            if arc[0] != arc[1]:
                strengths[arc] = strengths.get(arc, 0.0) + parent_information(joints[child], axis)
        return strengths

    def odds_arcs(self) -> dict[Arc, float] | None:
        """Give the arcs that change the odds, with their effects, if the learner told them."""
        if self.interactions is None:
            return None
        effects = {
            frozenset(map(self.name, pair)): size for pair, size in self.interactions.items()
        }
        return {arc: effects[frozenset(arc)] for arc in self.arcs() if frozenset(arc) in effects}


class Step(NamedTuple):
    """An arc that a search added, and the score then. Naive Bayes has None at both ends."""

    parent: Hashable
    child: Hashable
    score: float


class Histogram(NamedTuple):
    """Weights by bin. A value equal to a cut is in the lower bin."""

    cuts: tuple[float, ...]
    counts: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Model:
    """Networks over the same columns, and how they are pooled. One network is a pool of one."""

    networks: tuple[LabelledNetwork, ...]
    pooling: str = "single"  # what of the networks' joints is averaged: a key of `POOLINGS`
    history: tuple[Step, ...] = ()
    scores: tuple[Histogram, ...] | None = None  # of each class's probability on training rows
    learner: str = "Member"
    options: Mapping[str, Any] = field(default_factory=dict)  # as the model file has them
    units: UnitSummary | None = None  # of the training rows, if the learner held some out together

    __getstate__ = without_caches

    @classmethod
    def of(cls, schema: Schema, network: ChordalNetwork) -> "Model":
        """Make the model of one network over a schema's nodes."""
        return cls((LabelledNetwork(schema, Dag.of(network)),))

    @classmethod
    def pool(cls, members: Sequence["Model"], pooling: str) -> "Model":
        """Make one model of several."""
        return cls(tuple(member.network for member in members), pooling)

    @cached_property
    def schema(self) -> Schema:
        """The columns and the classes, which all networks share, with the first one's nodes."""
        return self.networks[0].schema

    @property
    def is_pooled(self) -> bool:
        """Whether this is an ensemble, even one of a single member."""
        return self.pooling != "single"

    @property
    def network(self) -> LabelledNetwork:
        """The only network."""
        if self.is_pooled:
            raise TypeError(f"{self.learner} pools several networks. Use one of its members_.")
        return self.networks[0]

    @property
    def is_counted(self) -> bool:
        """Whether this is augmented naive Bayes with counted tables, as its `options` tell."""
        smooths_counts = "alpha" in self.options and "structure" not in self.options
        return smooths_counts and self.options.get("parameters") != "discriminative"

    @property
    def card(self) -> Card | None:
        """The rules, if this is a scorecard."""
        return self.networks[0].card

    @cached_property
    def classes(self) -> np.ndarray:
        """The labels, shape (classes,)."""
        return label_array(self.schema.target.states)

    def member(self, number: int) -> "Model":
        """Take one network of a pool as a model of its own."""
        return Model((self.networks[number],))

    def arcs(self) -> list[Arc]:
        """List the arcs between attributes, in the order of the search if there was one."""
        return [(step.parent, step.child) for step in self.history[1:]] or self.network.arcs()

    def with_schemas(self, change: Callable[[Schema], Schema]) -> "Model":
        """Change how every network's columns are read."""
        return replace(
            self, networks=tuple(replace(n, schema=change(n.schema)) for n in self.networks)
        )

    def predict_proba(self, X: Table, threads: int = 1) -> Floats:
        """Compute each class's probability, shape (rows, classes)."""
        return posteriors(self.class_scores(X, threads), threads)

    def predict_log_proba(self, X: Table, threads: int = 1) -> Floats:
        """Compute the logarithm of `predict_proba`."""
        return log_posteriors(self.class_scores(X, threads))

    def predict(self, X: Table, threads: int = 1) -> np.ndarray:
        """Give each row's most probable class, shape (rows,); the earlier class wins a tie."""
        return self.classes[self.predict_proba(X, threads).argmax(axis=1)]

    def predict_one(self, row: Mapping[Any, Any]) -> dict[Any, float]:
        """Compute each class's probability for one row, summing its absent keys out."""
        scores = self._score_rows([self.schema.with_known_keys(row)])[:, 0].tolist()
        if (top := max(scores)) == -math.inf:
            raise impossible("The row")
        odds = [math.exp(score - top) for score in scores]
        total = sum(odds)
        return {label: each / total for label, each in zip(self.schema.target.states, odds)}  # noqa: B905

    def class_scores(self, X: Table, threads: int = 1) -> Floats:
        """Compute log posteriors up to a constant for each row, shape (classes, rows)."""
        schema = self.schema
        frame = schema.select(X, self.learner)
        # Dates are read a column at a time, since all of them together show the order of their
        # parts.
        if len(frame) == 1 or (0 < len(frame) <= _FEW_ROWS and not schema.has_dates):
            rows = frame.to_numpy(object).tolist()
            names = frame.columns.tolist()
            scores = self._score_rows([dict(zip(names, r, strict=True)) for r in rows])
        else:
            columns = schema.read(frame, threads)
            codes, unseen = schema.encode(columns, threads)
            scores = self._pooled(codes, lambda own: own.encode(columns, threads), threads)
            warn_of_unseen(unseen)
            warn_of_changes(schema, columns, codes)
        if any(network.dag.has_zeros for network in self.networks):
            require_possible(scores, frame.index)
        return scores

    def score_columns(self, columns: Sequence[Column], threads: int = 1) -> tuple[Floats, Unseen]:
        """Compute `class_scores`, unchecked, from what the schema has read."""
        codes, unseen = self.schema.encode(columns, threads)
        return self._pooled(codes, lambda own: own.encode(columns, threads), threads), unseen

    def _score_rows(self, rows: Sequence[Mapping[Any, Any]]) -> Floats:
        values = [self.schema.read_row(row) for row in rows]
        codes, unseen = self.schema.encode_rows(values)
        warn_of_unseen(unseen)
        if self.card and any(node.name not in values[0] for node in self.schema.observed):
            return self.network.dag.class_scores(codes, 1)  # the rules cannot sum a column out
        return self._pooled(codes, lambda own: own.encode_rows(values), 1)

    def _pooled(
        self, codes: Codes, encode: Callable[[Schema], tuple[Codes, Unseen]], threads: int
    ) -> Floats:
        """Score the first network's codes, and those of any member that has other bins."""
        joints = (
            n.class_scores(codes if n.schema is self.schema else encode(n.schema)[0], threads)
            for n in self.networks
        )
        return POOLINGS[self.pooling](joints, len(self.networks))


def require_possible(scores: Floats, index: pd.Index) -> None:
    """Refuse rows to which every class gives probability zero."""
    rows = np.flatnonzero(scores.max(axis=0) == -np.inf)
    if len(rows):
        others = f", like {len(rows) - 1:,} more," if len(rows) > 1 else ""
        raise impossible(f"Row {index[rows[:1]].tolist()[0]!r}{others}")


def impossible(subject: str) -> ValueError:
    """Make the error for values that the network rules out."""
    return ValueError(
        f"{subject} is impossible: the network gives these values together a probability of zero. "
        "Correct one of them, or leave it out."
    )

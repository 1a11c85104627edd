"""A network in the user's names and states."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

from pgm_tan._inference.dag import Dag
from pgm_tan._inference.marginals import parent_information
from pgm_tan._inference.shapley import ShapleyTable, shapley_tables
from pgm_tan._model.card import Card
from pgm_tan._schema.schema import Schema
from pgm_tan._support.arrays import Codes, Floats
from pgm_tan._support.limits import TooManyCells
from pgm_tan._support.records import without_caches

Arc = tuple[Hashable, Hashable]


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

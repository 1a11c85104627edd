"""A network of any shape, as it was learned or drawn, with the class as its last node."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pgm_tan._network.inference.chordal import (
    ChordalNetwork,
    Parents,
    families_of,
    family_marginals,
    log_of,
    parents_are_joined,
    parents_first,
)
from pgm_tan._network.inference.factors import (
    Factor,
    count_cells,
    elimination_order,
    normalise,
    sum_product,
    triangulate,
)
from pgm_tan._network.inference.posteriors import log_joint
from pgm_tan._network.inference.rowwise import EliminationPlan, eliminate_rows, make_plan
from pgm_tan._support.kernels import bare_kernel
from pgm_tan._support.types import Codes, Floats, Ints, without_caches

MAX_CHORDAL_CELLS = 4_000_000
MAX_MARGINAL_CELLS = 4_000_000  # summed for one exact marginal, of which each node needs its own
_DRAWN_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class Dag:
    """Any acyclic network over the attributes and the class."""

    parents: Parents  # the class too, where it is a parent, and then first
    tables: tuple[Floats, ...]  # each (*parents' states, states)

    __getstate__ = without_caches

    def __post_init__(self) -> None:
        for table in self.tables:
            table.flags.writeable = False

    @classmethod
    def of(cls, network: ChordalNetwork) -> "Dag":
        """Spell out the arcs from the class."""
        parents = tuple((len(network.parents), *map(int, group)) for group in network.parents)
        return cls((*parents, ()), (*network.tables, network.prior))

    @property
    def target(self) -> int:
        """The position of the class."""
        return len(self.parents) - 1

    @property
    def arcs(self) -> list[tuple[int, int]]:
        """Every arc as a parent and a child."""
        return [(parent, child) for child, group in enumerate(self.parents) for parent in group]

    @cached_property
    def n_states(self) -> list[int]:
        """The number of states of each node."""
        return [table.shape[-1] for table in self.tables]

    @cached_property
    def has_zeros(self) -> bool:
        """Whether some rows may be impossible."""
        return not all(table.all() for table in self.tables)

    @cached_property
    def is_augmented(self) -> bool:
        """Whether the arcs are those of a `ChordalNetwork` as they stand."""
        *groups, above_class = self.parents
        from_class = not above_class and all(group[:1] == (self.target,) for group in groups)
        return from_class and parents_are_joined(tuple(group[1:] for group in groups))

    @cached_property
    def chordal(self) -> ChordalNetwork | None:
        """The same joint distribution on a chordal graph, unless its tables would be too large."""
        if self.is_augmented:
            parents = tuple(group[1:] for group in self.parents[:-1])
            return ChordalNetwork(self.tables[-1], parents, self.tables[:-1])
        joined = triangulate(families_of(self.parents), self.n_states)
        if count_cells(joined, self.n_states) > MAX_CHORDAL_CELLS:
            return None
        return normalise(self.factors, self.n_states)

    @cached_property
    def factors(self) -> list[Factor]:
        """Each node's table as a factor."""
        pairs = zip(families_of(self.parents), self.tables, strict=True)
        return [Factor(family, log_of(table)) for family, table in pairs]

    def class_scores(self, codes: Codes, threads: int = 1) -> Floats:
        """Compute log P(class, observed attributes), shape (classes, rows)."""
        if self.chordal is not None:
            return log_joint(self.chordal, codes, threads)
        scores = eliminate_rows(self._plan, codes, threads)
        hard = np.isnan(scores[0])  # each of these gets an order of its own, and more room
        distinct, copies = np.unique(codes[:, hard], axis=1, return_inverse=True)
        answers = np.empty((len(scores), distinct.shape[1]))
        for number, row in enumerate(distinct.T.tolist()):
            observed = {node: code for node, code in enumerate(row) if code < self.n_states[node]}
            answers[:, number] = self.log_marginal([self.target], observed)
        scores[:, hard] = answers[:, copies.ravel()]
        return scores

    def log_marginal(
        self, asked: Sequence[int], observed: Mapping[int, int], likelihoods: Sequence[Factor] = ()
    ) -> Floats:
        """Compute the log probability of the evidence with each joint state of some nodes."""
        informed = (node for factor in likelihoods for node in factor.nodes)
        # A node below all of these sums to 1.
        relevant = [self.factors[node] for node in self.ancestry([*asked, *observed, *informed])]
        return sum_product([factor.given(observed) for factor in (*relevant, *likelihoods)], asked)

    def family_joints(self) -> list[Floats]:
        """Compute the joint probability of each node and its parents, shaped like its table.

        Where the parents' exact marginal is out of reach, it is that of rows drawn with a seed.
        """
        if self.is_augmented and self.chordal is not None:
            return [*family_marginals(self.chordal), self.tables[-1]]
        rng = np.random.default_rng(0)
        drawn = cache(lambda: draw_rows(self.parents, self.tables, _DRAWN_ROWS, rng))

        @cache
        def marginal(nodes: tuple[int, ...]) -> Floats:
            if self._cells_to_sum(nodes) <= MAX_MARGINAL_CELLS:
                return np.exp(self.log_marginal(nodes, {}))
            return shares(drawn(), nodes, self.n_states)

        pairs = zip(self.parents, self.tables, strict=True)
        return [np.expand_dims(marginal(group), -1) * table for group, table in pairs]

    def _cells_to_sum(self, kept: Sequence[int]) -> int:
        sizes = {node: self.n_states[node] for node in self.ancestry(kept)}
        order = elimination_order((self.factors[node].nodes for node in sizes), sizes, kept)
        return sum(math.prod(sizes[n] for n in (node, *others)) for node, others in order.items())

    def ancestry(self, nodes: Iterable[int]) -> list[int]:
        """List some nodes and all that lie above them."""
        found, latest = set[int](), set(nodes)
        while latest:
            found |= latest
            latest = {parent for node in latest for parent in self.parents[node]} - found
        return sorted(found)

    @cached_property
    def _plan(self) -> EliminationPlan:
        return make_plan(self.factors)


def draw_rows(
    parents: Parents, tables: Sequence[Floats], n_rows: int, rng: np.random.Generator
) -> Codes:
    """Draw codes of shape (nodes, rows), each node from its table given its parents' codes."""
    n_states = np.array([table.shape[-1] for table in tables], np.int64)
    codes = np.empty((len(parents), n_rows), np.min_scalar_type(n_states.max()))
    for node in parents_first(parents):
        ends, group = tables[node].cumsum(axis=-1).ravel(), np.array(parents[node], np.int64)
        _draw_node(codes, node, group, n_states, ends, rng.random(n_rows))
    return codes


@bare_kernel
def _draw_node(
    codes: Codes, node: int, parents: Ints, n_states: Ints, ends: Floats, uniforms: Floats
) -> None:
    """Bisect each row's line of the table for the first running sum above its uniform number."""
    size = n_states[node]
    for row in range(len(uniforms)):
        line = 0
        for k in range(len(parents)):
            line = line * n_states[parents[k]] + codes[parents[k], row]
        cell, left = line * size, size
        # Scaled to the line's own sum, so that rounding never reaches a state of probability 0.
        drawn = uniforms[row] * ends[cell + size - 1]
        while left > 1:
            half = left // 2
            cell += half * (ends[cell + half - 1] <= drawn)
            left -= half
        codes[node, row] = cell - line * size


def shares(codes: Codes, nodes: Sequence[int], n_states: Sequence[int]) -> Floats:
    """Find the share of drawn rows in each joint state of some nodes."""
    shape = [n_states[node] for node in nodes]
    cells = np.ravel_multi_index(tuple(codes[list(nodes)]), shape)
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape) / len(cells)


def family_shares(codes: Codes, parents: Parents, n_states: Sequence[int]) -> list[Floats]:
    """Estimate `Dag.family_joints` from drawn rows."""
    return [shares(codes, family, n_states) for family in families_of(parents)]

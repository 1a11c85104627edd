"""How true a network is to some rows, in what it says of one column or of two.

Each column's states are grouped in six, by the training rows: sixths for a number, else the five
commonest states and the rest. A number's special codes and its state for missing values are a
seventh group. Missing values that are summed out are in no group.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pgm_tan._data.binning.cuts import group_states
from pgm_tan._data.schema.schema import Schema, group_label
from pgm_tan._network.inference.conditioning import class_conditionals
from pgm_tan._network.inference.dag import Dag, draw_rows
from pgm_tan._network.model.effects import ranked_importances
from pgm_tan._network.model.model import LabelledNetwork, Model
from pgm_tan._support.limits import TooManyCells
from pgm_tan._support.types import Codes, Floats, Ints

N_GROUPS = 6
FEWEST_ROWS = 200  # of a group, for its class error
PAIRED_COLUMNS = 10
_WIDTH = N_GROUPS + 1
_DRAWN_ROWS = 30_000  # which give a pair error to about 0.01


class GroupCounts(NamedTuple):
    """Labelled rows by group, which add up over the parts of a table."""

    observed: Ints  # (nodes read from columns, groups, classes)
    predicted: Floats  # the same shape: the sums of the rows' probabilities
    pairs: Ints  # (pairs of important columns, groups, groups)

    def plus(self, other: "GroupCounts | None") -> "GroupCounts":
        """Add another part's counts."""
        return GroupCounts(*map(np.add, self, other)) if other else self


class ClassError(NamedTuple):
    """One class's probability within one group of a column's states."""

    column: Hashable
    group: str  # in words, with the node's name
    label: Any
    rows: int
    network: float  # given the group alone
    predicted: float  # the mean of the rows' own probabilities
    observed: float  # the share of the rows' labels

    @property
    def error(self) -> float:
        """How far the network is from its own answers for these rows."""
        return abs(self.network - self.predicted)


class PairError(NamedTuple):
    """The joint of two grouped columns, with the cell that the network misjudges most."""

    columns: tuple[Hashable, ...]
    error: float  # the total variation between the network's joint and the rows'
    rows: int
    n_cells: int
    cell: str  # in words
    network: float
    observed: float


class _Grouping(NamedTuple):
    groups: list[Ints]  # for each node that is read from a column, each state's group
    pairs: list[tuple[int, int]]


_groupings = WeakKeyDictionary[LabelledNetwork, _Grouping]()  # made once for all parts of a table


def count_groups(model: Model, codes: Codes, labels: Ints, proba: Floats) -> GroupCounts | None:
    """Count the rows whose label is a class, if there are any and the model is one network."""
    n_classes = proba.shape[1]
    if model.is_pooled or not (labelled := labels < n_classes).any():
        return None
    grouping, labels, by_class = _grouping(model), labels[labelled], proba[labelled].T.copy()
    groups = _groups_of(codes[:, labelled], grouping)
    cells = (_WIDTH + 1) * n_classes
    observed = [np.bincount(g * np.int64(n_classes) + labels, minlength=cells) for g in groups]
    predicted = [[np.bincount(g, p, _WIDTH + 1) for p in by_class] for g in groups]
    return GroupCounts(
        np.reshape(observed, (len(groups), -1, n_classes))[:, :-1],
        np.swapaxes(predicted, 1, 2)[:, :-1],
        _count_pairs(groups, grouping),
    )


def class_errors(model: Model, counts: GroupCounts) -> Iterator[ClassError]:
    """Compare each class in each group of 200 rows or more. The largest is the class error."""
    schema, groups = model.schema, _grouping(model).groups
    log_prior, given = class_conditionals(model.network.dag, [[n] for n in range(len(groups))], {})
    for node in range(len(schema.observed)):
        joint = (given[node] @ np.eye(_WIDTH)[groups[node]]).T * np.exp(log_prior)
        rows, column = counts.observed[node].sum(axis=1), schema.names[schema.owners[node]]
        for g in np.flatnonzero((rows >= FEWEST_ROWS) & joint.any(axis=1)):
            words = _in_words(schema, node, groups[node], g)
            shares = joint[g], counts.predicted[node, g], counts.observed[node, g]
            for c, label in enumerate(schema.target.states):
                yield ClassError(column, words, label, rows[g], *(s[c] / s.sum() for s in shares))


def pair_errors(model: Model, counts: GroupCounts, exact: bool = True) -> Iterator[PairError]:
    """Compare each pair of the ten most important columns. The largest is the pair error.

    The network's joints are exact, or for speed those of rows drawn from it.
    """
    schema, grouping, dag = model.schema, _grouping(model), model.network.dag
    if exact:
        joints = _exact_joints(dag, grouping)
    else:
        joints = list(_count_pairs(_groups_of(_drawn(dag), grouping), grouping) / _DRAWN_ROWS)
    for pair, joint, table in zip(grouping.pairs, joints, counts.pairs, strict=True):
        if rows := table.sum():
            differences = abs(table / rows - joint)
            cell = np.unravel_index(
                np.where(joint + table > 0, differences, -1).argmax(), differences.shape
            )
            ends = zip(pair, cell, strict=True)
            yield PairError(
                columns=tuple(schema.names[schema.owners[node]] for node in pair),
                error=differences.sum() / 2,
                rows=rows,
                n_cells=int(np.count_nonzero(joint)),
                cell=" and ".join(_in_words(schema, n, grouping.groups[n], g) for n, g in ends),
                network=joint[cell],
                observed=table[cell] / rows,
            )


def _grouping(model: Model) -> _Grouping:
    if (network := model.network) not in _groupings:
        schema, drawn, groups = network.schema, cache(lambda: _drawn(network.dag)), []
        for node, variable in enumerate(schema.observed):
            profile = schema.fields[schema.owners[node]].profile
            if profile and profile.variable == variable:
                weights = np.r_[profile.counts, profile.n_missing][: len(variable.states)]
            else:  # a part of a date, or a network from elsewhere
                weights = np.bincount(drawn()[node], minlength=len(variable.states)) * 1.0
            in_bins = weights[: variable.n_ordered].sum() or 1
            groups.append(group_states(weights, variable.n_ordered, N_GROUPS, in_bins))
        try:
            ranked = ranked_importances(model).index.tolist()
        except TooManyCells:  # a family too large for Shapley values
            ranked = schema.needed_names
        nodes = [schema.owners.index(schema.names.index(n)) for n in ranked[:PAIRED_COLUMNS]]
        _groupings[network] = _Grouping(groups, list(combinations(nodes, 2)))
    return _groupings[network]


def _drawn(dag: Dag) -> Codes:
    return draw_rows(dag.parents, dag.tables, _DRAWN_ROWS, np.random.default_rng(0))


def _groups_of(codes: Codes, grouping: _Grouping) -> list[Codes]:
    """Turn states into groups, and a missing value into the number after the last group."""
    lookups = (np.r_[groups, _WIDTH].astype(np.uint8) for groups in grouping.groups)
    return [lookup.take(codes[node]) for node, lookup in enumerate(lookups)]


def _count_pairs(groups: Sequence[Codes], grouping: _Grouping) -> Ints:
    size = _WIDTH + 1
    tables = [np.bincount(groups[a] * size + groups[b], None, size**2) for a, b in grouping.pairs]
    return np.array(tables, np.int64).reshape(-1, size, size)[:, :-1, :-1]


def _exact_joints(dag: Dag, grouping: _Grouping) -> list[Floats]:
    """Hang each node's group below it, so that no table has the fine states of both ends."""
    first, tables = len(dag.parents), [np.eye(_WIDTH)[groups] for groups in grouping.groups]
    wider = Dag((*dag.parents, *((node,) for node in range(len(tables)))), (*dag.tables, *tables))
    return [np.exp(wider.log_marginal([first + a, first + b], {})) for a, b in grouping.pairs]


def _in_words(schema: Schema, node: int, groups: Ints, group: int | np.integer) -> str:
    variable, states = schema.nodes[node], np.flatnonzero(groups == group).tolist()
    subject = repr(variable.name) if variable.name in schema.names else schema.title(node)
    verb = "is in" if states[-1] < variable.n_ordered else "is"
    return f"{subject} {verb} {group_label(variable, states)}"

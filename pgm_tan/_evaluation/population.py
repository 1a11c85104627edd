"""How true a network is to some rows, in what it says of one column or of two.

Each column's states are grouped in six, by the training rows: sixths for a number, else the five
commonest states and the rest. A number's special codes and its state for gaps are a seventh group.
Gaps that are summed out are in no group.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from pgm_tan._inference.conditioning import class_conditionals
from pgm_tan._inference.dag import Dag
from pgm_tan._inference.sampling import draw_rows
from pgm_tan._model.importance import ranked_importances
from pgm_tan._model.labelled import LabelledNetwork
from pgm_tan._model.model import Model
from pgm_tan._schema.band_nodes import group_label
from pgm_tan._schema.variables import Variable
from pgm_tan._support.arrays import Codes, Floats, Ints
from pgm_tan._tables.columns import Column

N_GROUPS = 6
FEWEST_ROWS = 200  # of a group, for its class error
PAIRED_COLUMNS = 10
_WIDTH = N_GROUPS + 1
_CLASS_COLUMNS = "column node group label rows network predicted observed drift"
_PAIR_COLUMNS = "column other group other_group error rows cells network observed drift"


class GroupCounts(NamedTuple):
    """Labelled rows by group, which add up over the parts of a table."""

    observed: Ints  # (nodes read from columns, groups, classes)
    predicted: Floats  # the same shape: the sums of the rows' probabilities
    pairs: Ints  # (pairs of important columns, groups, groups)

    def plus(self, other: "GroupCounts | None") -> "GroupCounts":
        """Add another part's counts."""
        return GroupCounts(*map(np.add, self, other)) if other else self


class _Grouping(NamedTuple):
    groups: list[Ints]  # for each node that is read from a column, each state's group
    training: list[Floats | None]  # the rows in each of its groups, where the model keeps them
    pairs: list[tuple[int, int]]


_groupings = WeakKeyDictionary[LabelledNetwork, _Grouping]()  # made once for all parts of a table


def count_groups(
    model: Model, columns: Sequence[Column], labels: Ints, proba: Floats
) -> GroupCounts | None:
    """Count the rows whose label is a class, if there are any and the model is one network."""
    n_classes = proba.shape[1]
    if model.is_pooled or not (labelled := labels < n_classes).any():
        return None
    grouping, labels, by_class = _grouping(model), labels[labelled], proba[labelled].T.copy()
    groups = _groups_of(model.schema.encode(columns)[0][:, labelled], grouping)
    cells = (_WIDTH + 1) * n_classes
    observed = [np.bincount(g * np.int64(n_classes) + labels, minlength=cells) for g in groups]
    predicted = [[np.bincount(g, p, _WIDTH + 1) for p in by_class] for g in groups]
    return GroupCounts(
        np.reshape(observed, (len(groups), -1, n_classes))[:, :-1],
        np.swapaxes(predicted, 1, 2)[:, :-1],
        _count_pairs(groups, grouping),
    )


def class_errors(model: Model, counts: GroupCounts) -> pd.DataFrame:
    """Give a line for each class in each group of 200 rows or more.

    Its ``error`` is the gap between the ``network``'s P(class | group) and the mean of the rows'
    own probabilities, ``predicted``. The largest is the class error. ``observed`` is by the labels.
    """
    schema, grouping, lines = model.schema, _grouping(model), []
    nodes = range(len(schema.observed))
    log_prior, conditionals = class_conditionals(model.network.dag, [[n] for n in nodes], {})
    for node, variable in enumerate(schema.observed):
        joint = (conditionals[node] @ np.eye(_WIDTH)[grouping.groups[node]]).T * np.exp(log_prior)
        rows, column = counts.observed[node].sum(axis=1), schema.names[schema.owners[node]]
        drift = _drift(grouping, counts, node)
        for g in np.flatnonzero((rows >= FEWEST_ROWS) & joint.any(axis=1)):
            where = column, variable.name, _name(variable, grouping.groups[node], g)
            sums = counts.predicted[node, g], counts.observed[node, g]
            shares = zip(joint[g] / joint[g].sum(), *(each / rows[g] for each in sums), strict=True)
            for label, figures in zip(schema.target.states, shares, strict=True):
                lines.append((*where, label, rows[g], *figures, drift))
    table = _table(lines, _CLASS_COLUMNS)
    return table.assign(error=(table["network"] - table["predicted"]).abs())


def pair_errors(model: Model, counts: GroupCounts, n_drawn: int | None = None) -> pd.DataFrame:
    """Give a line for each pair of the ten most important columns, with its most misjudged cell.

    Its ``error`` is the total variation between the network's joint and the rows'. The largest is
    the pair error. The joints are exact, or for speed those of ``n_drawn`` rows from the network.
    """
    schema, grouping, dag, lines = model.schema, _grouping(model), model.network.dag, []
    if n_drawn is None:
        joints = _exact_joints(dag, grouping)
    else:
        drawn = _groups_of(
            draw_rows(dag.parents, dag.tables, n_drawn, np.random.default_rng(0)), grouping
        )
        joints = list(_count_pairs(drawn, grouping) / n_drawn)
    for pair, joint, table in zip(grouping.pairs, joints, counts.pairs, strict=True):
        if rows := table.sum():
            gaps = abs(table / rows - joint)
            cell = np.unravel_index(gaps.argmax(), gaps.shape)
            ends = zip(pair, cell, strict=True)
            lines.append(
                (
                    *(schema.names[schema.owners[node]] for node in pair),
                    *(_name(schema.nodes[node], grouping.groups[node], g) for node, g in ends),
                    *(
                        gaps.sum() / 2,
                        rows,
                        np.count_nonzero(joint),
                        joint[cell],
                        table[cell] / rows,
                    ),
                    sum(_drift(grouping, counts, node) for node in pair),
                )
            )
    return _table(lines, _PAIR_COLUMNS)


def _grouping(model: Model) -> _Grouping:
    if (network := model.network) not in _groupings:
        schema, groups, training = network.schema, [], list[Floats | None]()
        drawn = draw_rows(network.dag.parents, network.dag.tables, 10_000, np.random.default_rng(0))
        for node, variable in enumerate(schema.observed):
            profile = schema.fields[schema.owners[node]].profile
            if is_kept := profile is not None and profile.variable == variable:
                weights = np.r_[profile.counts, profile.gaps][: len(variable.states)]
            else:  # a part of a date, or a network from elsewhere
                weights = np.bincount(drawn[node], minlength=len(variable.states)) * 1.0
            groups.append(_group_states(variable, weights))
            training.append(np.bincount(groups[-1], weights, _WIDTH) if is_kept else None)
        leading = ranked_importances(model).index[:PAIRED_COLUMNS]
        nodes = [schema.owners.index(schema.names.index(name)) for name in leading]
        _groupings[network] = _Grouping(groups, training, list(combinations(nodes, 2)))
    return _groupings[network]


def _group_states(variable: Variable, weights: Floats) -> Ints:
    if not variable.n_ordered:
        return np.minimum(np.argsort(-weights, kind="stable").argsort(), N_GROUPS - 1)
    bins, groups = weights[: variable.n_ordered], np.full(len(weights), N_GROUPS)
    middles = (bins.cumsum() - bins / 2) / (bins.sum() or 1)
    groups[: len(bins)] = np.minimum(middles * N_GROUPS, N_GROUPS - 1)
    return groups


def _groups_of(codes: Codes, grouping: _Grouping) -> list[Codes]:
    """Turn states into groups, and a gap into the number after the last group."""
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


def _drift(grouping: _Grouping, counts: GroupCounts, node: int) -> float:
    """The total variation of a node's groups from those in training, or 0 if they are not kept."""
    before, now = grouping.training[node], counts.observed[node].sum(axis=1)
    if before is None or not (before.any() and now.any()):
        return 0.0
    return float(abs(before / before.sum() - now / now.sum()).sum() / 2)


def _name(variable: Variable, groups: Ints, group: int | np.integer) -> str:
    return group_label(variable, np.flatnonzero(groups == group).tolist())


def _table(lines: list[tuple[object, ...]], header: str) -> pd.DataFrame:
    """Keep the first four columns, of names and labels, as they are, and make the rest numbers."""
    table = pd.DataFrame(lines, columns=header.split(), dtype=object)
    return table.astype(dict.fromkeys(table.columns[4:], float))

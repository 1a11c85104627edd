"""Exact Shapley values of a network's log odds, with absent attributes drawn from the network.

The log odds are a sum of tables, so the values add over those. A table gets one more state on each
axis, "absent", whose number is the code of a missing value. Its potential (Hart and Mas-Colell,
1989) is a table of that shape too, and a player's value is the fall in potential when the player is
absent.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, product

import numpy as np

from pgm_tan._network.inference.chordal import families_of
from pgm_tan._network.inference.dag import Dag
from pgm_tan._support.kernels import kernel, spans, thread_map, worthwhile
from pgm_tan._support.limits import check_cells
from pgm_tan._support.types import Codes, Floats, Ints

# A mean over infinite log odds says nothing. So a zero counts as this share of the least
# probability that another class gives to the same cell.
RULED_OUT = 1e-6
_ROWS_AT_ONCE = 16_384


@dataclass(frozen=True)
class ShapleyTable:
    """One table's part in each class's score. Its tables have shape (*states + 1, classes)."""

    nodes: Ints  # the attributes, with those of one player side by side
    players: Ints  # of each of the nodes
    means: Floats  # the part, averaged over the absent attributes
    potential: Floats

    @property
    def baseline(self) -> Floats:
        """The mean with every attribute absent, shape (classes,)."""
        return self.means[(-1,) * len(self.nodes)]


def shapley_tables(
    dag: Dag, players: Sequence[int], joints: Sequence[Floats]
) -> list[ShapleyTable]:
    """Prepare each table that has the class, given the joint probability of each family."""
    families = [(n, f) for n, f in enumerate(families_of(dag.parents)) if dag.target in f]
    cells = sum(math.prod(dag.n_states[node] + 1 for node in family) for _, family in families)
    check_cells(2 * cells, "Shapley values")
    tables = []
    for node, family in families:
        # An attribute of one state changes nothing, and left out it gets exactly 0.
        varying = (n for n in family if n != dag.target and dag.n_states[n] > 1)
        nodes = sorted(varying, key=players.__getitem__)
        kept = [family.index(n) for n in (*nodes, dag.target)]
        shape = [dag.n_states[n] for n in (*nodes, dag.target)]
        table, joint = (
            np.moveaxis(each, kept, range(len(kept))).reshape(shape)
            for each in (dag.tables[node], joints[node])
        )
        owners = np.array([players[n] for n in nodes], np.int64)
        means = _means(_finite_logs(table), joint.sum(axis=-1))
        tables.append(
            ShapleyTable(np.array(nodes, np.int64), owners, means, _potential(means, owners))
        )
    return tables


def add_shapley_values(
    values: Floats,
    tables: Sequence[ShapleyTable],
    codes: Codes,
    label: Ints,
    against: Ints,
    threads: int = 1,
) -> None:
    """Add to ``values``, shape (players, rows), those of the log odds between each row's classes.

    ``codes`` has shape (attributes, rows). A missing value is absent from every coalition, and gets
    0.
    """
    flat = [
        (t.potential.reshape(-1, len(t.baseline)), t.nodes, t.players, np.array(t.means.shape) - 1)
        for t in tables
    ]

    def fill(rows: slice) -> None:
        for table in flat:
            _add_potential_differences(values, codes, label, against, rows.start, rows.stop, *table)

    thread_map(fill, spans(len(label), _ROWS_AT_ONCE), worthwhile(threads, codes.size))


def _finite_logs(table: Floats) -> Floats:
    least = table.min(axis=-1, keepdims=True, where=table > 0, initial=1.0)
    return np.log(np.where(table > 0, table, least)) + math.log(RULED_OUT) * (table == 0)


def _means(logs: Floats, joint: Floats) -> Floats:
    """Average a table, shape (*states, classes), over each subset of its attributes."""
    means = np.empty((*(size + 1 for size in joint.shape), logs.shape[-1]))
    for absent in product((False, True), repeat=joint.ndim):
        drawn = [axis for axis, gone in enumerate(absent) if gone]
        probabilities = joint.sum(axis=tuple(axis for axis, gone in enumerate(absent) if not gone))
        cells = tuple(-1 if gone else slice(-1) for gone in absent)
        means[cells] = np.tensordot(probabilities, logs, (range(len(drawn)), drawn))
    return means


def _potential(means: Floats, players: Ints) -> Floats:
    """Add up, over the coalitions present in each cell, their dividends shared among them."""
    sizes = iter(means.shape)
    joined = [math.prod(next(sizes) for _ in nodes) for _, nodes in groupby(players)]
    table = means.reshape(*joined, -1).copy()
    views = [np.moveaxis(table, axis, 0) for axis in range(len(joined))]
    for view in views:
        view[:-1] -= view[-1]
    present = sum(np.ix_(*(np.minimum(np.arange(size)[::-1], 1) for size in joined)))
    table /= np.maximum(present, 1)[..., None]
    for view in views:
        view[:-1] += view[-1]
    return table.reshape(means.shape)


@kernel
def _add_potential_differences(
    values: Floats,
    codes: Codes,
    label: Ints,
    against: Ints,
    start: int,
    stop: int,
    potential: Floats,
    nodes: Ints,
    players: Ints,
    absent: Ints,
) -> None:
    """Add potential[row's cell] - potential[that cell with a player absent] to the player's value.

    ``potential`` has shape (cells, classes), and is read as ``label``'s less ``against``'s.
    """
    for row in range(start, stop):
        first, second, cell = label[row], against[row], 0
        for k in range(len(nodes)):
            cell = cell * (absent[k] + 1) + codes[nodes[k], row]
        whole = potential[cell, first] - potential[cell, second]
        without, stride = cell, 1
        for k in range(len(nodes) - 1, -1, -1):
            without += (absent[k] - codes[nodes[k], row]) * stride
            stride *= absent[k] + 1
            if k == 0 or players[k - 1] != players[k]:
                rest = potential[without, first] - potential[without, second]
                values[players[k], row] += whole - rest
                without = cell

"""Classify rows with missing values by random pgmpy networks of 30 nodes, here and in pgmpy.

    python benchmarks/any_network.py [--rows 100000] [--gaps 0.2]

Nodes have 2 to 4 states, and a fifth of the cells that could be zero are. Our time includes
from_pgmpy and reading the table. pgmpy answers the first rows by variable elimination, and its
faster way to order that counts. Everything runs on one thread.
"""

import argparse
import time
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from common import hardware, print_table, seconds
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from threadpoolctl import threadpool_limits

from pgm_tan import from_pgmpy

N_NODES = 30
PGMPY_ROWS = 300


def random_network(most_parents: int, rng: np.random.Generator) -> DiscreteBayesianNetwork:
    network, sizes = DiscreteBayesianNetwork(), rng.integers(2, 5, N_NODES)
    for node in range(N_NODES):
        parents = rng.permutation(node)[: rng.integers(1, most_parents + 1)]
        table = rng.dirichlet(np.ones(sizes[node]), sizes[parents].prod()).T
        table *= (rng.random(table.shape) > 0.2) | (table == table.max(axis=0))
        name, above = f"n{node}", [f"n{parent}" for parent in parents]
        network.add_node(name)
        network.add_edges_from((parent, name) for parent in above)
        network.add_cpds(TabularCPD(name, sizes[node], table / table.sum(0), above, sizes[parents]))
    return network


def draw(network: DiscreteBayesianNetwork, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    states: dict[str, np.ndarray] = {}
    for name in nx.topological_sort(network):
        cpd = network.get_cpds(name)
        chances = np.moveaxis(cpd.values, 0, -1)[tuple(states[p] for p in cpd.variables[1:])]
        states[name] = (chances.cumsum(axis=-1) > rng.random((rows, 1))).argmax(axis=1)
    return pd.DataFrame(states)


def ours(network: DiscreteBayesianNetwork, target: str, X: pd.DataFrame) -> np.ndarray:
    return from_pgmpy(network, target).predict_proba(X)


def theirs(
    network: DiscreteBayesianNetwork, target: str, rows: list[dict], order: str
) -> np.ndarray:
    ask = partial(VariableElimination(network).query, elimination_order=order, show_progress=False)
    return np.array([ask([target], row).values for row in rows])


def measure(most_parents: int, n_rows: int, gaps: float) -> list[str]:
    rng = np.random.default_rng(most_parents)
    network = random_network(most_parents, rng)
    target = max(network, key=network.degree)
    X = draw(network, n_rows, rng).drop(columns=target)
    X = X.mask(rng.random(X.shape) < gaps)
    rows = [row.dropna().astype(int).to_dict() for _, row in X[:PGMPY_ROWS].iterrows()]
    found, times = ours(network, target, X[:PGMPY_ROWS]), []
    for order in ("greedy", "MinFill"):
        start = time.perf_counter()
        expected = theirs(network, target, rows, order)
        times.append((time.perf_counter() - start) / len(rows))
    own = seconds(partial(ours, network, target, X)) / n_rows
    figures = [f"{own * 1e6:,.2f}", f"{min(times) * 1e6:,.0f}", f"{min(times) / own:,.0f}"]
    return [str(len(network.edges)), *figures, f"{abs(found - expected).max():.0e}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--gaps", type=float, default=0.2, help="the share of cells hidden")
    options = parser.parse_args()
    print(f"Rows: {options.rows:,}. Machine: {hardware()}.")
    header = ["Arcs", "pgm_tan, µs a row", "pgmpy, µs a row", "Times as fast", "Largest difference"]
    with threadpool_limits(1):
        print_table(header, (measure(n, options.rows, options.gaps) for n in (2, 4, 6, 8)))


if __name__ == "__main__":
    main()

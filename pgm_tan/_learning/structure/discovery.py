"""A graph from one of pgmpy's structure learners, or from the user's own hand."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from importlib import import_module
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.base import clone

from pgm_tan._data.schema.variables import unused
from pgm_tan._learning.training.sample import Sample
from pgm_tan._network.inference.chordal import Parents
from pgm_tan._support.limits import check_cells
from pgm_tan._support.messages import listing, unknown


def discover_parents(structure: Any, sample: Sample, names: Sequence[Hashable]) -> Parents:
    """Find every node's parents. The class is the last node, and comes first among parents."""
    _import_learners()
    if isinstance(structure, str):
        if structure not in _NAMED:
            raise unknown("structure", structure, _NAMED)
        # Numbers for names, since pgmpy breaks ties in the order of sets, and text hashes vary.
        nodes: Sequence[Hashable] = range(len(names))
        data = _complete_table(sample, nodes)
        graph = _NAMED[structure](data.loc[:, (data.nunique() > 1)], len(names) - 1)
    elif isinstance(structure, nx.DiGraph | list | tuple | set):
        nodes, graph = names, structure
    else:
        nodes = _as_text(names)
        graph = _run(structure, _complete_table(sample, nodes))
    return _parents(graph, nodes)


@cache
def _import_learners() -> None:
    """Import the part of pgmpy that warns of its own deprecated insides, which we never use."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import_module("pgmpy.estimators")


def _as_text(names: Sequence[Hashable]) -> list[Hashable]:
    """Spell names out, since pgmpy's estimators refuse a mix of text and numbers."""
    taken = set(names)
    return [name if isinstance(name, str) else unused(str(name), taken) for name in names]


def _complete_table(sample: Sample, names: Sequence[Hashable]) -> pd.DataFrame:
    """Spell the rows out for pgmpy: a missing value as a state, and a weight as so many copies."""
    columns = [*sample.codes, sample.labels]
    if sample.weights is not None:
        if (sample.weights % 1).any():
            raise ValueError(
                "pgmpy's structure learners know no weights, so rows are repeated for them. "
                "Round sample_weight to whole numbers, or give the graph yourself."
            )
        check_cells(sample.weights.sum() * len(names), "Repeating rows by their weights")
        columns = [np.repeat(column, sample.weights.astype(int)) for column in columns]
    table = pd.DataFrame(dict(enumerate(pd.Categorical(c).rename_categories(str) for c in columns)))
    # An index of integers would hand out numpy's, on which pgmpy's counting fails.
    return table.set_axis(pd.Index(names, dtype=object, tupleize_cols=False), axis=1)


def _run(learner: Any, data: pd.DataFrame) -> Any:
    if isinstance(learner, type):
        return learner(data).estimate() if hasattr(learner, "estimate") else _run(learner(), data)
    if hasattr(learner, "fit"):
        return clone(learner).fit(data).causal_graph_
    if callable(learner):
        return learner(data)
    raise TypeError(
        f"structure must be one of {listing(_NAMED)}, a learner from pgmpy.causal_discovery, a "
        f"function from a DataFrame to a graph, a DiGraph or a list of arcs, not {learner!r}."
    )


def _parents(graph: Any, nodes: Sequence[Hashable]) -> Parents:
    if hasattr(graph, "to_dag"):
        graph = graph.to_dag()
    arcs = list(graph.edges() if isinstance(graph, nx.DiGraph) else graph)
    if not all(isinstance(arc, list | tuple) and len(arc) == 2 for arc in arcs):
        raise TypeError(
            f"Each arc of the structure must be a (parent, child) pair: {listing(arcs)}."
        )
    dag = nx.empty_graph(nodes, nx.DiGraph)
    dag.add_edges_from(arcs)
    positions = {node: position for position, node in enumerate(nodes)}
    for node in dag:
        if node not in positions:
            raise unknown("node in the structure:", node, nodes)
    if not nx.is_directed_acyclic_graph(dag):
        raise ValueError(f"The structure has a cycle. Remove one of {listing(nx.find_cycle(dag))}.")
    return tuple(
        tuple(sorted((positions[p] for p in dag.pred[node]), key=lambda p: (p + 1) % len(nodes)))
        for node in nodes
    )


def _tree(data: pd.DataFrame, root: int, **class_node: int) -> Any:
    """Learn a TAN if there is a class node, and else a Chow-Liu tree."""
    from pgmpy import causal_discovery

    if hasattr(causal_discovery, "TAN"):  # after pgmpy 1.1, where TreeSearch is deprecated
        kind = causal_discovery.TAN if class_node else causal_discovery.ChowLiu
        return _run(kind(root_node=root, n_jobs=1, show_progress=False, **class_node), data)
    from pgmpy.estimators import TreeSearch

    search = TreeSearch(data, root_node=root, n_jobs=1)
    return search.estimate("tan" if class_node else "chow-liu", show_progress=False, **class_node)


def _tan(data: pd.DataFrame, target: int) -> Any:
    if data.shape[1] < 3:
        return [(target, node) for node in range(target)]
    # Left to choose a root, pgmpy may take the class and then fail.
    tree = _tree(data, data.columns[0], class_node=target)
    return {*tree.edges(), *((target, node) for node in range(target))}


def _chow_liu(data: pd.DataFrame, target: int) -> Any:
    return _tree(data, target) if data.shape[1] > 1 else []


def _hill_climbing(data: pd.DataFrame, _: int) -> Any:
    from pgmpy.causal_discovery import HillClimbSearch

    return _run(HillClimbSearch("bic-d", return_type="dag", show_progress=False), data)


def _pc(data: pd.DataFrame, _: int) -> Any:
    from pgmpy.causal_discovery import PC

    return _run(PC("stable", "chi_square", return_type="dag", n_jobs=1, show_progress=False), data)


_NAMED: dict[str, Callable[[pd.DataFrame, int], Any]] = {
    "tan": _tan,
    "chow-liu": _chow_liu,
    "hc": _hill_climbing,
    "pc": _pc,
}

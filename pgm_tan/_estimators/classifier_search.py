"""Any learner of one network, with the protocol of pgmpy's structure learners."""

from collections.abc import Hashable, Sequence
from itertools import combinations, islice, permutations
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from pgm_tan._data.tables.frames import Table, as_frame, split_target
from pgm_tan._estimators.base import model_of
from pgm_tan._estimators.registry import make_network_learner
from pgm_tan._network.model.model import Arc, LabelledNetwork
from pgm_tan._support.messages import listing, unknown

_SCORED_BINS = 5


class ClassifierSearch(BaseEstimator):
    """A classifier's learner as one of the structure learners of ``pgmpy.causal_discovery``.

    Parameters
    ----------
    class_node : column
        The class.
    learner : str or classifier, default="boosted"
        A learner of one network, as in `learn_network`.
    expert_knowledge : pgmpy.causal_discovery.ExpertKnowledge, optional
        Required and forbidden edges, a search space and a temporal order. The graph obeys them all,
        or the error names the edges that the learner cannot obey.

    Attributes
    ----------
    causal_graph_ : pgmpy.base.DAG
        Over the table's own columns. It has the arcs of ``classifier_``, of which the knowledge may
        reverse some where that leaves the independencies as they are. The arcs are not causes.
    adjacency_matrix_ : DataFrame of shape (columns, columns)
        1 where the row is a parent of the column, and else 0.
    classifier_ : classifier
        The fitted learner.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import ClassifierSearch
    >>> search = ClassifierSearch("target", learner="ci-tan").fit(load_iris(as_frame=True).frame)
    >>> search.causal_graph_.out_degree("target"), search.adjacency_matrix_.shape
    (4, (5, 5))
    """

    def __init__(
        self, class_node: Hashable, learner: Any = "boosted", *, expert_knowledge: Any = None
    ) -> None:
        self.class_node = class_node
        self.learner = learner
        self.expert_knowledge = expert_knowledge

    def fit(self, X: Table, y: None = None) -> "ClassifierSearch":
        """Learn the graph.

        Parameters
        ----------
        X : DataFrame of shape (rows, columns)
            Raw values, the class among them.
        y : None
            Ignored, as in pgmpy.

        Examples
        --------
        >>> from pgm_tan import ClassifierSearch
        >>> days = [{"sky": "sun", "plan": "go"}, {"sky": "rain", "plan": "stay"}]
        >>> list(ClassifierSearch("plan", "nb").fit(days).causal_graph_.edges())
        [('plan', 'sky')]
        """
        from pgmpy.base import DAG

        columns = list(as_frame(X)[0].columns)
        required, forbidden = _read_knowledge(self.expert_knowledge, columns)
        # An edge that is allowed one way is learned either way, and then turned. Where that would
        # change the independencies, its columns are kept apart and the learner runs again.
        apart = {arc for arc in forbidden if arc[::-1] in forbidden and self.class_node not in arc}
        while True:
            learner = self._told(required, apart)
            learner.fit(*split_target(X, self.class_node))
            graph = _over_columns(model_of(learner).network, columns)
            arcs = _turned(graph, forbidden)
            wrong = {arc for arc in arcs if arc in forbidden}
            more = {arc for arc in wrong - apart if arc[::-1] not in required}
            at_class = any(self.class_node in arc for arc in wrong)
            if not more or at_class or "forbidden_arcs" not in learner.get_params():
                break
            apart |= more
        _refuse_breaches(learner, wrong, required - set(arcs))

        self.classifier_, self.causal_graph_ = learner, DAG()
        self.causal_graph_.add_nodes_from(columns)
        self.causal_graph_.add_edges_from(arcs)
        self.adjacency_matrix_ = nx.to_pandas_adjacency(self.causal_graph_, weight=None, dtype=int)
        self.n_features_in_ = len(columns)
        self.feature_names_in_ = np.fromiter(columns, object)
        return self

    def score(self, X: Table = None, true_graph: Any = None, metric: Any = None) -> Any:
        """Judge the graph by one of ``pgmpy.metrics``, against rows or against the true graph.

        Parameters
        ----------
        X : DataFrame of shape (rows, columns), optional
            A complete table of categories, or of numbers, goes to pgmpy as it is. Any other is made
            categorical, with a state for missing values and numbers and dates cut into fifths.
        true_graph : pgmpy.base.DAG, optional
        metric : str or metric, optional
            By default pgmpy's own: ``CorrelationScore`` for rows, and ``SHD`` for a graph.

        Returns
        -------
        float
            Or whatever else the metric gives.

        Examples
        --------
        >>> from pgmpy.base import DAG
        >>> from pgm_tan import ClassifierSearch
        >>> days = [{"sky": "sun", "plan": "go"}, {"sky": "rain", "plan": "stay"}]
        >>> ClassifierSearch("plan", "nb").fit(days).score(true_graph=DAG([("sky", "plan")]))
        1
        """
        from pgmpy import metrics

        check_is_fitted(self, "causal_graph_")
        if X is None and true_graph is None:
            raise ValueError("Give the rows X or a true_graph to score the graph against.")
        if metric is None:
            metric = metrics.SHD() if X is None else metrics.CorrelationScore()
        elif isinstance(metric, str):
            named = {kind.get_class_tag("name"): kind for kind in metrics.get_metrics()}
            if metric not in named:
                raise unknown("metric", metric, named)
            metric = named[metric]()
        if X is None:
            return metric.evaluate(true_graph, self.causal_graph_)
        return metric.evaluate(_for_pgmpy(as_frame(X)[0]), self.causal_graph_)

    def _told(self, required: set[Arc], apart: set[Arc]) -> Any:
        """Make the learner, and add to the arcs that it was given, if it takes any."""
        learner = make_network_learner(self.learner)
        options = learner.get_params()
        for option, arcs in (("required_arcs", required), ("forbidden_arcs", apart)):
            between = sorted((arc for arc in arcs if self.class_node not in arc), key=repr)
            if between and option in options:
                learner.set_params(**{option: [*(options[option] or ()), *between]})
        return learner


def _read_knowledge(knowledge: Any, columns: Sequence[Hashable]) -> tuple[set[Arc], set[Arc]]:
    """Give the required edges, and every edge that any part of the knowledge rules out."""
    from pgmpy.causal_discovery import ExpertKnowledge

    knowledge = ExpertKnowledge() if knowledge is None else knowledge
    if not isinstance(knowledge, ExpertKnowledge):
        raise TypeError(f"expert_knowledge must be pgmpy's ExpertKnowledge, not {knowledge!r}.")
    parts = knowledge.required_edges, knowledge.forbidden_edges, knowledge.search_space
    required, forbidden, space = (set(map(tuple, edges)) for edges in parts)
    tiers = {name: tier for tier, names in enumerate(knowledge.temporal_order) for name in names}
    for name in (*tiers, *(end for arc in required | forbidden | space for end in arc)):
        if name not in columns:
            raise unknown("column in expert_knowledge:", name, columns)
    forbidden |= {(a, b) for a, b in permutations(tiers, 2) if tiers[a] > tiers[b]}
    if space:
        forbidden |= set(permutations(columns, 2)) - space - required
    if both := sorted(required & forbidden, key=repr):
        raise ValueError(f"expert_knowledge both requires and rules out {listing(both)}. Drop one.")
    return required, forbidden | {arc[::-1] for arc in required}


def _over_columns(network: LabelledNetwork, columns: Sequence[Hashable]) -> nx.DiGraph:
    """Merge each column's bands and date parts. An arc that would close a cycle is reversed."""
    schema, graph = network.schema, nx.empty_graph(columns, nx.DiGraph)
    names = [*(schema.names[owner] for owner in schema.owners), schema.target.name]
    for parent, child in ((names[a], names[b]) for a, b in network.dag.arcs):
        if parent != child:
            closes_cycle = nx.has_path(graph, child, parent)
            graph.add_edge(*((child, parent) if closes_cycle else (parent, child)))
    return graph


def _turned(graph: nx.DiGraph, forbidden: set[Arc]) -> list[Arc]:
    """Find a Markov equivalent graph without forbidden arcs, as far as there is one.

    Equivalent graphs have the same skeleton and v-structures (Verma and Pearl, 1990). Nodes are
    made sinks and removed one at a time (Dor and Tarsi, 1992). Arcs that are left keep their
    direction.
    """
    skeleton = graph.to_undirected()

    def in_v_structures(parents: Any) -> set[Hashable]:
        pairs = combinations(parents, 2)
        return {end for pair in pairs if not skeleton.has_edge(*pair) for end in pair}

    compelled = {(p, node) for node in graph for p in in_v_structures(graph.pred[node])}

    def can_be_sink(node: Hashable) -> bool:
        around = skeleton[node]
        blocked = any((other, node) in forbidden or (node, other) in compelled for other in around)
        return not blocked and all((p, node) in compelled for p in in_v_structures(around))

    left, arcs = list(nx.topological_sort(graph))[::-1], []
    while sinks := list(islice(filter(can_be_sink, left), 1)):
        arcs += [(other, sinks[0]) for other in skeleton[sinks[0]]]
        skeleton.remove_node(sinks[0])
        left.remove(sinks[0])
    return [*(arc for arc in graph.edges if arc[0] in left and arc[1] in left), *arcs[::-1]]


def _refuse_breaches(learner: Any, wrong: set[Arc], absent: set[Arc]) -> None:
    parts = [
        f"{verb} {listing(sorted(arcs, key=repr))}"
        for verb, arcs in (("do without", wrong), ("have", absent))
        if arcs
    ]
    if parts:
        raise ValueError(
            f"{type(learner).__name__} cannot {' or '.join(parts)}, as expert_knowledge asks. A "
            "classifier's class is a parent of every column, so it belongs first in a temporal "
            "order, and its edges in a search space. Change the knowledge, or the learner."
        )


def _for_pgmpy(table: pd.DataFrame) -> pd.DataFrame:
    """Avoid dates and missing values, which pgmpy refuses, and mixed types, which take minutes."""
    kinds = {
        "number" if d.kind in "iuf" else "date" if d.kind == "M" else "state" for d in table.dtypes
    }
    if kinds in ({"number"}, {"state"}) and table.notna().all(axis=None):
        return table
    return table.apply(_as_states)


def _as_states(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "iufM" and column.nunique() > _SCORED_BINS:
        column = column.rank(pct=True).mul(_SCORED_BINS).apply(np.ceil)
    return pd.Series(pd.factorize(column)[0], column.index).astype(str).astype("category")

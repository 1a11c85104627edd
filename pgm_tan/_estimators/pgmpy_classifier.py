"""A classifier around any of pgmpy's structure learners, any graph, or any whole network."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from pgm_tan._estimators.base import adopted
from pgm_tan._estimators.discretizer import Discretizer
from pgm_tan._estimators.single import NetworkClassifier
from pgm_tan._formats.export import nodes_of, note_of
from pgm_tan._formats.nodes import Nodes
from pgm_tan._formats.schema_note import restore
from pgm_tan._learning.parameters.smoothing import general_tables
from pgm_tan._learning.structure.discovery import discover_parents
from pgm_tan._learning.training.training import Training
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.model.model import LabelledNetwork, Model
from pgm_tan._support.messages import warn

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


class PgmpyClassifier(NetworkClassifier):
    """A network of any shape, with this package's bins and smoothing.

    Set beside the other learners, it differs from them in structure alone.

    Parameters
    ----------
    structure : str, learner, function, graph or list of (parent, child), default="tan"
        One of pgmpy's learners by name: "tan" or "chow-liu" (``TreeSearch``), "hc" (hill climbing
        on BIC) or "pc" (with the chi-square test). Or an estimator from
        ``pgmpy.causal_discovery``, or a function from a DataFrame to a graph: these get the
        binned table, with names as text, missing values as a state and the class last. Or the graph
        itself, over the columns and the class node.
    alpha, discretizer, missing, weights
        As for `NaiveBayes`.

    Examples
    --------
    >>> from pgm_tan import PgmpyClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> model = PgmpyClassifier([("x0", "class"), ("x1", "class")]).fit(X, y)
    >>> model.predict([[1, 0], [1, 1]]).tolist()
    ['differ', 'same']
    """

    _samples_arcs = True

    def __init__(
        self,
        structure: Any = "tan",
        *,
        alpha: float = 1.0,
        discretizer: Discretizer | None = None,
        missing: str = "marginalize",
        weights: str | None = None,
    ) -> None:
        self.structure = structure
        self.alpha = alpha
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights

    def _learn(self, training: Training) -> Model:
        schema = training.schema
        parents = discover_parents(self.structure, training.sample, list(schema.positions))
        dag = Dag(parents, general_tables(parents, training.count, self.alpha))
        if not any(dag.target in arc for arc in dag.arcs):
            warn(
                f"The class {schema.target.name!r} has no arcs, so every row gets the same answer. "
                "A learner's arcs_ leave out those from the class: add them, or pass to_pgmpy()."
            )
        return Model((LabelledNetwork(schema, dag),))


def from_pgmpy(network: "DiscreteBayesianNetwork", target: Hashable) -> PgmpyClassifier:
    """Make any discrete network a classifier, with its own tables.

    Parameters
    ----------
    network : DiscreteBayesianNetwork
        With a table for every node. It is copied. Zeros are allowed, and a row that they rule
        out is an error that names it. A network from ``to_pgmpy``, even with edited tables, gets
        its cuts, bands and names back, and so reads raw rows.
    target : node
        The class. Each other node is a column, with missing values where its state is not known.

    Returns
    -------
    PgmpyClassifier
        Fitted, with sorted ``classes_``. To keep only the graph, ``fit`` it on data.

    Examples
    --------
    >>> from pgmpy.factors.discrete import TabularCPD
    >>> from pgmpy.models import DiscreteBayesianNetwork
    >>> from pgm_tan import from_pgmpy
    >>> network = DiscreteBayesianNetwork([("ill", "test")])
    >>> network.add_cpds(
    ...     TabularCPD("ill", 2, [[0.99], [0.01]]),
    ...     TabularCPD("test", 2, [[0.95, 0.1], [0.05, 0.9]], ["ill"], [2]),
    ... )
    >>> from_pgmpy(network, "ill").predict_proba([{"test": 1}, {"test": None}]).round(3)
    array([[0.846, 0.154],
           [0.99 , 0.01 ]])
    """
    return from_nodes(nodes_of(network), note_of(network), target)


def from_nodes(nodes: Nodes, note: str | None, target: Hashable) -> PgmpyClassifier:
    """Make the fitted classifier of a network from elsewhere."""
    network = restore(nodes, note, target)
    named = dict.fromkeys((network.name(a), network.name(b)) for a, b in network.dag.arcs)
    arcs = [(parent, child) for parent, child in named if parent != child]
    if not any(network.schema.target.name in arc for arc in arcs):
        warn(f"The class {target!r} has no arcs, so every row gets the same answer.")
    return adopted(PgmpyClassifier(arcs), Model((network,), learner=PgmpyClassifier.__name__))

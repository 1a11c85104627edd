"""A classifier around any of pgmpy's structure learners, or any graph."""

from typing import Any

from pgm_tan._core.dag import Dag
from pgm_tan._data.training import Training
from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.single import NetworkClassifier
from pgm_tan._model.labelled import LabelledNetwork
from pgm_tan._model.model import Model
from pgm_tan._parameters.smoothing import general_tables
from pgm_tan._structure.discovery import discover_parents
from pgm_tan._support.messages import warn


class PgmpyClassifier(NetworkClassifier):
    """A network of any shape, with this package's bins and smoothing.

    Set beside the other learners, it differs from them in structure alone.

    Parameters
    ----------
    structure : str, learner, function, graph or list of (parent, child), default="tan"
        One of pgmpy's learners by name: "tan" or "chow-liu" (``TreeSearch``), "hc" (hill climbing
        on BIC) or "pc" (with the chi-square test). Or an estimator from
        ``pgmpy.causal_discovery``, or a function from a DataFrame to a graph: these get the
        binned table, with names as text, gaps as a state and the class last. Or the graph itself,
        over the columns and the class node.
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

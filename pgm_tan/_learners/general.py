"""A classifier around any of pgmpy's structure learners, or any graph."""

from collections.abc import Sequence
from typing import Any

from pgm_tan._core.arrays import Codes, Floats
from pgm_tan._core.network import families_of
from pgm_tan._data.columns import Column
from pgm_tan._data.discretizer import Discretizer
from pgm_tan._data.encoding import Unseen, encode
from pgm_tan._data.training import Training
from pgm_tan._formats.discovery import discover_parents
from pgm_tan._formats.general import class_scores, general_log_joint
from pgm_tan._formats.labelled import LabelledNetwork
from pgm_tan._learners.inspectable import Inspectable
from pgm_tan._learners.learner import Learner
from pgm_tan._parameters.smoothing import general_tables


class PgmpyClassifier(Learner, Inspectable):
    """A network of any shape, with this package's bins and smoothing.

    Set beside the other learners, it differs from them in structure alone. Rows that have the
    class's Markov blanket are predicted in bulk, and the others one by one through pgmpy.

    Parameters
    ----------
    structure : str, learner, function, graph or list of (parent, child), default="tan"
        One of pgmpy's learners by name: "tan" or "chow-liu" (``TreeSearch``), "hc" (hill climbing
        on BIC) or "pc" (with the chi-square test). Or an estimator from
        ``pgmpy.causal_discovery``, or a function from a DataFrame to a graph: these get the
        binned table, with names as text, gaps as a state and the class last. Or the graph itself,
        over the columns and the class node.
    alpha, discretizer, missing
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
    ) -> None:
        self.structure = structure
        self.alpha = alpha
        self.discretizer = discretizer
        self.missing = missing

    def _learn(self, training: Training, by_name: bool) -> None:
        variables = (*training.variables, training.target)
        parents = discover_parents(self.structure, training.sample, [v.name for v in variables])
        tables = general_tables(parents, training.count, self.alpha)
        self._remember(LabelledNetwork(variables, parents, tables), by_name)

    def _class_scores(self, columns: Sequence[Column], threads: int) -> tuple[Floats, Unseen]:
        codes, unseen = encode(self._variables, columns, threads)
        return class_scores(self._labelled, codes), unseen

    def _log_joint(self, codes: Codes) -> Floats:
        return general_log_joint(self._labelled, codes)

    def _family_joints(self) -> Sequence[Floats]:
        return self._labelled.joints(families_of(self._labelled.parents), {})

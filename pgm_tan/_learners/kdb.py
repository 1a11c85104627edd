"""Sahami's k-dependence Bayesian classifier."""

from collections.abc import Collection
from typing import Any

from pgm_tan._counting.pairs import count_pairs
from pgm_tan._inference.dag import Dag
from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.single import NetworkClassifier
from pgm_tan._model.labelled import LabelledNetwork
from pgm_tan._model.model import Model
from pgm_tan._parameters.smoothing import general_tables
from pgm_tan._structure.arc_rules import forbid_large_tables, read_arc_rules, warn_of_large_tables
from pgm_tan._structure.k_dependence import k_dependence_parents
from pgm_tan._support.options import require_number
from pgm_tan._training.training import Training


class KDB(NetworkClassifier):
    """Naive Bayes in which each attribute has up to ``k`` others as parents.

    The attributes are taken by falling mutual information with the class. Each gets the earlier
    ones that have the most mutual information with it, given the class.

    Parameters
    ----------
    k : int, default=2
        The most parents besides the class. With 0, this is naive Bayes.
    required_arcs, forbidden_arcs : list of (parent, child), optional
        As for `CITAN`, with up to ``k`` required parents for a column.
    alpha, discretizer, missing, weights, n_jobs, verbose
        As for `NaiveBayes`.

    References
    ----------
    Sahami (1996), "Learning Limited Dependence Bayesian Classifiers".

    Examples
    --------
    >>> from pgm_tan import KDB
    >>> X = [[a, b, c] for a in (0, 1) for b in (0, 1) for c in (0, 1)]
    >>> model = KDB(k=2).fit(X, ["odd" if sum(row) % 2 else "even" for row in X])
    >>> model.arcs_
    [('x0', 'x1'), ('x0', 'x2'), ('x1', 'x2')]
    >>> model.predict([[1, 1, 0], [1, 1, 1]]).tolist()
    ['even', 'odd']
    """

    def __init__(
        self,
        k: int = 2,
        *,
        required_arcs: Collection[tuple[Any, Any]] | None = None,
        forbidden_arcs: Collection[tuple[Any, Any]] | None = None,
        alpha: float = 1.0,
        discretizer: Discretizer | None = None,
        missing: str = "marginalize",
        weights: str | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.k = k
        self.required_arcs = required_arcs
        self.forbidden_arcs = forbidden_arcs
        self.alpha = alpha
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose

    _count = staticmethod(count_pairs)

    def _check_options(self) -> None:
        super()._check_options()
        require_number("k", self.k, whole=True, at_least=0)

    def _learn(self, training: Training) -> Model:
        schema = training.schema
        rules = read_arc_rules(schema, self.required_arcs, self.forbidden_arcs, self.k)
        rules, large = forbid_large_tables(rules, schema)
        groups, crowded = k_dependence_parents(training.counts, self.k, rules)
        warn_of_large_tables(schema, large | crowded if self.k else ())
        parents = (*((len(groups), *group) for group in groups), ())
        dag = Dag(parents, general_tables(parents, training.count, self.alpha))
        return Model((LabelledNetwork(schema, dag),))

"""The learners whose structure follows from counts: naive Bayes, CI-TAN, KDB and AODE."""

from collections.abc import Collection, Hashable
from typing import Any, NoReturn

from pgm_tan._estimators import batches
from pgm_tan._estimators.base import Unavailable
from pgm_tan._estimators.discretizer import Discretizer
from pgm_tan._estimators.fitting import fill_tables
from pgm_tan._estimators.pooled import PooledClassifier
from pgm_tan._estimators.single import NetworkClassifier
from pgm_tan._learning.parameters.smoothing import general_tables
from pgm_tan._learning.structure.arc_rules import (
    forbid_large_tables,
    forest_rules,
    read_arc_rules,
    warn_of_large_tables,
)
from pgm_tan._learning.structure.information import k_dependence_parents
from pgm_tan._learning.structure.spanning import PENALTIES, spanning_parents
from pgm_tan._learning.training.pairs import PairCounts, count_pairs
from pgm_tan._learning.training.sample import Sample
from pgm_tan._learning.training.training import Training
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.model.model import LabelledNetwork, Model
from pgm_tan._support.limits import require_choice, require_number
from pgm_tan._support.messages import progress

MAX_COLUMNS = 1_000  # of AODE, which has a table for every ordered pair


class NaiveBayes(NetworkClassifier):
    """The network in which the class is each attribute's only parent.

    Parameters
    ----------
    alpha : float, default=1.0
        The count added to every cell of every counted table, the class prior's too.
    parameters : {"counts", "discriminative"}, default="counts"
        Smoothed frequencies, or tables boosted to make the class probabilities accurate.
    discretizer : Discretizer, optional
        How to read and bin the columns. By default numbers are cut by MDL.
    missing : {"marginalize", "state"}, default="marginalize"
        Sum missing values out, or make them a state of the columns that have missing values in
        training.
    weights : {"frequency", "relative"}, optional
        What ``sample_weight`` holds: counts of rows, or survey or boosting weights, which are
        scaled to a mean of 1. By default counts, with a warning if they do not look it.
    n_jobs : int or None, default=-1
        The number of threads, -1 for one a core. It never changes a result.
    verbose : int, default=0
        Report progress on standard error.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import NaiveBayes
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> NaiveBayes().fit(X, y).predict(X.iloc[[0, 50, 100]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        parameters: str = "counts",
        discretizer: Discretizer | None = None,
        missing: str = "marginalize",
        weights: str | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.parameters = parameters
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose

    partial_fit = batches.partial_fit

    def _learn(self, training: Training) -> Model:
        parents = ((),) * len(training.variables)
        return fill_tables(training, parents, self.alpha, self.parameters, training.counts)


class CITAN(NetworkClassifier):
    """Naive Bayes with the tree of arcs that has the most conditional mutual information.

    Parameters
    ----------
    root : column, optional
        Arcs point away from it. By default the column with the fewest missing values, the earliest
        among equals, but never one that has a single state.
    penalty : {"bic", "aic"}, optional
        Keep only the arcs whose gain exceeds that penalty, which gives a forest.
    required_arcs : list of (parent, child), optional
        Arcs between columns that the network must have, with one parent for a column at most.
    forbidden_arcs : list of (parent, child), optional
        Columns that no arc may join. The reverse of an arc says the same about the data, so it is
        forbidden too, unless it is required.
    alpha, parameters, discretizer, missing, weights, n_jobs, verbose
        As for `NaiveBayes`.

    References
    ----------
    Friedman, Geiger and Goldszmidt (1997), "Bayesian Network Classifiers".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import CITAN
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> CITAN(root="petal length (cm)").fit(X, y).arcs_[0]
    ('petal length (cm)', 'sepal length (cm)')
    """

    def __init__(
        self,
        *,
        root: Hashable | None = None,
        penalty: str | None = None,
        required_arcs: Collection[tuple[Any, Any]] | None = None,
        forbidden_arcs: Collection[tuple[Any, Any]] | None = None,
        alpha: float = 1.0,
        parameters: str = "counts",
        discretizer: Discretizer | None = None,
        missing: str = "marginalize",
        weights: str | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.root = root
        self.penalty = penalty
        self.required_arcs = required_arcs
        self.forbidden_arcs = forbidden_arcs
        self.alpha = alpha
        self.parameters = parameters
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose

    partial_fit = batches.partial_fit
    _count = staticmethod(count_pairs)

    def _learn(self, training: Training) -> Model:
        root = None if self.root is None else training.node_of(self.root, "root")
        rules = forest_rules(training.schema, self.required_arcs, self.forbidden_arcs)
        for parent, child in rules.required:
            if child == root:
                arc = training.variables[parent].name, training.variables[child].name
                raise ValueError(f"The required {arc!r} gives the root a parent. Change either.")
        evidence = 1.0 if self.penalty is None else training.rows.evidence_share
        parents = spanning_parents(training.counts, root, self.penalty, rules, evidence)
        counts = training.counts.families(parents)
        return fill_tables(training, parents, self.alpha, self.parameters, counts)

    def _check_options(self) -> None:
        super()._check_options()
        require_choice("penalty", self.penalty, (None, *PENALTIES))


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


class AODE(PooledClassifier):
    """The average of one network for each attribute, in which it is a parent of all the others.

    It has no structure to search for. The members' joint probabilities are averaged.

    Parameters
    ----------
    alpha, discretizer, missing, weights, n_jobs, verbose
        As for `NaiveBayes`.

    Attributes
    ----------
    members_ : list of length columns
        The networks, each of which predicts, explains and exports.

    References
    ----------
    Webb, Boughton and Wang (2005), "Not So Naive Bayes: Aggregating One-Dependence Estimators".

    Examples
    --------
    >>> from pgm_tan import AODE
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> [member.arcs_ for member in AODE().fit(X, y).members_]
    [[('x0', 'x1')], [('x1', 'x0')]]
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        discretizer: Discretizer | None = None,
        missing: str = "marginalize",
        weights: str | None = None,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose

    partial_fit = batches.partial_fit

    @staticmethod
    def _count(sample: Sample, threads: int) -> PairCounts:
        if sample.n_attributes > MAX_COLUMNS:
            raise ValueError(
                f"AODE takes at most {MAX_COLUMNS:,} columns, not {sample.n_attributes:,}. "
                "Select columns first, or use CITAN."
            )
        return count_pairs(sample, threads)

    def _learn(self, training: Training) -> Model:
        attributes = range(len(training.variables))
        allowed = forest_rules(training.schema).allowed(attributes)

        def member(hub: int) -> Model:
            parents = tuple((hub,) if joined else () for joined in allowed[hub])
            counts = training.counts.families(parents)
            return fill_tables(training, parents, self.alpha, "counts", counts)

        hubs = progress(attributes, "Members", "network", self.verbose)
        return Model.pool([member(hub) for hub in hubs], "probabilities")

    @property
    def explain(self) -> NoReturn:
        """Absent, since a mean of probabilities has no log odds that add up."""
        raise Unavailable(
            "AODE averages its networks' probabilities, so it has no explain of its own. Each of "
            "its members_ does: use model.members_[0].explain."
        )

"""Tree-augmented naive Bayes by conditional mutual information."""

from collections.abc import Collection, Hashable
from typing import Any

from pgm_tan._counting.pairs import count_pairs
from pgm_tan._learners import batches
from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.filling import fill_tables
from pgm_tan._learners.single import NetworkClassifier
from pgm_tan._model.model import Model
from pgm_tan._structure.arc_rules import forest_rules
from pgm_tan._structure.spanning import PENALTIES, spanning_parents
from pgm_tan._support.options import require_choice
from pgm_tan._training.training import Training


class CITAN(NetworkClassifier):
    """Naive Bayes with the tree of arcs that has the most conditional mutual information.

    Parameters
    ----------
    root : column, optional
        Arcs point away from it. By default the column with the fewest gaps, the earliest among
        equals, but never one that has a single state.
    penalty : {"bic", "aic"}, optional
        Keep only the arcs that earn their parameters, which gives a forest.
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

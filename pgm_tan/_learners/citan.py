"""Tree-augmented naive Bayes by conditional mutual information."""

from collections.abc import Hashable, Sequence

from pgm_tan._core.pairs import PairCounts, count_pairs
from pgm_tan._core.sample import Sample
from pgm_tan._data.discretizer import Discretizer
from pgm_tan._data.frames import position_of
from pgm_tan._data.variables import Variable
from pgm_tan._learners.incremental import Incremental
from pgm_tan._learners.single import SingleLearner
from pgm_tan._structure.spanning import PENALTIES, spanning_parents
from pgm_tan._support.options import require_choice


class CITAN(Incremental, SingleLearner):
    """Naive Bayes with the tree of arcs that has the most conditional mutual information.

    Parameters
    ----------
    root : column, optional
        Arcs point away from it. By default the column with the fewest gaps, the earliest among
        equals.
    penalty : {"bic", "aic"}, optional
        Keep only the arcs that earn their parameters, which gives a forest.
    alpha, parameters, discretizer, missing, n_jobs, verbose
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
        alpha: float = 1.0,
        parameters: str = "counts",
        discretizer: Discretizer | None = None,
        missing: str = "marginalize",
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.root = root
        self.penalty = penalty
        self.alpha = alpha
        self.parameters = parameters
        self.discretizer = discretizer
        self.missing = missing
        self.n_jobs = n_jobs
        self.verbose = verbose

    _count = staticmethod(count_pairs)

    def _learn_from_counts(
        self, counts: PairCounts, variables: Sequence[Variable], sample: Sample, by_name: bool
    ) -> None:
        names = [variable.name for variable in variables[:-1]]
        root = None if self.root is None else position_of(self.root, names, "root")
        parents = spanning_parents(counts, root, self.penalty)
        self._adopt(parents, counts.families(parents), variables, sample, by_name)

    def _check_options(self) -> None:
        super()._check_options()
        require_choice("penalty", self.penalty, (None, *PENALTIES))

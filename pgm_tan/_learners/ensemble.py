"""The mean of a few boosted networks."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from pgm_tan._binning.binning import Binning
from pgm_tan._learners.boosted import BoostedNetwork
from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.pooled import PooledClassifier
from pgm_tan._model.model import Model
from pgm_tan._support.options import require_number, require_seed
from pgm_tan._support.progress import progress
from pgm_tan._training.training import Training

MAX_MEMBERS = 100


class NetworkEnsemble(PooledClassifier):
    """A few boosted networks with different seeds, whose log probabilities are averaged.

    Each member chooses its own bands and arcs, so their mean is more accurate than any of them.

    Parameters
    ----------
    n_members : int, default=4
        The number of networks, at most 100. Time and size grow in proportion.
    required_arcs, forbidden_arcs, discretizer, missing
        As for `BoostedNetwork`, in every member.
    random_state : int, RandomState or None, default=0
        Seeds the members.
    weights, n_jobs, verbose
        As for `NaiveBayes`.

    Attributes
    ----------
    members_ : list of length n_members
        The networks, each of which predicts, explains and exports.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import NetworkEnsemble
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = NetworkEnsemble(n_members=2).fit(X, y)
    >>> model.predict(X.iloc[[0, 50, 100]])
    array([0, 1, 2])
    >>> len(model.members_)
    2
    """

    _holds_rows_out = _finds_units = True
    _from_a_sample = BoostedNetwork._from_a_sample

    def __init__(
        self,
        *,
        n_members: int = 4,
        required_arcs: Collection[tuple[Any, Any]] | None = None,
        forbidden_arcs: Collection[tuple[Any, Any]] | None = None,
        discretizer: Discretizer | None = None,
        missing: str = "state",
        weights: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.n_members = n_members
        self.required_arcs = required_arcs
        self.forbidden_arcs = forbidden_arcs
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_options(self) -> None:
        super()._check_options()
        require_number("n_members", self.n_members, whole=True, at_least=1, at_most=MAX_MEMBERS)
        require_seed(self.random_state)

    def _binning(self, chosen: Binning) -> Binning:
        return BoostedNetwork()._binning(chosen)

    def _learn(self, training: Training) -> Model:
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=self.n_members)
        arcs: Any = {"required_arcs": self.required_arcs, "forbidden_arcs": self.forbidden_arcs}
        members = [
            BoostedNetwork(random_state=seed, **arcs)._learn(training)
            for seed in progress(seeds.tolist(), "Members", "network", self.verbose)
        ]
        return Model.pool(members, "logarithms")

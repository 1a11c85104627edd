"""One network whose log odds are boosted, and the mean of a few of them."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from pgm_tan._data.binning.binning import Binning
from pgm_tan._data.binning.cuts import fine_cuts
from pgm_tan._data.schema.schema import with_bands
from pgm_tan._estimators.discretizer import Discretizer
from pgm_tan._estimators.pooled import PooledClassifier
from pgm_tan._estimators.single import NetworkClassifier
from pgm_tan._learning.boosting.assembly import key_attribute, with_key
from pgm_tan._learning.boosting.attributes import (
    Limits,
    in_required_arcs,
    read_attributes,
)
from pgm_tan._learning.boosting.bags import Booster
from pgm_tan._learning.boosting.stages import learn_boosted
from pgm_tan._learning.structure.arc_rules import read_arc_rules
from pgm_tan._learning.training.sample import DistinctRows
from pgm_tan._learning.training.training import Training
from pgm_tan._network.inference.dag import Dag
from pgm_tan._network.model.model import LabelledNetwork, Model
from pgm_tan._support.limits import require_number, require_seed
from pgm_tan._support.messages import progress, warn

MAX_MEMBERS = 100


class BoostedNetwork(NetworkClassifier):
    """One network with about the accuracy of boosted trees, without tuning.

    Small trees are boosted within a chordal graph of the columns, and their sum is normalised into
    probability tables. A column with many states gets a second, coarser node, its *band*, which
    stands for it in joint tables and shows only in pgmpy and in exports.

    Parameters
    ----------
    max_parents : int, optional
        The most parents of a column besides the class; 1 gives a tree-augmented network. By
        default the graph grows from that tree as far as pays.
    max_cells : int, optional
        The most probabilities in all tables, for a smaller network at some cost in accuracy.
        Each column's own table and the ``required_arcs`` stay, with a warning if they take more.
    max_attributes : int, optional
        Keep only so many of the most useful columns. The others are not needed to predict.
    monotonic_cst : dict of column to {1, -1, 0}, or array of shape (columns,), optional
        For two classes. As a column rises, the probability of ``classes_[1]`` never falls (1) or
        never rises (-1), among rows without values to sum out.
    required_arcs, forbidden_arcs : list of (column, column), optional
        Pairs that must have an arc, or may not, in either direction.
    discretizer : Discretizer, optional
        Its choices hold, but in place of "mdl" numbers get about 64 bins.
    missing : {"state", "marginalize"}, default="state"
        With "state", a missing value is evidence in the columns where training had 30 or more,
        or fewer that go with the class. Any other is summed out.
    random_state : int, RandomState or None, default=0
        Seeds the trees, and the choice of the rows that tell when to stop.
    weights, n_jobs, verbose
        As for `NaiveBayes`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import BoostedNetwork
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = BoostedNetwork().fit(X, y)
    >>> model.predict(X.iloc[[0, 50, 100]])
    array([0, 1, 2])
    """

    _holds_rows_out = _finds_units = True
    _from_a_sample = "the bins, bands and arcs, and the shapes of the trees"

    def __init__(
        self,
        *,
        max_parents: int | None = None,
        max_cells: int | None = None,
        max_attributes: int | None = None,
        monotonic_cst: Mapping[Hashable, int] | Sequence[int] | None = None,
        required_arcs: Sequence[tuple[Hashable, Hashable]] | None = None,
        forbidden_arcs: Sequence[tuple[Hashable, Hashable]] | None = None,
        discretizer: Discretizer | None = None,
        missing: str = "state",
        weights: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.max_parents = max_parents
        self.max_cells = max_cells
        self.max_attributes = max_attributes
        self.monotonic_cst = monotonic_cst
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
        require_seed(self.random_state)
        for option in ("max_parents", "max_cells", "max_attributes"):
            if (value := getattr(self, option)) is not None:
                require_number(option, value, whole=True, at_least=1)

    def _binning(self, chosen: Binning) -> Binning:
        n_columns = min(chosen.n_columns, self.max_attributes or chosen.n_columns)
        cells = (self.max_cells or np.inf) / max(n_columns, 1)
        cutter = partial(fine_cuts, cells=cells) if chosen.method == "mdl" else None
        return replace(chosen, cutter=cutter, orders_counts=True, tests_missing=True)

    def _learn(self, training: Training) -> Model:
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        key = None if self.max_attributes else key_attribute(training)
        return self._boost(training, training.rows.merged(training.sample, rng), rng, key)

    def _boost(
        self, training: Training, rows: DistinctRows, rng: np.random.Generator, key: int | None
    ) -> Model:
        schema = training.schema
        attributes = read_attributes(schema, self.monotonic_cst, training.rows.columns)
        arcs = read_arc_rules(schema, self.required_arcs, self.forbidden_arcs)
        limits = Limits(self.max_cells, self.max_attributes, self.max_parents, arcs)
        rows = training.with_partitions(rows)
        booster = Booster(rows, attributes, rng, training.threads, self.verbose)
        left_out = (attributes.positions == key) & (attributes.constraints == 0)
        left_out &= ~in_required_arcs(attributes, limits)
        booster = booster.take(np.flatnonzero(~left_out))
        learned = learn_boosted(booster, limits)
        if key is not None and left_out[key]:
            learned = with_key(learned, key, training.counts.single(key))
        cells = sum(table.size for table in (learned.network.prior, *learned.network.tables))
        if cells > (self.max_cells or cells):
            warn(
                f"The columns' own tables and any required_arcs take {cells:,} cells, more than "
                f"max_cells={self.max_cells:,}. Set max_attributes, or group columns' rare states."
            )
        schema = with_bands(schema.with_nodes(schema.nodes[j] for j in learned.kept), learned.bands)
        return Model((LabelledNetwork(schema, Dag.of(learned.network), learned.effects),))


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

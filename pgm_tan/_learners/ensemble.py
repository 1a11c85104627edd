"""An ensemble of random networks, fitted together for accurate probabilities."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from pgm_tan._counting.sample import Sample
from pgm_tan._learners.discretizer import Discretizer
from pgm_tan._learners.pooled import PooledClassifier
from pgm_tan._model.model import Model
from pgm_tan._parameters.discriminative import Draft, draft_network, finish_together
from pgm_tan._schema.schema import Schema
from pgm_tan._schema.variables import Variable
from pgm_tan._structure.arc_rules import forest_rules
from pgm_tan._structure.random_parents import random_parents
from pgm_tan._support.kernels import spans, thread_map, worthwhile
from pgm_tan._support.limits import check_cells
from pgm_tan._support.options import require_number, require_seed
from pgm_tan._support.progress import progress
from pgm_tan._training.random_cuts import draw_cutting
from pgm_tan._training.training import Training

MAX_MEMBERS = 1_000


class NetworkEnsemble(PooledClassifier):
    """Random networks with random cuts, fitted together for accurate probabilities.

    In each member an attribute has the class and up to three other attributes as parents, and
    the tables are discriminative. The members' log probabilities are averaged.

    Parameters
    ----------
    n_members : int, default=16
        The number of networks, at most 1,000. Time and size grow in proportion.
    required_arcs, forbidden_arcs : list of (parent, child), optional
        As for `CITAN`, in every member. A column with a required parent gets no other.
    discretizer : Discretizer, optional
        Its ``cuts`` and ``kinds``, and a ``method`` other than "mdl", hold for every member.
        Otherwise each member cuts the columns of numbers in its own way, and that includes those
        of 3 to 10 whole numbers.
    random_state : int, RandomState or None, default=0
        Seeds the cuts and the arcs.
    alpha, missing, weights, n_jobs, verbose
        As for `NaiveBayes`.

    Attributes
    ----------
    members_ : list of length n_members
        The networks, each of which predicts, explains and exports.

    References
    ----------
    Zhang, Petitjean and Buntine (2020), "Bayesian Network Classifiers Using Ensembles and
    Smoothing".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import NetworkEnsemble
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = NetworkEnsemble().fit(X, y)
    >>> model.predict(X.iloc[[0, 50, 100]])
    array([0, 1, 2])
    >>> len(model.members_[0].arcs_)
    6
    """

    def __init__(
        self,
        *,
        n_members: int = 16,
        required_arcs: Collection[tuple[Any, Any]] | None = None,
        forbidden_arcs: Collection[tuple[Any, Any]] | None = None,
        alpha: float = 1.0,
        discretizer: Discretizer | None = None,
        missing: str = "marginalize",
        weights: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.n_members = n_members
        self.required_arcs = required_arcs
        self.forbidden_arcs = forbidden_arcs
        self.alpha = alpha
        self.discretizer = discretizer
        self.missing = missing
        self.weights = weights
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    _holds_rows_out = _finds_units = True
    _from_a_sample = "the cuts, arcs and discriminative weights"

    def _check_options(self) -> None:
        super()._check_options()
        require_number("n_members", self.n_members, whole=True, at_least=1, at_most=MAX_MEMBERS)
        require_seed(self.random_state)

    def _learn(self, training: Training) -> Model:
        size = training.sample.codes.size
        check_cells(self.n_members * size / 8, f"Keeping the rows for n_members={self.n_members}")
        rules = forest_rules(training.schema, self.required_arcs, self.forbidden_arcs)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        rng, *generators = np.random.default_rng(seed).spawn(1 + self.n_members)
        cutting = draw_cutting(training, self.n_members, rng)
        encoded, _ = training.rows.encode(cutting.finest, training.classes, training.threads)
        rows = training.rows.merged(encoded, rng)
        schema = _with_finer_profiles(training.schema, cutting.finest, encoded)
        schemas = [schema.with_nodes(nodes) for nodes in cutting.members]

        def draft(member: int) -> Draft:
            sample = cutting.coarsen(rows, member)
            # Both kinds of parent meet every number of cuts, which repeat after four members.
            predictive = (member + member // 4) % 2 == 1
            parents = random_parents(sample, generators[member], rules, predictive=predictive)
            given = replace(sample, weights=sample.weights / sample.scales[sample.labels])
            own = replace(training, schema=schemas[member], sample=given, threads=1)
            return draft_network(parents, own.count_families(parents), sample, self.alpha)

        threads = worthwhile(training.threads, 10 * size)
        drafts: list[Draft] = []
        for batch in progress(spans(self.n_members, threads), "Members", "batch", self.verbose):
            drafts += thread_map(draft, range(self.n_members)[batch], threads)
        members = map(Model.of, schemas, finish_together(drafts, threads))
        return Model.pool(list(members), "logarithms")


def _with_finer_profiles(schema: Schema, finest: tuple[Variable, ...], rows: Sample) -> Schema:
    """Count numbers by the members' cuts, since drift across any of them changes the answer."""
    fields = list(schema.fields)
    for column, field in enumerate(fields):
        if (old := field.profile) and old.variable.cuts is not None:
            node = schema.positions[field.name]
            counts = np.bincount(rows.codes[node], rows.weights, len(finest[node].states) + 1)
            # Of a partitioned table, the rows are a sample.
            known = counts[: finest[node].code_of_missing]
            scaled = known * (sum(old.counts) / (known.sum() or 1))
            profile = replace(old, variable=finest[node], counts=tuple(scaled.tolist()))
            fields[column] = replace(field, profile=profile)
    return replace(schema, fields=tuple(fields))

"""A network that fits on one page: a few rules with whole points."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags, check_random_state

from pgm_tan._data.binning.binning import Binning
from pgm_tan._data.tables.frames import Table, is_partitioned
from pgm_tan._estimators.boosted import BoostedNetwork
from pgm_tan._estimators.discretizer import Discretizer
from pgm_tan._estimators.prediction.sources import ONE_IS_POSITIVE
from pgm_tan._estimators.single import NetworkClassifier
from pgm_tan._learning.boosting.attributes import constraints_by_name, read_attributes
from pgm_tan._learning.scorecard.given import as_rules_table, read_rules
from pgm_tan._learning.scorecard.learning import imitate, in_reading_order
from pgm_tan._learning.scorecard.network import card_network, card_schema
from pgm_tan._learning.scorecard.points import warn_of_wrong_signs, with_lines, with_points
from pgm_tan._learning.scorecard.trends import with_trends
from pgm_tan._learning.training.sample import merge_rows
from pgm_tan._learning.training.training import Training
from pgm_tan._network.model.card import MAX_CONDITIONS, MAX_RULES, Card, Scale
from pgm_tan._network.model.card_blocks import trends_followed
from pgm_tan._network.model.card_text import rules_table, totals_table
from pgm_tan._network.model.counterfactuals import changes
from pgm_tan._network.model.imputation import with_new_cells
from pgm_tan._network.model.model import Model
from pgm_tan._network.model.queries import card_totals
from pgm_tan._network.model.reasons import class_number
from pgm_tan._support.kernels import count_threads
from pgm_tan._support.limits import require_number, require_seed
from pgm_tan._support.messages import listing

# Each number of the scale: its usual value, the least and the greatest.
_SCALE = {
    "reference_score": (600, -1e6, 1e6),
    "reference_odds": (50, 1e-9, 1e9),
    "points_to_double": (20, 1, 1e4),
}


class Scorecard(NetworkClassifier):
    """A page of rules with whole points, for two classes. The card is the whole model.

    The rules imitate a `BoostedNetwork`, or are given. A row's probabilities depend on its total
    alone, and more points make the ``positive`` class less likely.

    Parameters
    ----------
    n_rules : int, default=20
        The most rules, up to 200. There are fewer where more would add nothing.
    max_conditions : int, default=2
        The most conditions in a rule, up to 4.
    rules : DataFrame or path, optional
        Rules to use in place of a search: a table like ``rules_``, or a workbook or CSV file of
        one. Its points are kept, blank ones are fitted, and the base points come from the rows.
    positive : class, optional
        The class that loses points, such as bad loans. By default it is 1 of the classes 0 and 1,
        and otherwise the rarer class.
    reference_score, reference_odds, points_to_double : float, optional
        A total of 600 means odds of 50 to 1 against ``positive``, and 20 points double them. These
        and ``positive`` default to the scale that came with ``rules``. If points come without one,
        ``points_to_double`` is estimated from the rows.
    monotonic_cst : dict or list, optional
        By default the total follows each clear trend of a number or an ordered categorical. Give 1
        or -1 for the way that the second class moves with a column, or 0 to leave it free.
    discretizer, random_state
        As for `BoostedNetwork`. Cuts that were not given are moved to round numbers.
    weights, n_jobs, verbose
        As for `NaiveBayes`.

    Attributes
    ----------
    rules_ : DataFrame of shape (rules, 12 or more)
        Each rule's ``column``, ``test``, ``value`` and whether a missing value passes,
        ``or_missing``; the same with ``_2`` for a second condition; its ``points``; and the
        ``share`` of the training rows that it covers, with the ``rate`` of the positive class among
        them. Then its ``neutral`` points, for a value that it cannot judge, and any ``reason``.
    base_points_ : int
        The points that every row starts with.
    totals_ : DataFrame of shape (round totals, 2)
        The positive class's ``probability`` at each ``total``.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from pgm_tan import Scorecard
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> card = Scorecard(n_rules=3).fit(X[["mean radius", "mean texture"]], y)
    >>> len(card.rules_), card.rules_["points"].dtype.kind
    (3, 'i')
    """

    missing = "state"
    _holds_rows_out = _finds_units = True
    _from_a_sample = "the cuts, and the choice of rules unless they were given"

    def __init__(
        self,
        *,
        n_rules: int = 20,
        max_conditions: int = 2,
        rules: Any = None,
        positive: Any = None,
        reference_score: float | None = None,
        reference_odds: float | None = None,
        points_to_double: float | None = None,
        monotonic_cst: Mapping[Hashable, int] | Sequence[int] | None = None,
        discretizer: Discretizer | None = None,
        weights: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
        verbose: int = 0,
    ) -> None:
        self.n_rules = n_rules
        self.max_conditions = max_conditions
        self.rules = rules
        self.positive = positive
        self.reference_score = reference_score
        self.reference_odds = reference_odds
        self.points_to_double = points_to_double
        self.monotonic_cst = monotonic_cst
        self.discretizer = discretizer
        self.weights = weights
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def points(self, X: Table) -> Any:
        """Add up each row's points: the base, and those of every rule that applies.

        Parameters
        ----------
        X : DataFrame, array or Dask DataFrame of shape (rows, columns)

        Returns
        -------
        ndarray of int, of shape (rows,)
            For a Dask DataFrame, a lazy Series with the same index.

        Examples
        --------
        >>> from pgm_tan import Scorecard
        >>> rules = [{"column": "age", "test": "under", "value": 25, "points": -40}]
        >>> card = Scorecard(rules=rules).fit([{"age": 20}, {"age": 50}], [1, 0])
        >>> (card.points([{"age": 24}, {"age": 25}]) - card.base_points_).tolist()
        [-40, 0]
        """
        if is_partitioned(X):
            return self._lazily(card_totals, X).rename("points")
        return card_totals(self._fitted, X, count_threads(self.n_jobs))

    def counterfactuals(self, X: Table, cutoff: float, *, fixed: Any = None) -> Any:
        """Change the fewest cells with which each row reaches a cut-off, and those the least.

        A number's change is measured by the share of the training rows that it passes, and any
        other change counts as 1. No cell is made missing. This describes the card, and no cause.

        Parameters
        ----------
        X : DataFrame, array or Dask DataFrame of shape (rows, columns)
        cutoff : float
            The total of points to reach.
        fixed : list of columns, optional
            Those that must stay as they are.

        Returns
        -------
        DataFrame of shape (rows, columns)
            A copy with the same index. A row that passes already, or cannot pass, is unchanged.

        Examples
        --------
        >>> from pgm_tan import Scorecard
        >>> rules = [{"column": "debt", "test": "over", "value": 500, "points": -40}]
        >>> card = Scorecard(rules=rules).fit([{"debt": 950}, {"debt": 120.5}], [1, 0])
        >>> card.counterfactuals([{"debt": 800}, {"debt": 100}], card.base_points_)
           debt
        0   500
        1   100
        """
        model, threads = self._fitted, count_threads(self.n_jobs)
        change = partial(
            with_new_cells, model, find=partial(changes, model, cutoff, fixed, threads)
        )
        return X.map_partitions(change, meta=change(X._meta)) if is_partitioned(X) else change(X)

    def _check_options(self) -> None:
        super()._check_options()
        require_seed(self.random_state)
        for option, most in (("n_rules", MAX_RULES), ("max_conditions", MAX_CONDITIONS)):
            require_number(option, getattr(self, option), whole=True, at_least=1, at_most=most)

    def _binning(self, chosen: Binning) -> Binning:
        return replace(BoostedNetwork()._binning(chosen), rounded=True)

    def _learn(self, training: Training) -> Model:
        schema, table = training.schema, None if self.rules is None else as_rules_table(self.rules)
        if len(training.classes) > 2:
            raise ValueError(
                f"Only binary classification is supported. {schema.target.name!r} has the classes "
                f"{listing(schema.target.states, 5)}, and a scorecard's points are for two. Use "
                "BoostedNetwork (--learner boosted), or predict one class against the rest."
            )
        scale = self._scale(training, {} if table is None else table.attrs)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        rows, found = training.rows.merged(training.sample, rng), None
        directions = with_trends(self.monotonic_cst, schema, training.rows.columns, rows)
        attributes = read_attributes(schema, directions, training.rows.columns)
        if table is None:
            teacher = BoostedNetwork(monotonic_cst=self.monotonic_cst, verbose=self.verbose)
            limits = self.n_rules, self.max_conditions
            boosted = teacher._boost(training, rows, rng, key=None)
            found = imitate(boosted, schema, attributes, rows, scale, limits)
        rules = found.rules if found else read_rules(table, schema)
        scales = rows.scales * rows.sampled
        observations = training.rows.units.observations  # which fewer columns would not show
        training = training.with_schema(card_schema(schema, rules))
        lacks_scale = table is not None and "points_to_double" not in table.attrs
        lacks_scale &= self.points_to_double is None and any(r.points == r.points for r in rules)
        card = Card(training.variables, tuple(rules), scale, scale_is_estimated=lacks_scale)
        warn_of_wrong_signs(card, constraints_by_name(self.monotonic_cst, schema.names))
        card = with_points(card, training, scales, directions, found and found.posterior)
        if found:
            card = in_reading_order(replace(card, losses=found.losses(card)))
        card = with_lines(replace(card, trends=trends_followed(card, directions)), training)
        rows = merge_rows(training.sample, observations, rng).standing_for(rows.sampled)
        return Model((card_network(card, training.schema, training.with_partitions(rows), rng),))

    def _scale(self, training: Training, stated: Mapping[Any, Any]) -> Scale:
        """Take each of the scale's values from the options, the given rules or the defaults."""
        chosen = {**stated, **{k: v for k, v in self.get_params(False).items() if v is not None}}
        target, numbers = training.schema.target, []
        for option, (usual, least, most) in _SCALE.items():
            numbers.append(chosen.get(option, usual))
            require_number(option, numbers[-1], at_least=least, at_most=most)
        if (positive := class_number(target, chosen.get("positive"))) is None:
            first, second = training.counts.classes
            positive = int(target.states in ONE_IS_POSITIVE or second <= first)
        return Scale(positive, *map(float, numbers))

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        if (card := model.card) is None:
            raise ValueError("it has no card")
        self.rules_: pd.DataFrame = rules_table(card, model.schema.target)
        self.base_points_, self.totals_ = card.base, totals_table(card)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

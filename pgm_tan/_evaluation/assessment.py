"""From rows to an `Evaluation`. New rows and folds differ only in how they become `ScoredRows`."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_tan._data.schema.variables import as_classes
from pgm_tan._data.spelling.text import find_name
from pgm_tan._estimators.base import Classifier, model_of
from pgm_tan._estimators.prediction.costs import costs_by_row, read_costs
from pgm_tan._estimators.prediction.sources import Part, Source, positive_or_rarest
from pgm_tan._evaluation import figures
from pgm_tan._evaluation.checks import run_checks
from pgm_tan._evaluation.decisions import Decisions, challenge_table, cost_figures, cutoff_table
from pgm_tan._evaluation.drift import measure_drift, no_drift
from pgm_tan._evaluation.folds import CrossValidation, LabelledTable, fit_fold
from pgm_tan._evaluation.groups import by_group, name_groups
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._evaluation.row_counts import RowCounts, add_up, count_rows, read_truth, score_rows
from pgm_tan._evaluation.scored_rows import ScoredRows
from pgm_tan._network.model.model import Model
from pgm_tan._support.messages import listing, progress
from pgm_tan._support.types import Bools, Floats, Ints
from pgm_tan.decisions import gains


class Extras(NamedTuple):
    """What the options have read for each labelled row."""

    actions: list[Any]
    by: pd.Series | None = None
    costs: Floats | None = None  # (rows, actions, classes)
    rival: Floats | None = None  # the other model's probabilities
    date_order: str | None = None  # of ``by``, if it is known

    def take(self, rows: Ints) -> "Extras":
        """Select rows by position."""
        by, costs = self.by, self.costs
        return self._replace(
            by=by if by is None else by.iloc[rows], costs=costs if costs is None else costs[rows]
        )


def read_extras(source: Source, by: Hashable, costs: Any, rival: Source | None) -> Extras:
    """Go over the rows once for a column and the costs, and once for another model."""
    model, found = source.model, Extras(list(source.model.schema.target.states))
    if not isinstance(by, Hashable):
        raise TypeError("by must be the name of one column of data, not a list or its values.")
    if by is None and costs is None and rival is None:
        return found
    if isinstance(costs, str | os.PathLike):
        costs = read_costs(costs, model.schema.target)
    marks, columns, priced = zip(*source.each(partial(_read_part, model, by, costs)), strict=True)
    if not (labelled := np.concatenate(marks)).any():
        raise ValueError(
            f"by, costs and against need labels in a column {model.schema.target.name!r}. Name the "
            "class column with --target (target=)."
        )
    if by is not None:
        fields = (field for field in model.schema.fields if field.name == columns[0].name)
        order = source.date_order or next((field.date_order for field in fields), None)
        found = found._replace(by=_joined(columns), date_order=order)
    if costs is not None:
        found = found._replace(
            actions=priced[0][0], costs=np.concatenate([own for _, own in priced])
        )
    if rival is not None:
        found = found._replace(rival=_rivals_answers(rival, model)[labelled])
    return found


def _read_part(model: Model, by: Hashable, costs: Any, part: Part) -> tuple[Bools, Any, Any]:
    labelled = read_truth(model.schema, part.inputs)[0] < len(model.classes)
    column = None if by is None else part.column(by, "by (--by) column")[labelled]
    return labelled, column, None if costs is None else costs_by_row(costs, model, part, labelled)


def _joined(columns: tuple[pd.Series, ...]) -> pd.Series:
    return columns[0] if len(columns) == 1 else pd.concat(columns, ignore_index=True)


def _rivals_answers(rival: Source, model: Model) -> Floats:
    """Give another model's probabilities for all rows, in the order of this one's classes."""
    target = rival.model.schema.target
    places: list[Any] = list(map(target.find, model.schema.target.states))
    if None in places or len(set(places)) != len(target.states):
        raise ValueError(
            f"The model to compare against has the classes {listing(target.states)}, and this one "
            f"{listing(model.schema.target.states)}. Compare models of the same classes."
        )
    parts = rival.each(partial(_score_part, rival.model, rival.threads))
    return np.concatenate(list(parts))[:, places]


def _score_part(model: Model, threads: int, part: Part) -> Floats:
    return score_rows(model, part.inputs, threads)[1]


def evaluate_source(
    source: Source,
    positive: Any = None,
    needs_labels: bool = False,
    by: Hashable = None,
    costs: Any = None,
    rival: Source | None = None,
) -> Evaluation:
    """Evaluate a model on new rows, a part at a time."""
    model, target = source.model, source.model.schema.target
    sought = positive_or_rarest(model, positive)
    extras = read_extras(source, by, costs, rival)
    counted = add_up(source.each(partial(_count_part, model, source.threads)))
    if not len(counted.truth) and counted.strays:
        raise ValueError(
            f"Column {target.name!r} holds {listing(counted.strays)}, but the model's classes are "
            f"{listing(target.states)}. Spell them as in training."
        )
    if not len(counted.truth) and needs_labels:
        raise ValueError(
            f"The table has no labels in a column {target.name!r}. Name the class column with "
            "--target (target=)."
        )
    effect = figures.design_effect(counted.truth, counted.proba, _units(source))
    drift = measure_drift(model, counted, effect)
    scored = ScoredRows(model, counted, counted.truth, counted.proba, sought, effect, drift)
    return _evaluation(scored, extras)


def evaluate_out_of_fold(
    classifier: Classifier,
    rows: pd.DataFrame,
    split: CrossValidation,
    positive: Any = None,
    verbose: int = 0,
    by: Hashable = None,
    costs: Any = None,
) -> Evaluation:
    """Refit a fitted classifier in each fold of the table that it was fitted on.

    ``rows`` has the classifier's columns, a label in every row, and the split's columns.
    """
    model = model_of(classifier)
    sought = positive_or_rarest(model, positive)
    counted, labels = count_rows(model, rows), list(model.schema.target.states)
    extras = read_extras(Source(model, Part(rows, rows)), by, costs, None)
    X, y = rows[model.schema.names], rows[model.schema.target.name]
    table = LabelledTable(X, as_classes(y, labels), counted.truth, labels)
    folds, answers, lines = list(split.folds(rows, counted.truth, y.name)), [], []
    for fold in progress(folds, "Cross-validating", "fold", verbose, len(folds)):
        try:
            fit = fit_fold(classifier, table, fold)  # whose warnings the fit on all rows has given
        except ValueError as error:
            where = f"fold {fold.number + 1}, which learns from {len(fold.train):,} rows"
            raise ValueError(f"Cross-validation failed in {where}: {error}") from None
        answers.append(fit.scores)
        lines.append(fit.figures)
    tested, units = np.concatenate([fold.test for fold in folds]), folds[0].units
    truth, proba = counted.truth[tested], np.concatenate(answers)
    effect = figures.design_effect(truth, proba, units.numbers[tested] if units.summary else None)
    drift = None
    if split.by_time:  # the last period against the rows before it
        past = model_of(fit.model)
        drift = measure_drift(past, count_rows(past, X.iloc[fold.test]), effect)
    scored = ScoredRows(model, counted, truth, proba, sought, effect, drift, pd.DataFrame(lines))
    return _evaluation(scored, extras.take(tested), split.words(units))


def _evaluation(scored: ScoredRows, extras: Extras, split: str | None = None) -> Evaluation:
    """Make the record of some scored rows. ``split`` says in words how any folds were made."""
    schema, counted, drift = scored.model.schema, scored.counted, scored.drift
    labels = pd.Index(schema.target.states, tupleize_cols=False)
    result = Evaluation(
        n_rows=int(counted.classes.sum()),
        class_counts=pd.Series(counted.classes[:-2], labels, name=schema.target.name),
        positive=schema.target.states[scored.positive],
        drift=drift.table if drift else no_drift(),
        score_psi=drift.score.psi if drift else np.nan,
        checks=run_checks(scored),
        _states={node.name: counted.tables[node] for node in schema.observed},
        _moves=drift.moves if drift else {},
        _split=split,
        _folds=pd.DataFrame() if scored.folds is None else scored.folds,
    )
    return replace(result, **_with_labels(result, scored, extras)) if len(scored.truth) else result


def _with_labels(result: Evaluation, scored: ScoredRows, extras: Extras) -> dict[str, Any]:
    """Give the fields of the record that need labels."""
    truth, proba, positive = scored.truth, scored.proba, scored.positive
    own = Decisions(truth, proba, positive, extras.actions, extras.costs)
    fields: dict[str, Any] = {
        "metrics": scored.metrics | cost_figures(own),
        # Each fold has a card of its own, so no one total of points is a cut-off.
        "cutoffs": cutoff_table(own, scored.model.card if scored.folds is None else None),
        "_curves": scored.curves,
        "_actions": own.roles,
    }
    if curves := scored.curves.get(result.positive):
        fields["gains"] = gains(truth == positive, proba[:, positive])
        fields["calibration"] = curves.calibration
    if extras.by is not None:
        codes, names = name_groups(extras.by, extras.date_order)
        fields["groups"], found = by_group(own, codes, names, extras.by.name, scored.design_effect)
        fields["checks"] = (*result.checks, *found)
    if extras.rival is not None:
        rival = replace(own, proba=extras.rival)
        fields["challenge"] = challenge_table(own, rival, scored.design_effect)
        fields["metrics"]["decisions_changed"] = int(np.count_nonzero(own.chosen != rival.chosen))
    return fields


def _units(source: Source) -> np.ndarray | None:
    """Hash the labelled rows' keys, if the training rows had a key and these have its columns."""
    if (units := source.model.units) is None or units.basis != "key":
        return None
    hashes = list(source.each(partial(_hash_keys, source.model, units.columns)))
    return np.concatenate(hashes) if hashes and all(own is not None for own in hashes) else None


def _hash_keys(model: Model, key: Sequence[Hashable], part: Part) -> Any:
    if None in (names := [n if n in part.cells else find_name(str(n), part.cells) for n in key]):
        return None
    labelled = read_truth(model.schema, part.inputs)[0] < len(model.classes)
    return pd.util.hash_pandas_object(part.cells[names], index=False).to_numpy()[labelled]


def _count_part(model: Model, threads: int, part: Part) -> RowCounts:
    return count_rows(model, part.inputs, threads)

"""From rows to an `Evaluation`. New rows and folds differ only in how they become `ScoredRows`."""

import os
from collections.abc import Collection, Hashable, Sequence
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
from pgm_tan._evaluation.decisions import (
    Decisions,
    Rival,
    challenge_table,
    changed_decisions,
    cost_figures,
    cutoff_table,
    read_cutoff,
)
from pgm_tan._evaluation.drift import measure_drift, no_drift
from pgm_tan._evaluation.folds import CrossValidation, LabelledTable, fit_fold
from pgm_tan._evaluation.groups import by_group, name_groups
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._evaluation.row_counts import RowCounts, add_up, count_rows, read_truth
from pgm_tan._evaluation.scored_rows import ScoredRows
from pgm_tan._network.model.model import Model
from pgm_tan._support.messages import listing, progress
from pgm_tan._support.types import Bools, Floats, Ints
from pgm_tan.decisions import gains


class Asked(NamedTuple):
    """The options of `evaluate` that hold for new rows and for folds alike."""

    positive: Any = None
    by: Any = None
    costs: Any = None
    cutoff: Any = None
    rival_name: str | None = None
    codes: Collection[Hashable] = ()  # columns of ``by`` whose numbers stay apart


class _Grouping(NamedTuple):
    values: pd.Series
    date_order: str | None  # if it is known
    are_codes: bool


class Extras(NamedTuple):
    """What the options have read for each labelled row."""

    actions: list[Any]
    by: tuple[_Grouping, ...] = ()
    costs: Floats | None = None  # (rows, actions, classes)
    rival: tuple[Floats, Rival] | None = None  # the other model's probabilities, and what it is

    def take(self, rows: Ints) -> "Extras":
        """Select rows by position."""
        by = tuple(own._replace(values=own.values.iloc[rows]) for own in self.by)
        return self._replace(by=by, costs=None if self.costs is None else self.costs[rows])


def read_extras(source: Source, asked: Asked, rival: Source | None) -> Extras:
    """Go over the rows once for the columns and the costs, and once for another model."""
    model, costs, found = source.model, asked.costs, Extras(list(source.model.schema.target.states))
    by = [] if asked.by is None else asked.by if isinstance(asked.by, list) else [asked.by]
    if not all(isinstance(name, Hashable) for name in by):
        raise TypeError("by must be a column's name, or a list of names, and not its values.")
    if not by and costs is None and rival is None and asked.cutoff is None:
        return found
    if isinstance(costs, str | os.PathLike):
        costs = read_costs(costs, model.schema.target)
    by = list(dict.fromkeys(by))
    marks, columns, priced = zip(*source.each(partial(_read_part, model, by, costs)), strict=True)
    if not any(own.any() for own in marks):
        raise ValueError(
            f"by, costs, cutoff and against need labels in a column {model.schema.target.name!r}. "
            "Name the class column with --target (target=)."
        )
    groupings = (
        _grouping(source, _joined(parts), name in asked.codes)
        for name, parts in zip(by, zip(*columns, strict=True), strict=True)
    )
    found = found._replace(by=tuple(groupings))
    if costs is not None:
        found = found._replace(
            actions=priced[0][0], costs=np.concatenate([own for _, own in priced])
        )
    return found._replace(rival=_rivals_answers(rival, model, asked.rival_name)) if rival else found


def _read_part(model: Model, by: list[Hashable], costs: Any, part: Part) -> tuple[Bools, Any, Any]:
    labelled = read_truth(model.schema, part.inputs)[0] < len(model.classes)
    columns = [part.column(name, "by (--by) column")[labelled] for name in by]
    return labelled, columns, None if costs is None else costs_by_row(costs, model, part, labelled)


def _grouping(source: Source, values: pd.Series, are_codes: bool) -> _Grouping:
    """Read a column as the model does, if the model has it."""
    schema = source.model.schema
    orders = (field.date_order for field in schema.fields if field.name == values.name)
    are_codes |= any(v.name == values.name and v.cuts is None for v in schema.observed)
    return _Grouping(values, source.date_order or next(orders, None), are_codes)


def _rivals_answers(rival: Source, model: Model, name: str | None) -> tuple[Floats, Rival]:
    """Give another model's probabilities for the labelled rows, in this one's order of classes."""
    target = rival.model.schema.target
    places: list[Any] = list(map(target.find, model.schema.target.states))
    if None in places or len(set(places)) != len(target.states):
        raise ValueError(
            f"The model to compare against has the classes {listing(target.states)}, and this one "
            f"{listing(model.schema.target.states)}. Compare models of the same classes."
        )
    counted = add_up(rival.each(partial(_count_part, rival.model, rival.threads)))
    is_trained = measure_drift(rival.model, counted, 1.0).are_training_rows
    return counted.proba[:, places], Rival(
        name or f"the other model ({rival.model.learner})", is_trained, []
    )


def _joined(columns: tuple[pd.Series, ...]) -> pd.Series:
    return columns[0] if len(columns) == 1 else pd.concat(columns, ignore_index=True)


def evaluate_source(
    source: Source,
    asked: Asked,
    needs_labels: bool = False,
    rival: Source | None = None,
) -> Evaluation:
    """Evaluate a model on new rows, a part at a time."""
    model, target = source.model, source.model.schema.target
    sought = positive_or_rarest(model, asked.positive)
    asked = asked._replace(cutoff=read_cutoff(asked.cutoff, model.card, sought))
    extras = read_extras(source, asked, rival)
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
    return _evaluation(scored, asked, extras)


def evaluate_out_of_fold(
    classifier: Classifier,
    rows: pd.DataFrame,
    split: CrossValidation,
    asked: Asked,
    verbose: int = 0,
) -> Evaluation:
    """Refit a fitted classifier in each fold of the table that it was fitted on.

    ``rows`` has the classifier's columns, a label in every row, and the split's columns.
    """
    model = model_of(classifier)
    sought = positive_or_rarest(model, asked.positive)
    asked = asked._replace(cutoff=read_cutoff(asked.cutoff, model.card, sought))
    counted, labels = count_rows(model, rows), list(model.schema.target.states)
    extras = read_extras(Source(model, Part(rows, rows)), asked, None)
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
    return _evaluation(scored, asked, extras.take(tested), split.words(units))


def _evaluation(
    scored: ScoredRows, asked: Asked, extras: Extras, split: str | None = None
) -> Evaluation:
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
        _are_training_rows=bool(drift and split is None and drift.are_training_rows),
        _split=split,
        _folds=pd.DataFrame() if scored.folds is None else scored.folds,
    )
    if not len(scored.truth):
        return result
    return replace(result, **_with_labels(result, scored, asked, extras))


def _with_labels(
    result: Evaluation, scored: ScoredRows, asked: Asked, extras: Extras
) -> dict[str, Any]:
    """Give the fields of the record that need labels."""
    truth, proba, positive, effect = (
        scored.truth,
        scored.proba,
        scored.positive,
        scored.design_effect,
    )
    own = Decisions(truth, proba, positive, extras.actions, extras.costs, asked.cutoff)
    # Each fold has a card of its own, but a total means the same odds on all of them.
    card = scored.model.card
    card = card if card and card.scale.positive == positive else None
    rule = own.rule(card, effect)
    fields: dict[str, Any] = {
        "metrics": scored.metrics | cost_figures(own),
        "cutoffs": cutoff_table(own, card, rule),
        "_curves": scored.curves,
        "_decision": rule,
    }
    if curves := scored.curves.get(result.positive):
        fields["gains"] = gains(truth == positive, proba[:, positive])
        fields["calibration"] = curves.calibration
    if extras.by:
        fields["_groups"] = compared = tuple(
            by_group(own, *name_groups(*by), by.values.name, effect, len(extras.by))
            for by in extras.by
        )
        tables = {each.table.index.name: each.table for each in compared}
        is_list = isinstance(asked.by, list)
        fields["groups"] = (
            pd.concat(tables, names=["column", "group"]) if is_list else compared[0].table
        )
        fields["checks"] = (*result.checks, *(check for each in compared for check in each.checks))
    if extras.rival is not None:
        rival = replace(own, proba=extras.rival[0])
        fields["challenge"] = challenge_table(own, rival, effect)
        fields["_rival"] = extras.rival[1]._replace(changes=changed_decisions(own, rival))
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

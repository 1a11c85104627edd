"""The work of ``fit`` and ``compare``."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pgm_tan._cli import console, judging
from pgm_tan._cli.learners import offer
from pgm_tan._cli.tables import reader_options
from pgm_tan._cli.training_table import TrainingTable
from pgm_tan._evaluation.comparison import compare_on
from pgm_tan._evaluation.splits import Split
from pgm_tan._formats.model_file import write_model
from pgm_tan._learners.base import model_of
from pgm_tan._learners.searching import SearchClassifier, fit_in_groups
from pgm_tan._model.description import describe, summary
from pgm_tan._prediction.file_columns import remembering
from pgm_tan._support.messages import listing, printable


def validation(
    table: TrainingTable, seed: int, positive: str | None, page: Path | None
) -> judging.Validation:
    """Plan the cross-validation of ``fit``."""
    if not isinstance(table.rows, pd.DataFrame):
        raise ValueError(
            "--evaluate and --report need a table that fits in one file, not a folder."
        )
    return judging.Validation.of(table.rows, table.roles.target, table.split(seed), positive, page)


def fit(
    learner: Mapping[str, Any],
    table: TrainingTable,
    output: Path | None,
    validation: judging.Validation | None,
    as_json: bool,
) -> None:
    """Fit, save and describe one learner, and cross-validate it if that is planned."""
    (classifier,), target = learner.values(), table.roles.target
    rows, group = table.rows, table.roles.splitting.group
    if group and not validation and not isinstance(classifier, SearchClassifier):
        raise ValueError("--group needs --evaluate or --report, or a search: sp, auc-sp or hc-tan.")
    offer(classifier, verbose=int(sys.stderr.isatty()))
    X = rows.drop(columns=[target, *table.split().columns])
    fit_in_groups(classifier, X, rows[target], group and rows[group])
    model = remembering(model_of(offer(classifier, verbose=0)), reader_options(table.reading))
    result = validation.run(classifier, model, table.rows, table.name) if validation else None
    if output is not None:
        write_model(model, output)
    if as_json:
        console.say_json({**_facts(table), **describe(model), **judging.validation_facts(result)})
    else:
        console.say(f"{_account(table)}\n{summary(model)}")
    if result and not as_json:
        judging.say_validation(result)
    console.note(f"Saved {output}" if output else "Not saved: pass --output model.json to keep it.")


def compare_learners(
    learners: Mapping[str, Any], table: TrainingTable, split: Split, n_jobs: int, as_json: bool
) -> None:
    """Cross-validate learners, and report their figures and the tests between them."""
    data, target = {table.name: table.rows}, table.roles.target
    result = compare_on(data, target, learners, split, n_jobs, sys.stderr.isatty())
    tests = result.significance()
    if as_json:
        parts = {
            "summary": result.summary().reset_index(),
            "significance": tests,
            "folds": result.folds,
            "failures": result.failures,
        }
        console.say_json(_facts(table) | {name: console.records(parts[name]) for name in parts})
        return
    folds = split.words if split.by_time else f"{split.n_repeats} x {split.n_folds} folds"
    console.say(f"{_account(table)}\nMeans and standard errors over {folds}:\n{result}")
    if len(tests):
        console.say("\nDifferences in AUC, by the corrected resampled t-test:")
        console.say_table(tests.drop(columns=["test", "n"]))


def _facts(table: TrainingTable) -> dict[str, Any]:
    return {
        "rows": table.n_rows,
        "unlabelled_rows": table.n_unlabelled,
        "ignored": table.roles.ignored,
    }


def _account(table: TrainingTable) -> str:
    lines = [f"Learning from {table.n_rows:,} rows of {printable(table.name)}"]
    if table.n_unlabelled:
        where = f" (row {listing(table.unlabelled, 10)})" if table.unlabelled else ""
        lines.append(f"Rows left out for lack of a label: {table.n_unlabelled:,}{where}")
    if table.roles.ignored:
        lines.append(f"Ignored columns: {listing(table.roles.ignored)}")
    if folding := table.split().columns:
        lines.append(f"Used for the folds, and not learned from: {listing(folding)}")
    return "\n".join(lines)

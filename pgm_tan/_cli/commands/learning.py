"""The commands that learn from a table: ``fit``, ``compare`` and ``bootstrap``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from pgm_tan._cli import console, flags
from pgm_tan._cli.console import check_output, check_rows_output, write_rows
from pgm_tan._cli.flags import (
    LEARNER_NAMES,
    PAGES,
    Columns,
    Cutoff,
    Data,
    Jobs,
    Json,
    Learning,
    Positive,
    Reading,
    Scheduler,
    Seed,
    Splitting,
    flag,
    with_groups,
)
from pgm_tan._support.limits import require_number

if TYPE_CHECKING:
    from pgm_tan._cli.training_table import TrainingTable
    from pgm_tan._evaluation.folds import CrossValidation
    from pgm_tan._evaluation.record import Evaluation
    from pgm_tan._evaluation.resampling import Bootstrap
    from pgm_tan._network.model.model import Model


@with_groups
def fit(
    *,
    data: Data,
    columns: Columns,
    output: Annotated[Path | None, flag("Save the model here.", "FILE", "--output", "-o")] = None,
    learner: Annotated[str | None, flag(f"{LEARNER_NAMES} (default: boosted).", "NAME")] = None,
    evaluate: Annotated[
        bool, flag("Also cross-validate, and run the checks.", None, "--evaluate")
    ] = False,
    report: Annotated[Path | None, flag("The same, and write it as an HTML page.", "FILE")] = None,
    positive: Positive = None,
    cutoff: Cutoff = None,
    splitting: Splitting,
    learning: Learning,
    reading: Reading,
    random_state: Seed = 0,
    n_jobs: Jobs = -1,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Learn a classifier from a table."""
    check_output(output, data, learning.rules)
    check_output(report, data, suffixes=PAGES)
    validates = evaluate or report is not None
    if learner is None:
        learner = "scorecard" if learning.rules else "boosted"
    idle = positive is not None and learner != "scorecard"
    grouping = Splitting(group=splitting.group, no_group=splitting.no_group)
    if not validates and (splitting != grouping or idle or cutoff is not None):
        raise ValueError(
            "--time, --in-order, --n-folds, --cutoff and --positive need --evaluate or --report."
        )
    if output and report and output.resolve() == report.resolve():
        raise ValueError(f"--output and --report are both {output}. Give each its own file.")
    from pgm_tan._cli.inputs import cluster
    from pgm_tan._cli.training_table import make_learners, offer, read_training
    from pgm_tan._evaluation.assessment import Asked, evaluate_out_of_fold
    from pgm_tan._formats.model_file import write_model
    from pgm_tan._report.page import write_report

    with cluster(scheduler, data):
        table = read_training(data, reading, columns, splitting)
        (classifier,) = make_learners([learner], learning, table, n_jobs, random_state).values()
        offer(classifier, positive=positive)
        split = _checked_split(table, random_state) if validates else None
        model, result = _fit(classifier, table, validates), None
        if split is not None:
            verbose = int(sys.stderr.isatty())
            asked = Asked(positive, cutoff=cutoff)
            result = evaluate_out_of_fold(classifier, table.rows, split, asked, verbose)
            if report is not None:
                write_report(model, result, report, table.name)
                console.note(f"Saved {report}")
    if output is not None:
        write_model(model, output)
    _say(table, model, result, classifier._from_a_sample, as_json)
    console.note(f"Saved {output}" if output else "Not saved: pass --output model.json to keep it.")


def _checked_split(table: "TrainingTable", seed: int) -> "CrossValidation":
    """Refuse folds that cannot be made, before any time goes into fitting."""
    import pandas as pd

    if not isinstance(table.rows, pd.DataFrame):
        raise ValueError(
            "--evaluate and --report need a table that fits in one file, not a folder."
        )
    split, target = table.split(seed), table.roles.target
    split.folds(table.rows, pd.factorize(table.rows[target])[0], target)
    return split


def _fit(classifier: Any, table: "TrainingTable", validates: bool) -> "Model":
    """Fit a classifier, and give its model with the options that the file was read by."""
    from pgm_tan._cli.inputs import reader_options
    from pgm_tan._cli.training_table import offer
    from pgm_tan._estimators.base import fit_in_groups, model_of
    from pgm_tan._estimators.prediction.file_columns import with_read_options
    from pgm_tan._evaluation.leaks import warn_of_leaks

    if table.roles.splitting.group and not (validates or classifier._holds_rows_out):
        raise ValueError(
            "--group needs --evaluate or --report, or a learner that holds rows out: boosted, "
            "scorecard, ensemble, sp, auc-sp, hc-tan or --parameters discriminative."
        )
    fit_in_groups(offer(classifier, verbose=int(sys.stderr.isatty())), *table.for_fitting())
    if not validates:  # or else the checks will say it
        warn_of_leaks(model_of(classifier).schema, classifier._singles)
    return with_read_options(model_of(offer(classifier, verbose=0)), reader_options(table.reading))


def _say(
    table: "TrainingTable", model: "Model", result: "Evaluation | None", sampled: str, as_json: bool
) -> None:
    from pgm_tan._evaluation.record import out_of_fold_text
    from pgm_tan._network.model.description import describe, summary

    if as_json:
        facts = table.facts() | ({"from_a_sample": sampled} if table.is_sampled else {})
        console.say_json(facts | describe(model) | _validation_facts(result))
        return
    console.say(f"{table.account(sampled)}\n{summary(model)}")
    if result:
        console.say(out_of_fold_text(result))


def _validation_facts(result: "Evaluation | None") -> dict[str, Any]:
    """Give the folds' means with their errors, and the checks, for JSON."""
    from pgm_tan._evaluation.results import fold_errors

    if result is None:
        return {"cross_validated": None}
    means, errors = result._folds.mean(), fold_errors(result._folds)
    figures: dict[str, float] = {}
    for name in ("auc", "accuracy", "log_loss", "brier"):
        figures |= {name: means[name], f"{name}_se": errors[name]}
    checks = [check._asdict() for check in result.checks]
    return {"cross_validated": console.with_nulls(figures), "checks": checks}


@with_groups
def compare(
    *,
    data: Annotated[Path, Argument(help=f"{flags.FORMATS}.")],
    columns: flags.Columns,
    learner: Annotated[
        list[str] | None,
        flag(f"{flags.LEARNER_NAMES}. Repeatable (default: the first four).", "NAME"),
    ] = None,
    splitting: flags.Splitting,
    n_repeats: Annotated[int, flag("How often to reshuffle the folds (default: 20).", "N")] = 20,
    learning: flags.Learning,
    reading: flags.Reading,
    random_state: flags.Seed = 0,
    n_jobs: Annotated[
        int, flag("Folds to run at once, or -1 for all cores (default: 1).", "N")
    ] = 1,
    as_json: flags.Json = False,
) -> None:
    """Cross-validate several learners on the same folds."""
    if data.is_dir():
        raise ValueError(f"{data} is a folder, and compare needs a table that fits in one file.")
    from pgm_tan._cli.training_table import make_learners, read_training
    from pgm_tan._evaluation.comparison import compare_on

    table = read_training(data, reading, columns, splitting)
    names = learner or ["nb", "ci-tan", "sp", "auc-sp"]
    learners = make_learners(names, learning, table, -1, random_state)
    tables, split = {table.name: table.rows}, table.split(random_state, n_repeats)
    result = compare_on(tables, table.roles.target, learners, split, n_jobs, sys.stderr.isatty())
    tests = result.significance()
    if as_json:
        parts = {
            "summary": result.summary().reset_index(),
            "significance": tests,
            "folds": result.folds,
            "failures": result.failures,
        }
        console.say_json(table.facts() | {name: console.records(parts[name]) for name in parts})
        return
    folds = split.words() if split.by_time else f"{split.n_repeats} x {split.n_folds} folds"
    console.say(f"{table.account()}\nMeans and standard errors over {folds}:\n{result}")
    if len(tests):
        console.say("\nDifferences in AUC, by the corrected resampled t-test:")
        console.say_table(tests.drop(columns=["test", "n"]))


@with_groups
def bootstrap(
    *,
    data: Annotated[Path, Argument(help=f"{flags.FORMATS}.")],
    columns: flags.Columns,
    learner: Annotated[str, flag(f"{flags.LEARNER_NAMES} (default: boosted).", "NAME")] = "boosted",
    n_resamples: Annotated[int, flag("The number of refits (default: 100).", "N")] = 100,
    group: Annotated[str | None, flag("Draw each value's rows together.", "COLUMN")] = None,
    no_group: flags.NoGroup = False,
    intervals: Annotated[Path | None, flag("Add intervals to this file's rows.", "DATA")] = None,
    confidence: Annotated[float, flag("The intervals' level (default: 0.95).", "X")] = 0.95,
    output: flags.RowsFile = None,
    learning: flags.Learning,
    reading: flags.Reading,
    random_state: flags.Seed = 0,
    n_jobs: flags.Jobs = -1,
    as_json: flags.Json = False,
) -> None:
    """Refit on resampled rows, to see how sure arcs and probabilities are."""
    if data.is_dir():
        raise ValueError(f"{data} is a folder, and bootstrap needs a table that fits in one file.")
    from pgm_tan._cli.training_table import make_learners, read_training
    from pgm_tan._evaluation import resampling

    check_rows_output(output, data, intervals)
    _check_intervals(intervals, output, confidence)
    table = read_training(data, reading, columns, flags.Splitting(group=group, no_group=no_group))
    (model,) = make_learners([learner], learning, table, n_jobs, random_state).values()
    X, y, groups = table.for_fitting()
    options: dict[str, Any] = {"random_state": random_state, "n_jobs": n_jobs}
    result = resampling.bootstrap(
        model, X, y, n_resamples=n_resamples, groups=groups, verbose=sys.stderr.isatty(), **options
    )
    if as_json:
        console.say_table(result.arcs, as_json)
    else:
        console.say(repr(result))
    if intervals and output:
        _write_intervals(result, intervals, reading, output, confidence)


def _check_intervals(rows: Path | None, output: Path | None, confidence: float) -> None:
    """Refuse what would otherwise fail only after all the refits."""
    from pgm_tan._data.files.read import existing

    if (rows is None) != (output is None):
        raise ValueError("--intervals names the rows, and --output their file. Give both.")
    if rows is not None:
        existing(rows)
    require_number("--confidence", confidence, at_least=0, at_most=1)


def _write_intervals(
    result: "Bootstrap", rows: Path, reading: flags.Reading, output: Path, confidence: float
) -> None:
    """Add intervals to the rows of a file, which is read as the training file was."""
    from pgm_tan._cli.inputs import reader_options
    from pgm_tan._estimators.prediction.scored_table import beside
    from pgm_tan._estimators.prediction.sources import open_source

    reader = result._model.with_schemas(lambda _: result._schema)
    source = open_source(reader, rows, reader_options(reading), reading.date_order)
    parts = source.each(
        lambda p: beside(p.cells, result.intervals(p.inputs, confidence=confidence))
    )
    write_rows(parts, output, False, reading.decimal)

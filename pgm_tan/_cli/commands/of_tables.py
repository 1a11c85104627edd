"""The commands that learn from a table."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from pgm_tan._cli.commands.arguments import (
    FORMATS,
    LEARNER_NAMES,
    PAGES,
    Data,
    Jobs,
    Json,
    Positive,
    Rows,
    Scheduler,
    Seed,
)
from pgm_tan._cli.flags import Columns, Learning, Reading, Splitting, flag, with_groups
from pgm_tan._cli.paths import check_output


@with_groups
def fit(
    *,
    data: Data,
    columns: Columns,
    output: Annotated[Path | None, flag("Save the model here.", "FILE", "--output", "-o")] = None,
    learner: Annotated[str | None, flag(f"{LEARNER_NAMES} (default: auc-sp).", "NAME")] = None,
    evaluate: Annotated[
        bool, flag("Also cross-validate, and run the checks.", None, "--evaluate")
    ] = False,
    report: Annotated[Path | None, flag("The same, and write it as an HTML page.", "FILE")] = None,
    positive: Positive = None,
    splitting: Splitting,
    learning: Learning,
    reading: Reading,
    random_state: Seed = 0,
    n_jobs: Jobs = -1,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Learn a classifier from a table."""
    check_output(output, data)
    check_output(report, data, suffixes=PAGES)
    judged = evaluate or report is not None
    if not judged and (splitting != Splitting(group=splitting.group) or positive is not None):
        raise ValueError(
            "--time, --in-order, --n-folds and --positive need --evaluate or --report."
        )
    if output and report and output.resolve() == report.resolve():
        raise ValueError(f"--output and --report are both {output}. Give each its own file.")
    from pgm_tan._cli import console, folders, learners, training, training_table

    with folders.cluster(scheduler, data):
        table = training_table.read_training(data, reading, columns, splitting)
        names = ["auc-sp" if learner is None else learner]
        models = learners.make_learners(names, learning, table, n_jobs, random_state)
        validation = training.validation(table, random_state, positive, report) if judged else None
        training.fit(models, table, output, validation, as_json)
    if learner is None:
        console.note("For one network about as accurate as boosted trees, pass --learner boosted.")


@with_groups
def compare(
    *,
    data: Annotated[Path, Argument(help=f"{FORMATS}.")],
    columns: Columns,
    learner: Annotated[
        list[str] | None, flag(f"{LEARNER_NAMES}. Repeatable (default: the first four).", "NAME")
    ] = None,
    splitting: Splitting,
    n_repeats: Annotated[int, flag("How often to reshuffle the folds (default: 20).", "N")] = 20,
    learning: Learning,
    reading: Reading,
    random_state: Seed = 0,
    n_jobs: Annotated[
        int, flag("Folds to run at once, or -1 for all cores (default: 1).", "N")
    ] = 1,
    as_json: Json = False,
) -> None:
    """Cross-validate several learners on the same folds."""
    if data.is_dir():
        raise ValueError(f"{data} is a folder, and compare needs a table that fits in one file.")
    from pgm_tan._cli import learners, training, training_table

    table = training_table.read_training(data, reading, columns, splitting)
    names = learner or ["nb", "ci-tan", "sp", "auc-sp"]
    models = learners.make_learners(names, learning, table, -1, random_state)
    training.compare_learners(models, table, table.split(random_state, n_repeats), n_jobs, as_json)


@with_groups
def bootstrap(
    *,
    data: Annotated[Path, Argument(help=f"{FORMATS}.")],
    columns: Columns,
    learner: Annotated[str, flag(f"{LEARNER_NAMES} (default: auc-sp).", "NAME")] = "auc-sp",
    n_resamples: Annotated[int, flag("The number of refits (default: 100).", "N")] = 100,
    group: Annotated[str | None, flag("Draw each value's rows together.", "COLUMN")] = None,
    intervals: Annotated[Path | None, flag("Add intervals to this file's rows.", "DATA")] = None,
    confidence: Annotated[float, flag("The intervals' level (default: 0.95).", "X")] = 0.95,
    output: Rows = None,
    learning: Learning,
    reading: Reading,
    random_state: Seed = 0,
    n_jobs: Jobs = -1,
    as_json: Json = False,
) -> None:
    """Refit on resampled rows, to see how sure arcs and probabilities are."""
    if data.is_dir():
        raise ValueError(f"{data} is a folder, and bootstrap needs a table that fits in one file.")
    from pgm_tan._cli import learners, resampling, training_table
    from pgm_tan._files.write import OUTPUT_SUFFIXES

    check_output(output, data, intervals, suffixes=OUTPUT_SUFFIXES)
    resampling.check_intervals(intervals, output, confidence)
    table = training_table.read_training(data, reading, columns, Splitting(group=group))
    (model,) = learners.make_learners([learner], learning, table, n_jobs, random_state).values()
    options = {"n_resamples": n_resamples, "random_state": random_state, "n_jobs": n_jobs}
    result = resampling.refit(model, table, as_json, **options)
    if intervals and output:
        resampling.write_intervals(result, table, intervals, output, confidence)

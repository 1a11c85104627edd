"""``pgm-tan compare``: several learners' figures, and the tests between them."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from pgm_tan._cli import console, flags
from pgm_tan._cli.flags import flag, with_groups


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
    from pgm_tan._cli.learner_options import make_learners
    from pgm_tan._cli.training_table import read_training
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

"""The commands that judge a model on new rows: ``evaluate`` and ``report``."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgm_tan._cli import console, flags
from pgm_tan._cli.console import check_output
from pgm_tan._cli.flags import flag, with_groups
from pgm_tan._support.limits import require_number

if TYPE_CHECKING:
    from pgm_tan._evaluation.record import Evaluation


_THRESHOLD_MISSED = 3


@with_groups
def evaluate(
    *,
    model: flags.ModelFile,
    data: flags.Data,
    judging: flags.Judging,
    min_auc: Annotated[float | None, flag("Exit with status 3 if the AUC is lower.", "X")] = None,
    max_psi: Annotated[
        float | None, flag("Exit with status 3 if a column or the score drifts more.", "X")
    ] = None,
    reading: flags.Reading,
    scheduler: flags.Scheduler = None,
    as_json: flags.Json = False,
) -> None:
    """Measure a model on new rows, and their drift."""
    from pgm_tan._cli.inputs import cluster, judge

    if min_auc is not None:
        require_number("--min-auc", min_auc, at_least=0, at_most=1)
    if max_psi is not None:
        require_number("--max-psi", max_psi, at_least=0)
    with cluster(scheduler, data):
        _, result = judge(model, data, reading, judging)
    breaches = list(_breaches(result, min_auc, max_psi))
    if as_json:
        console.say_json(_as_json(result) | {"breaches": breaches})
    else:
        console.say(str(result))
    for breach in breaches:
        console.note(f"Failed: {breach}")
    if breaches:
        raise typer.Exit(_THRESHOLD_MISSED)


def _breaches(result: "Evaluation", min_auc: float | None, max_psi: float | None) -> Iterator[str]:
    """Say what falls short. A figure that cannot be had is an error, and never a pass."""
    if min_auc is not None:
        if math.isnan(auc := result.metrics.get("auc", math.nan)):
            raise ValueError(
                f"--min-auc needs rows of two classes or more in {result.class_counts.name!r}. "
                "Name the class column with --target, or use --max-psi."
            )
        if auc < min_auc:
            yield f"The AUC is {auc:.3f}, under --min-auc {min_auc:g}."
    if max_psi is not None:
        if result.drift["psi"].isna().all():
            raise ValueError("--max-psi needs counts that this model lacks. Fit it again.")
        columns = ((f"column {name!r}", psi) for name, psi in result.drift["psi"].items())
        for name, psi in [("the score", result.score_psi), *columns]:
            if psi > max_psi:
                yield f"The PSI of {name} is {psi:.3f}, over --max-psi {max_psi:g}."


def _as_json(result: "Evaluation") -> dict[str, Any]:
    counts = result.class_counts
    return {
        "n_rows": result.n_rows,
        "class_counts": [{"class": label, "rows": int(n)} for label, n in counts.items()],
        "positive": result.positive,
        "metrics": console.with_nulls(result.metrics),
        "gains": console.records(result.gains),
        "calibration": console.records(result.calibration),
        **{
            name: console.records(table.reset_index(names=key)) if len(table) else []
            for name, key, table in (
                ("cutoffs", result.cutoffs.index.name, result.cutoffs),
                ("groups", ["column", "group"][-result.groups.index.nlevels :], result.groups),
                ("challenge", "metric", result.challenge),
            )
        },
        "drift": console.records(result.drift.reset_index()),
        **console.with_nulls({"score_psi": result.score_psi}),
        "checks": [check._asdict() for check in result.checks],
    }


@with_groups
def report(
    *,
    model: flags.ModelFile,
    data: flags.Data,
    output: Annotated[
        Path, flag("The page to write (default: report.html).", "FILE", "--output", "-o")
    ] = Path("report.html"),
    judging: flags.Judging,
    reading: flags.Reading,
    scheduler: flags.Scheduler = None,
) -> None:
    """Write one HTML page about a model on new rows."""
    check_output(output, model, data, judging.costs, judging.against, suffixes=flags.PAGES)
    from pgm_tan._cli.inputs import cluster, judge
    from pgm_tan._report.page import write_report

    with cluster(scheduler, data):
        loaded, result = judge(model, data, reading, judging)
    write_report(loaded, result, output, data.name)
    console.note(f"Saved {output}")

"""The commands and their flags. Each imports its work late, so that ``--help`` is quick."""

from typing import Annotated

import typer
from typer import Option

from pgm_tan import __version__
from pgm_tan._cli.commands import of_models, of_rows, of_tables

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pgm-tan {__version__}")
        raise typer.Exit


@app.callback()
def pgm_tan(
    version: Annotated[
        bool,
        Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """Learn Bayesian network classifiers from tables, and put them to use.

    \b
    pgm-tan fit credit.csv --target class --learner boosted --output model.json
    pgm-tan predict model.json new.csv --output scored.csv
    """  # noqa: D301 (a backspace keeps typer from rewrapping the examples)


for command in (
    of_tables.fit,
    of_tables.compare,
    of_tables.bootstrap,
    of_rows.predict,
    of_rows.evaluate,
    of_rows.report,
    of_rows.explain,
    of_models.query,
    of_models.next_questions,
    of_models.show,
    of_models.plot,
    of_models.export,
    of_models.load,
    of_models.with_prior,
):
    app.command()(command)

"""One file a command, with its flags and its work.

Every file here is imported to answer ``--help``. So at its top it imports only what is light:
typer, `console`, `flags` and `outputs`. The rest is imported by the function that needs it.
"""

from importlib import import_module
from typing import Annotated

import typer
from typer import Option

from pgm_tan import __version__

# In the order of the help. Each names a file here, and the function in it.
COMMANDS = (
    "fit",
    "compare",
    "bootstrap",
    "predict",
    "evaluate",
    "report",
    "explain",
    "query",
    "next_questions",
    "impute",
    "sample",
    "score_samples",
    "show",
    "plot",
    "export",
    "load",
    "with_prior",
)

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


for name in COMMANDS:
    app.command()(getattr(import_module(f"{__name__}.{name}"), name))

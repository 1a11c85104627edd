"""The commands, each a function whose parameters are its flags.

Every file here is imported to answer ``--help``. So at its top it imports only what is light:
typer, `console` and `flags`. The rest is imported by the function that needs it.
"""

from collections.abc import Callable
from typing import Annotated

import typer
from typer import Option

from pgm_tan import __version__
from pgm_tan._cli.commands import asking, converting, judging, learning, scoring, showing

# In the order of the help.
COMMANDS: tuple[Callable[..., None], ...] = (
    learning.fit,
    learning.compare,
    learning.bootstrap,
    scoring.predict,
    judging.evaluate,
    judging.report,
    scoring.explain,
    asking.query,
    asking.most_probable,
    asking.next_questions,
    scoring.counterfactuals,
    scoring.impute,
    asking.sample,
    scoring.score_samples,
    showing.show,
    showing.plot,
    converting.export,
    converting.load,
    converting.with_prior,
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


for command in COMMANDS:
    app.command()(command)

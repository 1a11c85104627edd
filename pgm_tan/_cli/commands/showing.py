"""The commands that show a model: ``show`` and ``plot``."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from pgm_tan._cli import console, flags
from pgm_tan._cli.console import check_output
from pgm_tan._cli.flags import flag, with_groups
from pgm_tan._support.atomic import replacing

if TYPE_CHECKING:
    import pandas as pd


def show(
    model: flags.ModelFile,
    table: Annotated[str | None, flag("Show this variable's probability table.", "NAME")] = None,
    history: Annotated[bool, flag("Show the search, arc by arc.", None, "--history")] = False,
    member: flags.Member = None,
    as_json: flags.Json = False,
) -> None:
    """Describe a model: its classes, variables and arcs."""
    if history and table is not None:
        raise ValueError("Pass --table or --history, not both.")
    from pgm_tan._cli.inputs import how_to_choose_member, load_model, load_network, variable_names
    from pgm_tan._data.spelling.text import require_name
    from pgm_tan._network.model import description

    loaded = load_model(model, member) if table is None else load_network(model, member)
    if table is not None:
        variable = require_name(table, variable_names(loaded), "variable")
        _say_probabilities(description.probability_table(loaded.network, variable), as_json)
    elif history:
        if not loaded.history:
            raise ValueError("This model has no history: only sp, auc-sp and hc-tan keep one.")
        console.say_table(description.history_table(loaded), as_json)
        console.note(
            "The search chose its arcs to raise this score, so it is optimistic. "
            "For a fair figure, use fit --evaluate or compare."
        )
    elif as_json:
        console.say_json(description.describe(loaded))
    else:
        console.say(description.summary(loaded))
        if loaded.is_pooled:
            console.note(f"Each network has its own arcs. {how_to_choose_member(loaded)}")


def _say_probabilities(table: "pd.DataFrame", as_json: bool) -> None:
    """Print a node's probability table, with a row for each state of its parents."""
    headings = [f"P({table.columns.name}={state})" for state in table.columns]
    has_parents = table.index.names != [None]
    console.say_table(table.set_axis(headings, axis=1).reset_index(drop=not has_parents), as_json)


@dataclass(frozen=True)
class Subject:
    """What to draw in place of the network, under the names in `pgm_tan.plots`."""

    importance: Annotated[bool, flag("Draw the columns' importance.", None, "--importance")] = False
    effect: Annotated[
        list[str] | None, flag("Draw a column's effect. Give it twice for a pair.", "COLUMN")
    ] = None
    explanation: Annotated[Path | None, flag("Draw the reasons for a row of a file.", "DATA")] = (
        None
    )
    row: Annotated[int | None, flag("That row, counted from 0 (default: 0).", "N")] = None
    label: Annotated[str | None, flag("The class whose odds are drawn.", "CLASS")] = None
    against: Annotated[str | None, flag("The class that a row's are against.", "CLASS")] = None
    method: Annotated[str | None, flag("shapley (default) or sequential reasons.", "HOW")] = None

    def __post_init__(self) -> None:
        if sum(map(bool, (self.importance, self.effect, self.explanation))) > 1:
            raise ValueError("Pass only one of --importance, --effect and --explanation.")
        if not self.explanation and (self.row, self.against, self.method) != (None,) * 3:
            raise ValueError("--row, --against and --method need --explanation DATA.")
        if self.label is not None and not (self.effect or self.explanation):
            raise ValueError("--label needs --effect COLUMN or --explanation DATA.")


@with_groups
def plot(
    *,
    model: flags.ModelFile,
    output: Annotated[Path, Argument(help="A .png, .svg, .pdf or .jpg file.")],
    member: flags.Member = None,
    subject: Subject,
    reading: flags.Reading,
) -> None:
    """Draw the network, importances, an effect or a row's reasons."""
    check_output(output, model, suffixes=(".png", ".svg", ".pdf", ".jpg", ".jpeg"))
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    figure = _draw(model, member, subject, reading).figure
    picture = io.BytesIO()  # some of matplotlib's writers do not notice a full disk
    figure.savefig(picture, format=output.suffix[1:].lower(), dpi=150)
    plt.close(figure)
    with replacing(output) as draft:
        draft.write_bytes(picture.getvalue())
    console.note(f"Saved {output}")


def _draw(path: Path, member: int | None, subject: Subject, reading: flags.Reading) -> Any:
    from pgm_tan import plots
    from pgm_tan._cli.inputs import load_model, load_network, reader_options, variable_names
    from pgm_tan._data.spelling.text import require_name
    from pgm_tan._estimators.prediction.sources import Part, open_source

    if subject == Subject():
        return plots.network(load_network(path, member))
    model = load_model(path, member)
    if subject.importance:
        return plots.importance(model)
    if subject.explanation is None:
        names = [require_name(name, variable_names(model)) for name in subject.effect or ()]
        return plots.effect(model, names, label=subject.label)
    source = open_source(model, subject.explanation, reader_options(reading), reading.date_order)
    if not isinstance(source.rows, Part):
        raise ValueError(f"--explanation needs a file, and {subject.explanation} is a folder.")
    choices: dict[str, Any] = {"label": subject.label, "against": subject.against}
    choices |= {"row": subject.row or 0, "method": subject.method or "shapley"}
    return plots.explanation(source.model, source.rows.inputs, **choices)

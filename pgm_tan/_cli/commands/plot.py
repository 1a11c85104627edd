"""``pgm-tan plot``: a picture of a model, saved as a file."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from pgm_tan._cli import console, flags
from pgm_tan._cli.flags import flag, with_groups
from pgm_tan._cli.outputs import check_output
from pgm_tan._support.atomic import replacing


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
    from pgm_tan._prediction.sources import Part, open_source
    from pgm_tan._spelling.names import require_name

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

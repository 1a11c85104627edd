"""The commands that question, change or convert a model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pgm_tan._cli.commands.arguments import (
    Costs,
    Json,
    Member,
    Model,
)
from pgm_tan._cli.flags import (
    Known,
    Reading,
    Subject,
    flag,
    with_groups,
)
from pgm_tan._cli.paths import check_output


@with_groups
def query(
    *,
    model: Model,
    variables: Annotated[list[str], Argument(help="The class, or any other variables.")],
    known: Known,
    member: Member = None,
    as_json: Json = False,
) -> None:
    """Give the probabilities of variables, given the values of others."""
    from pgm_tan._cli import asking, inspecting

    asking.query(inspecting.load_network(model, member), variables, known, as_json)


@with_groups
def next_questions(
    *, model: Model, known: Known, costs: Costs = None, member: Member = None, as_json: Json = False
) -> None:
    """Rank the unknown columns by what finding one out is worth."""
    from pgm_tan._cli import asking, inspecting

    asking.next_questions(inspecting.load_model(model, member), known, costs, as_json)


def show(
    model: Model,
    table: Annotated[str | None, flag("Show this variable's probability table.", "NAME")] = None,
    history: Annotated[bool, flag("Show the search, arc by arc.", None, "--history")] = False,
    member: Member = None,
    as_json: Json = False,
) -> None:
    """Describe a model: its classes, variables and arcs."""
    if history and table is not None:
        raise ValueError("Pass --table or --history, not both.")
    from pgm_tan._cli import inspecting

    if table is not None:
        inspecting.show_table(inspecting.load_network(model, member), table, as_json)
    elif history:
        inspecting.show_history(inspecting.load_model(model, member), as_json)
    else:
        inspecting.show(inspecting.load_model(model, member), as_json)


@with_groups
def plot(
    *,
    model: Model,
    output: Annotated[Path, Argument(help="A .png, .svg, .pdf or .jpg file.")],
    member: Member = None,
    subject: Subject,
    reading: Reading,
) -> None:
    """Draw the network, importances, an effect or a row's reasons."""
    check_output(output, model, suffixes=(".png", ".svg", ".pdf", ".jpg", ".jpeg"))
    from pgm_tan._cli import inspecting

    inspecting.plot(model, member, subject, reading, output)


def export(
    model: Model,
    output: Annotated[Path, Argument(help="A .bif, .xmlbif, .xml, .bifxml, .net or .sql file.")],
    member: Member = None,
    as_json: Json = False,
    table: Annotated[str | None, Option(help="For .sql: the table to score, else data.")] = None,
    dialect: Annotated[str | None, Option(help="For .sql: duckdb (default) or postgres.")] = None,
) -> None:
    """Write the network for other tools or as SQL, and list what was renamed."""
    check_output(output, model)
    from pgm_tan._cli import inspecting, sql

    network = inspecting.load_network(model, member)
    if sql.wants_sql(output, table, dialect):
        sql.export_sql(network, output, table, dialect, as_json)
    else:
        inspecting.export(network, output, as_json)


def load(
    network: Annotated[Path, Argument(help="A .bif, .xmlbif, .xml, .bifxml or .net file.")],
    target: Annotated[str, flag("The variable to predict.", "NAME", "--target", "-t")],
    output: Annotated[Path, flag("Save the model here.", "FILE", "--output", "-o")],
    as_json: Json = False,
) -> None:
    """Make any discrete network a model, with its own tables."""
    check_output(output, network)
    from pgm_tan._cli import telling

    telling.load_network(network, target, output, as_json)


def with_prior(
    model: Model,
    prior: Annotated[list[str], Argument(help="Each class's share, as in good=0.98 bad=0.02.")],
    output: Annotated[Path, flag("Save the new model here.", "FILE", "--output", "-o")],
) -> None:
    """Adapt a model to other shares of the classes."""
    check_output(output, model)
    from pgm_tan._cli import asking, inspecting

    asking.with_prior(inspecting.load_model(model, None), prior, output)

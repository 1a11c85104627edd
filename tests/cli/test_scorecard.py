import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pandas as pd

import pgm_tan


def test_commands_alone_give_a_card_a_workbook_an_edited_card_and_its_sql(run, loans):
    scale = "--positive good --points-to-double 40"
    first = run(f"fit loans.csv -t class --learner scorecard --n-rules 3 {scale} -o card.json")
    assert "Points   Rows" in first.out and run("show card.json").out in first.out
    run("export card.json card.xlsx")
    run("fit loans.csv -t class --rules card.xlsx -o same.json")
    assert run("predict same.json loans.csv").out == run("predict card.json loans.csv").out

    book = openpyxl.load_workbook("card.xlsx")
    book["Rules"].delete_rows(2)
    book["Rules"].append(["Branch", "is", "007", *[None] * 5, 11])
    book.save("edited.xlsx")
    run("fit loans.csv -t class --rules edited.xlsx -o edited.json")
    assert "+11" in run("show edited.json").out
    run("predict edited.json loans.csv -o scored.csv")
    run("export edited.json card.sql --dialect sqlite --table loans")
    with closing(sqlite3.connect(":memory:")) as database:
        loans.to_sql("loans", database)
        points = pd.read_sql(Path("card.sql").read_text(), database)["points"]
    assert points.tolist() == pd.read_csv("scored.csv")["points"].tolist()

    book["Rules"]["B2"] = "about"
    book.save("wrong.xlsx")
    assert "Row 2 of the rules" in run("fit loans.csv -t class --rules wrong.xlsx", 1).err


def test_counterfactuals_keep_the_files_own_cells(run):
    rows = (f"{n:03};{n * 50},5;{'ab'[n % 2]};{'no' if n > 20 else 'yes'}" for n in range(1, 61))
    Path("loans.csv").write_text("\n".join(["id;income;plan;bad", *rows]))
    Path("rules.csv").write_text("column,test,value,points\nincome,under,1050.5,-40")
    run("fit loans.csv -t bad --ignore id --rules rules.csv -o card.json")
    cutoff = pgm_tan.load("card.json").base_points_
    run(f"counterfactuals card.json loans.csv --cutoff {cutoff} -o new.csv")
    found = pd.read_csv("new.csv", sep=None, engine="python", dtype=str, encoding="utf-8-sig")
    assert found.iloc[0].tolist() == ["001", "1050,5", "b", "yes", "income = 50,5 -> 1050,5"]
    assert found["changes"].notna().sum() == 20
    assert (
        "->" not in run(f"counterfactuals card.json loans.csv --cutoff {cutoff} --fixed income").out
    )
    assert "'income'" in run("counterfactuals card.json loans.csv --cutoff 5 --fixed incme", 1).err


def test_typed_numbers_go_by_the_training_files_decimal_comma(run, loans):
    loans.to_csv("commas.csv", sep=";", decimal=",", index=False)
    run("fit commas.csv -t class --learner nb -o model.json")
    typed = run("query model.json class --given age=21,712")
    assert typed.out == run("query model.json class --given age=21.7").out
    assert "Read 21,712 as 21.712" in typed.err

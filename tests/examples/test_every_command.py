"""Each command once, on a model with default settings."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
from support import loan_table

import pgm_tan
from pgm_tan._cli import main
from pgm_tan._cli.commands import COMMANDS


def test_every_command_agrees_with_python(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    loans, new, used = loan_table(0, 600), loan_table(1, 300), set()
    loans.to_csv("loans.csv", index=False)
    new.to_csv("new.csv", index=False)
    (blank := new.assign(age=new["age"].mask(new.index < 50))).to_csv("blank.csv", index=False)

    def run(command):
        used.add(command.split()[0].replace("-", "_"))
        status, (out, err) = main(shlex.split(command)), capsys.readouterr()
        assert status == 0 and "Warning" not in err, err
        return json.loads(out) if "--json" in command else out

    def rows(command):
        run(f"{command} --output out.csv")
        return pd.read_csv("out.csv")

    run("fit loans.csv --target bad --output m.json")
    model = pgm_tan.BoostedNetwork().fit(loans.drop(columns="bad"), loans["bad"])
    p, same = model.predict_proba(new)[:, 1], np.testing.assert_allclose
    same(rows("predict m.json new.csv")["p_yes"], p)
    same(rows("explain m.json new.csv")["age"], model.explain(new)["age"])
    same(rows("impute m.json blank.csv")["age"], model.impute(blank)["age"])
    same(rows("score-samples m.json new.csv")["log_probability"], model.score_samples(new))
    same(rows("sample m.json 20")["income"], model.sample(20, random_state=0)["income"])
    asked = run("query m.json bad --given housing=rent --json")
    same([line["probability"] for line in asked], model.query("bad", {"housing": "rent"}))
    states = run("most-probable m.json --between age=60.. --json")
    expected = model.most_probable({"age": slice(60, None)})
    assert {line["column"]: line["state"] for line in states} == expected.to_dict()
    best = run("next-questions m.json --json")[0]
    assert best["column"] == model.next_questions().index[0]
    assert run("show m.json").strip() == model.summary()

    auc = pgm_tan.metrics.auc(new["bad"] == "yes", p)
    same(run("evaluate m.json new.csv --json")["metrics"]["auc"], auc)
    run("report m.json new.csv")
    page = Path("report.html").read_text("utf-8")
    assert "The model holds on these rows." in page and f"{auc:.3f}" in page
    run("plot m.json network.svg")
    assert "housing" in Path("network.svg").read_text("utf-8")

    run("export m.json m.xml")
    run("load m.xml --target bad --output back.json")
    same(rows("predict back.json new.csv")["p_yes"], p)
    run("with-prior m.json no=0.9 yes=0.1 --output rare.json")
    same(run("query rare.json bad --json")[1]["probability"], 0.1)

    run("fit loans.csv --target bad --learner scorecard --output card.json")
    card = pgm_tan.load("card.json")
    cutoff = int(np.median(card.points(new)))
    changed = rows(f"counterfactuals card.json new.csv --cutoff {cutoff}")
    same(card.points(changed), card.points(card.counterfactuals(new, cutoff)))

    compared = run("compare loans.csv -t bad --learner boosted --n-folds 2 --n-repeats 1 --json")
    assert abs(compared["summary"][0]["auc"] - auc) < 0.06
    assert "BoostedNetwork on 2 resamples" in run("bootstrap loans.csv -t bad --n-resamples 2")
    assert used == {command.__name__ for command in COMMANDS}

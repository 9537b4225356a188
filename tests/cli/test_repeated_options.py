"""A repeated option never silently keeps only its last value."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "command", ["fit data.csv", "export model.json", "update model.json --data data.csv"]
)
def test_every_output_is_written(run, command):
    run(f"{command} -o a.dot -o a.json")
    assert Path("a.dot").read_text() == run(f"{command} --format dot").stdout
    assert Path("a.json").read_text() == run(command).stdout


def test_view_options_apply_to_the_outputs_that_use_them(run):
    run("fit data.csv -o a.html -o a.json -o a.dot --title Survey --bars")
    assert "Bayesian network of Survey" in Path("a.html").read_text()
    assert "<TABLE" in Path("a.dot").read_text()
    assert Path("a.json").read_bytes() == Path("model.json").read_bytes()
    assert "--bars" in run("fit data.csv -o a.json -o a.bif --bars", 2).stderr


def test_every_output_is_checked_before_any_is_written(run):
    assert "is an input" in run("fit data.csv -o a.json -o data.csv", 2).stderr
    assert not Path("a.json").exists()


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("sample model.json --rows 1 -o a.csv --output b.csv", "--output"),
        ("inspect data.csv -o a.toml -o b.toml", "--output"),
        ("fit data.csv --seed 1 --seed=2", "--seed"),
        ("fit data.csv --refine --no-refine", "--no-refine"),
        ("fit data.csv --bins 3 --bins 4", "--bins"),
        ("fit data.csv --bins A=1 --bins A=2", "--bins"),
        ("effect model.json --x A --x C --y B", "--x"),
    ],
)
def test_different_values_are_a_usage_error(run, line, option):
    assert f"{option} takes one value" in run(line, 2).stderr


def test_equal_values_are_allowed(run):
    line = "query model.json --target A --level 0.5 --json"
    assert run(f"{line} --level .50 --json").stdout == run(line).stdout

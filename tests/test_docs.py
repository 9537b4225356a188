"""The examples in the manual and in the help texts run as documented."""

import re
import shutil
from pathlib import Path

import click
import pytest

import bnlearn_cli as bn
from bnlearn_cli import limits
from bnlearn_cli.cli.main import COMMANDS, main
from tests.support import ROOT, SAMPLES

PAGES = {
    page.name: page.read_text("utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
}
BLOCK = re.compile(r"(?ms)^```(console|python|toml|json)\n(.*?)^```")


def get_command(name):
    return main.get_command(click.Context(main), name)


@pytest.mark.parametrize("page", sorted(name for name in PAGES if BLOCK.search(PAGES[name])))
def test_page_examples_run_in_order(run, page):
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    for language, text in BLOCK.findall(PAGES[page]):
        if language == "python":
            exec(text, {})
        elif language == "toml":
            Path(text.split()[1]).write_text(text)
        elif language == "json":
            Path("shown.json").write_text(text)
            assert bn.load("shown.json").edges
        else:
            for line, *expected_lines in (
                step.splitlines() for step in text.split("$ bnlearn ")[1:]
            ):
                if line == "fit data.csv":  # On a terminal, this is the default output path.
                    line += " -o data.bn.json"
                assert set(expected_lines) - {"..."} <= set(run(line).output.splitlines())


@pytest.mark.parametrize("name", COMMANDS)
def test_help_example_runs(run, name):
    shutil.copy(SAMPLES / "oil.toml", ".")
    if name == "forecast":
        shutil.copy(SAMPLES / "kiosk.csv", ".")
        run("fit kiosk.csv --lags 2 -o kiosk.json")
    example = re.search(rf"Example:\n +bnlearn ({name} .*)", run(f"{name} --help").stdout)
    run(example[1])


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_and_option_is_in_the_manual(name):
    assert f"$ bnlearn {name} " in PAGES["commands.md"]
    for option in get_command(name).params:
        if isinstance(option, click.Option):
            assert any(
                flag in PAGES["commands.md"] + PAGES["input.md"]
                for flag in option.opts + option.secondary_opts
            )


def test_documented_limits_match_constants():
    for name in (name for name in vars(limits) if name.isupper()):
        value = getattr(limits, name)
        forms = (
            (f"{value >> 30} GiB", f"{value >> 20} MiB") if "BYTES" in name else (f" {value:,} ",)
        )
        assert any(form in PAGES["input.md"] for form in forms), name


def test_shell_completion(monkeypatch, run):
    for name, value in {
        "_MAIN_COMPLETE": "bash_complete",
        "COMP_WORDS": "bnlearn fit --boot",
        "COMP_CWORD": "2",
    }.items():
        monkeypatch.setenv(name, value)
    assert "--bootstrap" in run([]).stdout

"""No option is silently ignored: each changes its command's output or is rejected."""

from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bnlearn_cli as bn
from bnlearn_cli.cli.main import COMMANDS, main
from tests.dependent import simulate_kiosk

BASE_ARGUMENTS = {
    "fit": "rows.csv",
    "update": "rows.json --data rows.csv",
    "check": "rows.json --data rows.csv",
    "explain": "rows.json --x x --y y --data rows.csv",
    "predict": "rows.json --data rows.csv --target y",
    "effect": "rows.json --x x --y y --data rows.csv",
    "evaluate": "rows.csv --target y --folds 2 --effort 0.1",
    "forecast": "kiosk.json --data kiosk.csv --steps 2",
    "inspect": "rows.csv",
    "test": "rows.csv --x x,z --y y",
    "entropy": "rows.csv --x x,z,y",
    "compare": "rows.json other.csv",
    "show": "rows.json",
    "export": "rows.json",
    "dsep": "rows.json --x z --y m",
    "cutset": "rows.json --x z --y m",
    "query": "rows.json --target y",
    "influence": "rows.json --target y",
    "decide": "stakes.toml",
    "sample": "rows.json --rows 20",
}
OPTION_VALUES = {
    "--adjust": "''", "--alpha": "0.999", "--among": "treated", "--baseline": "yes", "--bins": "2",
    "--bootstrap": "2 --jobs 1", "--by": "z", "--categorical": "y", "--columns": "x,y",
    "--data": "few.csv", "--decimal": ",", "--delimiter": ";", "--do": "x=no", "--effort": "0.001",
    "--encoding": "utf-16", "--epsilon": "0.5", "--ess": "500", "--estimate": "mode",
    "--exclude": "z", "--focus": "y", "--folds": "3", "--forbid": "x y", "--format": "bif",
    "--given": "x", "--group": "z", "--header-rows": "10", "--instrument": "m",
    "--intervened": "set", "--knowledge": "tiers.toml", "--lags": "1", "--level": "0.5",
    "--missing": "no", "--node": "y", "--not-missing": "NA", "--numeric": "z", "--output": "out",
    "--prior-rows": "3", "--pseudo-count": "9", "--require": "y z", "--rows": "3",
    "--sampling-weight": "n", "--scheduler": "nowhere", "--schema": "schema.toml", "--seed": "5",
    "--sheet": "one", "--state": "0", "--steps": "3", "--structure": "other.csv", "--target": "z",
    "--through": "m", "--tier": "y --tier x", "--time": "n", "--title": "Title",
    "--unobserved": "z", "--weight": "n", "--x": "m", "--y": "m",
}  # fmt: skip
OPTION_VALUE_OVERRIDES = {
    **{(command, "--given"): "x=no" for command in ("query", "influence", "sample")},
    ("decide", "--given"): "z=1",
    ("dsep", "--given"): "x",
    ("forecast", "--data"): "rows.csv",
    **{(command, "--y"): "y" for command in ("dsep", "cutset")},
    ("forecast", "--missing"): "99",
    ("forecast", "--schema"): "skip.toml",
    ("evaluate", "--numeric"): "m",
}
RESULT_NEUTRAL_OPTIONS = "--jobs", "--quiet"  # Documented not to change any result.
NO_EFFECT_ON_TEST_DATA = {
    ("check", "--alpha"),  # No p-value is near any alpha; see tests/api/test_check.py.
    ("effect", "--seed"),  # Used only for imputation and CPT-based intervals.
    ("evaluate", "--effort"),  # It caps the tree count, and boosting stops early here.
    ("forecast", "--header-rows"),  # The forecast does not depend on the first rows.
    ("forecast", "--not-missing"),  # These series have no missing values.
}


def list_options(command):
    params = main.get_command(click.Context(main), command).params
    options = (param for param in params if isinstance(param, click.Option))
    return [(option.secondary_opts or [max(option.opts, key=len)])[0] for option in options]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("options")
    rng = np.random.default_rng(0)
    cluster = np.arange(240) // 4
    z = rng.integers(6, size=240)
    x = rng.random(240) < (z + 1) / 7
    data = pd.DataFrame({"clinic_id": cluster, "z": z, "x": np.where(x, "yes", "no")})
    data["y"] = (3 * x + z + rng.normal(size=60)[cluster] + rng.normal(size=240)).round(1)
    data["m"] = np.where(rng.random(240) < 0.2 + 0.6 * x, "on", "off")
    data.loc[:5, "x"] = "NA"
    data.loc[6:11, "x"] = data.x[6:12].str.upper()
    data["n"] = rng.integers(1, 4, 240)
    data["set"] = np.where(rng.random(240) < 0.3, "x", "none")
    data.to_csv(directory / "rows.csv", index=False)
    data[:100].to_csv(directory / "few.csv", index=False)
    series = simulate_kiosk(rng, 80)
    series.loc[79, "Sold"] = 99
    series.to_csv(directory / "kiosk.csv", index=False, float_format="%.3f")
    arcs = [("z", "x"), ("z", "y"), ("x", "y"), ("x", "m")]
    network = bn.fit(
        directory / "rows.csv", structure=arcs, reading=bn.ReadOptions(exclude=["n", "set"])
    )
    bn.save(network, directory / "rows.json")
    bn.save(bn.fit(directory / "kiosk.csv", lags=1), directory / "kiosk.json")
    (directory / "other.csv").write_text("from,to\nx,z\nz,y\nx,y\nx,m\n")
    utility_toml = "[utilities.Gain]\nrows = [{ when = { m = 'on' }, value = 1 }]\ndefault = 0"
    (directory / "stakes.toml").write_text(f"base = 'rows.json'\n[decisions.x]\n{utility_toml}")
    (directory / "tiers.toml").write_text('tiers = [["y"], ["x"]]')
    (directory / "schema.toml").write_text("[columns.y]\ncuts = [4]")
    (directory / "skip.toml").write_text('[columns.Sold]\ntype = "skip"')
    return directory


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_changes_output_or_is_rejected(files, monkeypatch, command):
    def run_with_option(option=""):
        value = OPTION_VALUE_OVERRIDES.get((command, option), OPTION_VALUES.get(option, ""))
        arguments = f"{command} {BASE_ARGUMENTS[command]} {option} {value}".split()
        result = CliRunner().invoke(
            main, [argument.strip("'") for argument in arguments], catch_exceptions=False
        )
        notes = [
            line for line in result.stderr.splitlines() if line.startswith(("Note", "Against"))
        ]
        was_written = Path("out").exists()
        Path("out").unlink(missing_ok=True)
        return result.exit_code, result.stdout, notes, was_written

    monkeypatch.chdir(files)
    baseline = run_with_option()
    assert baseline[0] == 0
    options = (
        option
        for option in list_options(command)
        if option not in RESULT_NEUTRAL_OPTIONS and (command, option) not in NO_EFFECT_ON_TEST_DATA
    )
    assert [option for option in options if run_with_option(option) == baseline] == []

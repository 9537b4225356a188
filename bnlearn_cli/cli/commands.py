"""The registry of commands."""

from collections.abc import Callable

import click

lazy from bnlearn_cli.cli import (
    check,
    compare,
    cutset,
    decide,
    dsep,
    effect,
    entropy,
    evaluate,
    explain,
    export,
    fit,
    forecast,
    influence,
    inspect,
    predict,
    query,
    sample,
    show,
    test,
    update,
)

# Each module is imported when its loader is called.
COMMAND_LOADERS: dict[str, Callable[[], click.Command]] = {
    "check": lambda: check.command,
    "compare": lambda: compare.command,
    "cutset": lambda: cutset.command,
    "decide": lambda: decide.command,
    "dsep": lambda: dsep.command,
    "effect": lambda: effect.command,
    "entropy": lambda: entropy.command,
    "evaluate": lambda: evaluate.command,
    "explain": lambda: explain.command,
    "export": lambda: export.command,
    "fit": lambda: fit.command,
    "forecast": lambda: forecast.command,
    "influence": lambda: influence.command,
    "inspect": lambda: inspect.command,
    "predict": lambda: predict.command,
    "query": lambda: query.command,
    "sample": lambda: sample.command,
    "show": lambda: show.command,
    "test": lambda: test.command,
    "update": lambda: update.command,
}

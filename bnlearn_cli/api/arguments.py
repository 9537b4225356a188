"""Validates the arguments of the public functions, by each parameter's name or annotation."""

import os
import sys
from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterable, Mapping
from functools import partial, wraps
from typing import Any

from bnlearn_cli import limits
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import build_argument_error, check_integer, check_level, check_number
from bnlearn_cli.graph.dag import Arc
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.structure import Structure
from bnlearn_cli.network.dirichlet import MAX_PRIOR_COUNT
from bnlearn_cli.network.fit_metadata import check_effort, check_seed
from bnlearn_cli.network.network import Network
from bnlearn_cli.scores.epsilon import parse_epsilon

MAX_JOBS = 1024
MAX_FOLDS = 100

type Validator = Callable[[str, Any], Any]
"""Takes a parameter's name and value, and returns the value to use or raises `UsageError`."""


def validate_arguments[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """Decorate a public function, so that an invalid or missing argument raises `UsageError`."""
    code = function.__code__
    positional = code.co_varnames[: code.co_argcount]
    required = positional[: len(positional) - len(function.__defaults__ or ())]
    # This evaluates the annotations too, so a name from a `lazy import` needs a `type` alias.
    annotations = get_annotations(function, format=Format.STRING)

    def validate_value(name: str, value: Any) -> Any:
        annotation = annotations.get(name, "")
        if value is None and annotation.endswith(" | None"):
            return None
        validator = _VALIDATORS_BY_NAME.get(name) or _VALIDATORS_BY_ANNOTATION.get(
            annotation.removesuffix(" | None")
        )
        return validator(name, value) if annotation and validator else value

    @wraps(function)
    def call_validated(*args: Any, **kwargs: Any) -> Result:
        keywords = {name: validate_value(name, value) for name, value in kwargs.items()}
        values = [*map(validate_value, positional, args, strict=False), *args[len(positional) :]]
        for name in required[len(args) :]:
            if name not in kwargs:
                raise build_argument_error(name, f"given to {function.__name__}", None)
        return function(*values, **keywords)

    return call_validated


def _require_type(expected: str, *types: type) -> Validator:
    def check_type(name: str, value: Any) -> Any:
        if not isinstance(value, types):
            raise build_argument_error(name, expected, value)
        return value

    return check_type


def _require_choice(*choices: object) -> Validator:
    def check_choice(name: str, value: Any) -> Any:
        if getattr(value, "ndim", 0) or value not in choices:
            raise build_argument_error(name, f"one of {', '.join(map(repr, choices))}", value)
        return value

    return check_choice


def _check_jobs(name: str, value: Any) -> int:
    if not (jobs := check_integer(name, value, -MAX_JOBS, MAX_JOBS)):
        raise build_argument_error(name, f"from 1 to {MAX_JOBS:,}, or -1 for all cores", value)
    return jobs


def _check_epsilon(name: str, value: Any) -> Any:
    try:
        parse_epsilon(value)
    except TypeError, ValueError, OverflowError:
        raise build_argument_error(name, "auto, or a non-negative number of nats", value) from None
    return value


def _check_path(name: str, value: Any) -> Any:
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(path, str) or not path or "\0" in path:
        raise build_argument_error(name, "the path of a file", value)
    return value if path == "-" else path  # Only the string "-" means standard input.


def _check_source(name: str, value: Any) -> Any:
    """Check only a path, since the reader knows which other objects are tables."""
    return _check_path(name, value) if isinstance(value, str | os.PathLike) else value


def _check_knowledge(name: str, value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return value and _check_path(name, value)
    return _require_type("a Knowledge or the path of a file", Knowledge)(name, value)


def _convert_to_list(name: str, value: Any, expected: str) -> list[Any]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise build_argument_error(name, expected, value)
    return list(value)


def _check_names(name: str, value: Any) -> str | list[str]:
    if isinstance(value, str):
        return value
    expected = "a variable's name or a list of names"
    names = _convert_to_list(name, value, expected)
    if not all(isinstance(element, str) for element in names):
        raise build_argument_error(name, expected, value)
    return names


def _check_tiers(name: str, value: Any) -> list[str | list[str]]:
    expected = "a list of tiers, each a name or a list of names"
    tiers = _convert_to_list(name, value, expected)
    if not all(isinstance(tier, Iterable) for tier in tiers):
        raise build_argument_error(name, expected, value)
    return [_check_names(name, tier) for tier in tiers]


def _check_arcs(
    name: str, value: Any, expected: str = "a list of (parent, child) pairs of names"
) -> list[Arc[str]]:
    arcs = []
    for pair in _convert_to_list(name, value, expected):
        match tuple(pair) if isinstance(pair, Iterable) else pair:
            case (str() as parent, str() as child):
                arcs.append((parent, child))
            case _:
                raise build_argument_error(name, expected, value)
    return arcs


def _check_structure(name: str, value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return _check_path(name, value)
    networkx = sys.modules.get("networkx")
    if isinstance(value, Network | Structure) or (networkx and isinstance(value, networkx.Graph)):
        return value
    expected = "a model, its path, a networkx graph or a list of (parent, child) pairs of names"
    return _check_arcs(name, value, expected)


def _check_assignments(name: str, value: Any) -> Mapping[str, object]:
    if isinstance(value, list | tuple) and not value:
        return {}
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise build_argument_error(name, "a mapping from variables' names to states", value)
    return value


_VALIDATORS_BY_NAME: dict[str, Validator] = {
    "alpha": partial(check_number, minimum=0, maximum=1, bounds="()"),
    "among": _require_choice("all", "treated", "overlap"),
    "bootstrap": partial(check_integer, minimum=0),
    "do": _check_assignments,
    "effort": lambda _, value: check_effort(value),
    "epsilon": _check_epsilon,
    "ess": partial(check_number, minimum=0, maximum=MAX_PRIOR_COUNT, bounds="(]"),
    "estimate": _require_choice("mean", "mode"),
    "folds": partial(check_integer, minimum=2, maximum=MAX_FOLDS),
    "jobs": _check_jobs,
    "knowledge": _check_knowledge,
    "lags": partial(check_integer, minimum=0, maximum=limits.MAX_LAGS),
    "level": lambda _, value: check_level(value),
    "path": _check_path,
    "prior_rows": partial(check_number, minimum=0, maximum=MAX_PRIOR_COUNT, bounds="(]"),
    "pseudo_count": partial(check_number, minimum=0, maximum=MAX_PRIOR_COUNT),
    "rows": partial(check_integer, minimum=0, maximum=limits.MAX_CASES),
    "seed": lambda _, value: check_seed(value),
    "steps": partial(check_integer, minimum=1, maximum=limits.MAX_FORECAST_STEPS),
    "structure": _check_structure,
    "tiers": _check_tiers,
}
_VALIDATORS_BY_ANNOTATION: dict[str, Validator] = {
    "Given": _check_assignments,
    "Iterable[Arc[str]]": _check_arcs,
    "Model": _require_type("a Network or a Structure, as fit and load return", Network, Structure),
    "Names": _check_names,
    "ProgressCallback": _require_type("a function", Callable),  # type: ignore[arg-type]
    "ReadOptions": _require_type("a ReadOptions", ReadOptions),
    "DataSource": _check_source,
    "bool": lambda name, value: bool(_require_choice(True, False)(name, value)),
    "str": _require_type("a string", str),
}

"""Run time of every command and of the Python API, on inputs of extreme shapes."""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd

import bnlearn_cli as bn
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.network.tables import FixedTable
from tests.benchmarks.harness import (
    BNLEARN,
    SCRATCH_DIRECTORY,
    SEED,
    format_markdown_table,
    time_fastest_run,
    write_network_sample,
)

SHAPES = {  # variable count, state count, row count, missing rate
    "Small": (10, 3, 1000, 0),
    "Long": (30, 3, 2_000_000, 0),
    "Wide": (1000, 3, 10_000, 0),
    "States": (30, 50, 100_000, 0),
    "Gaps": (100, 3, 50_000, 0.3),
}
COMMANDS = {
    "fit": "{data} -o {model}",
    "fit --bootstrap 20": "{data}",
    "fit --hidden-causes": "{data}",
    "fit --factors": "{data}",
    "fit --target": "v5 {data}",
    "evaluate": "{data} --target v5 --folds 3",
    "inspect": "{data}",
    "test": "{data} --x v1 --y v5 --given v3",
    "entropy": "{data} --x v1,v5",
    "show": "{model}",
    "dsep": "{model} --x v1 --y v9",
    "cutset": "{model} --x v1 --y v9",
    "explain": "{model} --x v1 --y v9",
    "query": "{model} --target v5 --given v9=s1",
    "predict": "{model} --data {data} --target v5",
    "predict --fill --log-probability": "{model} --data {data}",
    "influence": "{model} --target v5",
    "effect": "{model} --x v3 --y v9",
    "effect --adjust v0,v1": "--x v3 --y v9 --data {data}",
    "decide": "{diagram}",
    "sample": "{model} --rows {rows}",
    "update": "{model} --data {data}",
    "check": "{model} --data {data}",
    "compare": "{model} {model}",
    "export --format toml": "{model}",
    "export --format bif": "{model}",
    "export --format xdsl": "{model}",
    "export --format png": "{model}",
    "export --format html": "{model}",
}
DIAGRAM_TOML = """base = "MODEL"
[decisions.v3]
[utilities.gain]
rows = [{ when = { v9 = "s1" }, value = 1 }]
default = 0
"""


def run_benchmark():
    columns = {}
    for shape, (variable_count, state_count, row_count, missing_rate) in SHAPES.items():
        data_path = write_sample(shape, variable_count, state_count, row_count, missing_rate)
        placeholders = {
            "data": data_path,
            "model": data_path.with_suffix(".json"),
            "rows": row_count,
        }
        placeholders["diagram"] = data_path.with_suffix(".toml")
        placeholders["diagram"].write_text(
            DIAGRAM_TOML.replace("MODEL", placeholders["model"].name)
        )
        columns[shape] = {
            f"`{name}`": time_fastest_run(
                [
                    BNLEARN,
                    *name.split(),
                    *(argument.format(**placeholders) for argument in arguments.split()),
                ]
            )[1]
            for name, arguments in COMMANDS.items()
        } | time_api_calls(data_path, row_count)
        print(shape, columns[shape], file=sys.stderr)
    sizes = [
        f"{variable_count:,} × {row_count:,}, {state_count} states"
        + f", {missing_rate:.0%} gaps" * bool(missing_rate)
        for variable_count, state_count, row_count, missing_rate in SHAPES.values()
    ]
    times = (
        [name, *(f"{column[name]:.2f}" for column in columns.values())] for name in columns["Small"]
    )
    return format_markdown_table(["Seconds", *SHAPES], [["Columns × rows", *sizes], *times])


def write_sample(shape, variable_count, state_count, row_count, missing_rate):
    """Write a sample of a random network with up to two parents per node, and return its path."""
    rng, nodes = np.random.default_rng(SEED), []
    for index in range(variable_count):
        parents = rng.permutation(range(max(index - 20, 0), index))[: rng.integers(1, 3)]
        cpt = rng.dirichlet([2 / state_count] * state_count, state_count ** len(parents))
        variable = Variable(f"v{index}", tuple(f"s{state}" for state in range(state_count)))
        nodes.append(Node(variable, tuple(f"v{parent}" for parent in parents), FixedTable(cpt)))
    SCRATCH_DIRECTORY.mkdir(exist_ok=True)
    bn.save(Network.of(nodes), SCRATCH_DIRECTORY / f"{shape}.truth.json")
    data_path = write_network_sample(SCRATCH_DIRECTORY / f"{shape}.truth.json", row_count)
    if missing_rate:
        frame = pd.read_csv(data_path)
        frame.mask(rng.random(frame.shape) < missing_rate).to_csv(data_path, index=False)
    return data_path


def time_api_calls(data_path, row_count):
    frame = pd.read_csv(data_path)
    network = bn.fit(frame)
    calls = {
        "fit": partial(bn.fit, frame),
        "predict": partial(bn.predict, network, frame, "v5"),
        "sample": partial(bn.sample, network, row_count),
        "query": partial(bn.query, network, "v5", {"v9": "s1"}),
    }
    times = {}
    for name, call in calls.items():
        start = time.perf_counter()
        call()
        times[f"Python `{name}`"] = time.perf_counter() - start
    return times

"""Shared benchmark utilities: reference networks, sampling and process timing."""

import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import psutil

from bnlearn_cli._runtime.workers import count_cores

BNLEARN = str(Path(sys.executable).with_name("bnlearn"))
SCRATCH_DIRECTORY = Path(tempfile.gettempdir(), "bnlearn-benchmarks")
SEED = 7

# Allow bytecode caching, as in a user's installation.
_ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


def find_reference_network(name):
    """Return the path of pgmpy's copy of a Bayesian Network Repository network."""
    spec = find_spec("pgmpy")
    path = next(Path(spec.origin).parent.rglob(f"{name}.bif.gz"), None) if spec else None
    return path or sys.exit(f"the network {name} comes with pgmpy; install the extra [bench]")


def write_network_sample(network, row_count):
    path = SCRATCH_DIRECTORY / f"{network.name.partition('.')[0]}-{row_count}.csv"
    SCRATCH_DIRECTORY.mkdir(exist_ok=True)
    time_process([BNLEARN, "sample", network, "--rows", row_count, "--seed", SEED, "-o", path])
    return path


def time_process(command, timeout=None):
    """Return the stdout and wall time of `command`, or None after `timeout` seconds."""
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=_ENVIRONMENT,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return None
    if process.returncode:
        raise RuntimeError(f"{command} failed: {errors.decode()[-500:]}")
    return output, time.perf_counter() - start


def time_fastest_run(command, timeout=None):
    """Time `command`, taking the fastest of three runs if the first is under 2 seconds."""
    first_result = time_process(command, timeout)
    repeats = (
        [time_process(command) for _ in range(2)] if first_result and first_result[1] < 2 else []
    )
    return min([first_result, *repeats], key=lambda result: result and result[1])


def format_markdown_table(header, table_rows):
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *table_rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def describe_hardware():
    cpuinfo_path = Path("/proc/cpuinfo")
    model_match = (
        re.search(r"model name\s*: (.*)", cpuinfo_path.read_text())
        if cpuinfo_path.exists()
        else None
    )
    cpu_name = model_match[1] if model_match else platform.processor()
    return (
        f"Measured on {count_cores()} cores of {cpu_name} with "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}."
    )

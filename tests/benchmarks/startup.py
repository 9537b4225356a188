"""Whole-process time of small commands, which start-up dominates."""

import shutil

from tests.benchmarks.harness import BNLEARN, SCRATCH_DIRECTORY, format_markdown_table, time_process
from tests.support import SAMPLES

RUN_COUNT = 15
COMMANDS = (
    "fit {directory}/asia.csv -o {directory}/asia.json",
    "show {directory}/asia.json",
    "query {directory}/asia.json --target lung",
    "--help",
)


def run_benchmark():
    SCRATCH_DIRECTORY.mkdir(exist_ok=True)
    shutil.copy(SAMPLES / "asia.csv", SCRATCH_DIRECTORY)
    rows = []
    for line in COMMANDS:
        arguments = [word.format(directory=SCRATCH_DIRECTORY) for word in line.split()]
        seconds = min(time_process([BNLEARN, *arguments])[1] for _ in range(RUN_COUNT))
        rows.append([f"`{arguments[0]}`", f"{seconds:.3f}"])
    return format_markdown_table(["Command", "Seconds"], rows)

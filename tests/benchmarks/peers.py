"""Structural Hamming distance (SHD) and process wall time, against each installed peer."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean

import bnlearn_cli as bn
from bnlearn_cli.graph.dag import find_cycle, from_arcs, list_arcs
from bnlearn_cli.graph.equivalence import find_compelled_arcs
from tests.benchmarks.harness import (
    BNLEARN,
    find_reference_network,
    format_markdown_table,
    time_fastest_run,
    time_process,
    write_network_sample,
)
from tests.support import ROOT

PROJECT_NAME = "bnlearn-cli"
TIMEOUT_SECONDS = 20
CASES = [
    *((name, 1000) for name in ("asia", "child", "insurance", "alarm", "hepar2", "win95pts")),
    *(
        (name, 10_000)
        for name in ("asia", "child", "insurance", "water", "mildew", "alarm", "barley")
    ),
    *(
        (name, 10_000)
        for name in ("hailfinder", "hepar2", "win95pts", "pathfinder", "andes", "pigs")
    ),
    ("alarm", 100_000),
]
PYTHON_PEERS = {
    "pyAgrum MIIC": ("pyagrum:miic", "pyagrum"),
    "pyAgrum HC": ("pyagrum:hc", "pyagrum"),
    "pgmpy PC": ("pgmpy", "pgmpy"),
    "causal-learn PC": ("causallearn", "causal-learn"),
}
R_PEERS = {"R tabu": "tabu", "R MMHC": "mmhc"}


def run_benchmark():
    commands, versions = find_installed_peers()
    results = {learner: {} for learner in (PROJECT_NAME, *commands)}
    for name, row_count in CASES:
        data_path, true_arcs = (
            write_network_sample(find_reference_network(name), row_count),
            list_arcs(bn.load(find_reference_network(name)).dag),
        )
        time_process(
            [BNLEARN, "fit", data_path]
        )  # so that the kernels are compiled and the file is cached
        model, seconds = time_fastest_run([BNLEARN, "fit", data_path])
        arcs = [(edge["from"], edge["to"]) for edge in json.loads(model)["edges"]]
        results[PROJECT_NAME][name, row_count] = compute_shd(arcs, true_arcs), seconds
        for learner, command in commands.items():
            if peer_result := time_fastest_run([*command, data_path], TIMEOUT_SECONDS):
                arcs = [tuple(line.split("\t")) for line in peer_result[0].decode().splitlines()]
                results[learner][name, row_count] = compute_shd(arcs, true_arcs), peer_result[1]
        print(
            name,
            row_count,
            {learner: cases.get((name, row_count)) for learner, cases in results.items()},
            file=sys.stderr,
        )
    ratios = {
        learner: compute_ratios(results[PROJECT_NAME], results[learner])
        for learner in commands
        if results[learner]
    }
    plot_ratios(ratios)
    absent = ", ".join(learner for learner in (*PYTHON_PEERS, *R_PEERS) if learner not in commands)
    peer_summary = f"Peers: {', '.join(versions) or 'none'}. Not installed: {absent or 'none'}."
    return f"{format_results(results, ratios)}\n\n{peer_summary}"


def find_installed_peers():
    commands, versions = {}, set()
    for learner, (method, distribution) in PYTHON_PEERS.items():
        if find_spec(method.partition(":")[0]):
            commands[learner] = [sys.executable, "-P", Path(__file__).with_name("peer.py"), method]
            versions.add(f"{distribution} {version(distribution)}")
    if rscript := shutil.which(os.environ.get("RSCRIPT", "Rscript")):
        probe = subprocess.run(
            [rscript, "-e", "cat(format(packageVersion('bnlearn')))"],
            capture_output=True,
            text=True,
        )
        if not probe.returncode:
            commands |= {
                learner: [rscript, Path(__file__).with_name("peer.R"), name]
                for learner, name in R_PEERS.items()
            }
            versions.add(f"R bnlearn {probe.stdout}")
    return commands, sorted(versions)


def compute_shd(arcs, true_arcs):
    """Compute the SHD between CPDAGs. A graph with arcs in both directions is already a CPDAG."""
    return len({frozenset(arc) for arc in compute_cpdag_arcs(arcs) ^ compute_cpdag_arcs(true_arcs)})


def compute_cpdag_arcs(arcs):
    if find_cycle(dag := from_arcs(arcs)):
        return set(arcs)
    compelled_arcs = find_compelled_arcs(dag)
    return {*arcs, *((b, a) for a, b in arcs if (a, b) not in compelled_arcs)}


def compute_ratios(baseline_results, peer_results):
    """Return the geometric means of a peer's SHD and time ratios, over the cases it finished."""
    errors = [
        (shd + 1) / (baseline_results[case][0] + 1) for case, (shd, _) in peer_results.items()
    ]
    times = [seconds / baseline_results[case][1] for case, (_, seconds) in peer_results.items()]
    return geometric_mean(errors), geometric_mean(times)


def format_results(results, ratios):
    rows = []
    for case in CASES:
        case_results = [cases.get(case) for cases in results.values()]
        min_shd = min(result[0] for result in case_results if result)
        cells = [
            f"{f'**{result[0]}**' if result[0] == min_shd else result[0]} in {result[1]:.1f} s"
            if result
            else "–"
            for result in case_results
        ]
        rows.append([f"{case[0]}, {case[1]:,}", *cells])
    for index, title in enumerate(("Error", "Time")):
        multiples = (
            f"{ratios[learner][index]:.1f}×" if learner in ratios else "–"
            for learner in list(results)[1:]
        )
        rows.append([f"**{title}, against ours**", "1×", *multiples])
    return format_markdown_table(["Network, rows", *results], rows)


def plot_ratios(ratios):
    from matplotlib.figure import Figure

    figure = Figure((7, 3.8), layout="constrained")
    axes = figure.subplots()
    points = sorted({PROJECT_NAME: (1, 1), **ratios}.items(), key=lambda point: point[1])
    for index, (learner, (error, time)) in enumerate(points):  # Alternate labels above and below.
        colour = "#c2571a" if learner == PROJECT_NAME else "#44546a"
        axes.plot(time, error, "o", color=colour, markersize=8)
        axes.annotate(
            learner,
            (time, error),
            (5, -13 if index % 2 else 6),
            textcoords="offset points",
            color=colour,
        )
    axes.set(
        xscale="log",
        xlabel="Time, as a multiple of ours",
        ylabel="Structural error, as a multiple of ours",
        ylim=(0, None),
    )
    axes.set_xticks([1, 2, 5, 10, 20], labels=["1×", "2×", "5×", "10×", "20×"])
    axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
    times = [1, *(time for _, time in ratios.values())]
    axes.set_xlim(min(times) / 1.2, max(times) * 2)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title("Lower and further left is better", loc="left", fontsize=10)
    figure.savefig(ROOT / "docs/error-and-time.png", dpi=110)

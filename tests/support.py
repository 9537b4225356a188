"""Shared builders of small test inputs, and shared assertions."""

from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd

import bnlearn_cli as bn
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.sampling_design import SamplingDesign
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.graph.separation import find_open_path
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.network.tables import FixedTable
from bnlearn_cli.preprocessing.encoder import encode_table
from bnlearn_cli.readers.sources import read_table
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.local_models import LocalModels

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"

SPECIAL_CHARACTER_NAMES = {
    "a:b": ["(0, 5]", "(5, 9]"],
    "node": ["01", "1x"],
    'she said "no"': ["None", "table"],
    "D:\\new\\": ["<5", ">=5"],
    "<i>x</i> & y": ["f(x)", "a//b"],
    "性别": ["男", "女"],
    "%1": ["true", "default1"],
    "=NOW()": ["=1+1", "-x"],
    "[red]x": ["[bold]", "é"],
    "p, q": ["a=b", "@home"],
    "</script><img src=x onerror=alert(1)>": ["<script>alert(2)</script>", "&lt;"],
}


def build_coded_dataset(codes, states):
    variables = [
        Variable(f"v{index}", tuple(map(str, range(state_count))))
        for index, state_count in enumerate(states)
    ]
    return Dataset(variables, codes, SamplingDesign(codes.shape[1]))


def build_local_models(data, jobs=1, **options):
    return LocalModels(data, None, WorkerPool(jobs), **options)


def build_cpt_independence_test(data, jobs=1, **options):
    """Build an independence test that uses only the full-CPT score."""
    return IndependenceTest(build_local_models(data, jobs, **options).table_score)


def read_dataset(source, options):
    return encode_table(read_table(source, options), options)


def build_frequency_frame(header, counts):
    """Build a DataFrame from row frequencies, such as {"ny": 10}."""
    rows = [list(row) for row, count in counts.items() for _ in range(count)]
    return pd.DataFrame(rows, columns=list(header))


def build_dependent_pair():
    return build_frequency_frame("AB", {"nn": 40, "ny": 10, "yn": 10, "yy": 40})


def simulate_chain(names, rows=2000, seed=0):
    """Simulate a binary Markov chain that flips between columns with probability 1/7."""
    flips = np.random.default_rng(seed).random((rows, len(names))) < 1 / 7
    flips[:, 0] = np.arange(rows) % 2
    values = flips.cumsum(axis=1) % 2
    states = names if isinstance(names, dict) else {name: ["n", "y"] for name in names}
    return pd.DataFrame(
        {name: np.array(states[name])[values[:, index]] for index, name in enumerate(states)}
    )


def generate_random_dag(rng, size, density=0.3):
    names = [f"v{index}" for index in rng.permutation(size)]
    return {
        name: [parent for parent in names[:index] if rng.random() < density]
        for index, name in enumerate(names)
    }


def generate_random_network(rng, size, density=0.3, concentration=1.0):
    dag = generate_random_dag(rng, size, density)
    states = {name: tuple("abcd"[: rng.integers(2, 4)]) for name in dag}
    nodes = []
    for name, parents in dag.items():
        configuration_count = int(np.prod([len(states[parent]) for parent in parents]))
        cpt = rng.dirichlet([concentration] * len(states[name]), configuration_count)
        nodes.append(Node(Variable(name, states[name]), tuple(parents), FixedTable(cpt)))
    return Network.of(nodes)


def build_binary_node(name, parents, *probabilities):
    """Build a binary node, given P(`y`) for each parent configuration."""
    return Node(
        Variable(name, ("n", "y")),
        tuple(parents),
        FixedTable(np.array([[1 - p, p] for p in probabilities])),
    )


class Oracle:
    """An independence test that answers by d-separation in a DAG."""

    effective_sample_size = 10**9

    def __init__(self, dag):
        self.dag, self.names, self.state_counts = dag, sorted(dag), np.full(len(dag), 2)

    def __call__(self, queries):
        named_queries = ([self.names[index] for index in query if index >= 0] for query in queries)
        is_connected = np.array(
            [bool(find_open_path(self.dag, [x], [y], z)) for x, y, *z in named_queries], bool
        )
        ones = np.ones(len(is_connected))
        return SimpleNamespace(
            gain=is_connected - 0.5,
            is_dependent=is_connected,
            is_separated=~is_connected,
            cmi=1.0 * is_connected,
            sample_sizes=ones,
            df=ones,
        )


def compare_dags(dag, reference):
    return bn.compare(bn.Structure.from_dag(dag), bn.Structure.from_dag(reference))


def list_subsets(names):
    names = sorted(names)
    return [list(subset) for size in range(len(names) + 1) for subset in combinations(names, size)]


def build_digraph(dag):
    return nx.DiGraph({node: list(parents) for node, parents in dag.items()}).reverse()


def get_skeleton(network):
    return {"".join(sorted((edge.source, edge.target))) for edge in network.edges}


def get_directed_edges(network):
    return {edge.source + edge.target for edge in network.edges if edge.directed}


def assert_same_cpts(actual, expected, tolerance=0.0):
    assert actual.variables == expected.variables
    assert actual.dag == expected.dag
    for name, node in actual.nodes.items():
        np.testing.assert_allclose(node.cpt, expected.nodes[name].cpt, rtol=0, atol=tolerance)

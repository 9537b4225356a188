"""Random models that combine every feature of graph rendering."""

from dataclasses import replace

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.formats.registry import RenderOptions
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.structure import DIRECTED, PAG_TYPES, UNDIRECTED, Edge, Structure
from bnlearn_cli.network.diagram import Decision, InfluenceDiagram, Utility
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.network.tables import FixedTable
from bnlearn_cli.preprocessing.dynamics import format_lagged_name
from tests.support import SPECIAL_CHARACTER_NAMES

NAMES = [
    *SPECIAL_CHARACTER_NAMES,
    "a long name " * 8,
    "x" * 300,
    "two\nlines",
    " ",
    "\\N",
    "cluster_0",
]


def generate_model(seed, max_node_count=16):
    """Return a network and its `RenderOptions`. No edge points to an earlier tier."""
    rng = np.random.default_rng(seed)
    node_count = int(rng.integers(2, max_node_count + 1))
    names = [f"v{index}" + "_" * rng.integers(12) for index in range(node_count)]
    if rng.random() < 0.3:
        names = [*map(str, rng.permutation(NAMES)[: node_count // 2]), *names][:node_count]
    parent_probability = rng.uniform(0.3, 6) / node_count
    dag = {
        name: [parent for parent in names[:index] if rng.random() < parent_probability][-5:]
        for index, name in enumerate(names)
    }
    levels = np.sort(rng.integers(rng.integers(1, 6), size=node_count))
    levels[rng.random(node_count) < rng.choice([0, 0, 0.3, 1])] = -1
    tiers = [
        [names[index] for index in rng.permutation(np.flatnonzero(levels == level))]
        for level in np.unique(levels[levels >= 0])
    ]
    lagged_names = []
    for _ in range(rng.integers(1, 2 * node_count) if rng.random() < 0.25 else 0):
        source, target = (names[index] for index in rng.integers(node_count, size=2))
        lagged = format_lagged_name(source, int(rng.integers(1, 4)))
        child = source if rng.random() < 0.4 else target
        if lagged not in dag[child] and len(dag[child]) < 7:
            dag[child].append(lagged)
            dag[lagged] = []
            lagged_names.append(lagged)
    latent = []
    for index in range(rng.integers(1, 4) if rng.random() < 0.25 else 0):
        latent.append(factor := f"Factor {index}")
        dag[factor] = [names[0]] * (rng.random() < 0.5)
        dag[names[-1]] += [factor] * (rng.random() < 0.5)
        items = [f"item {index}.{item_index}" for item_index in range(rng.integers(1, 6))]
        dag |= {item: [factor] for item in items}
        for name in (factor, *items) if tiers and rng.random() < 0.7 else ():
            tiers[0 if name == factor else rng.integers(len(tiers))].append(name)
    edges = [
        _generate_edge(rng, parent, name, lagged_names) for name in dag for parent in dag[name]
    ]
    pag = None
    if not lagged_names and rng.random() < 0.1:
        marks = list(PAG_TYPES.values())
        pag = [Edge(edge.source, edge.target, marks[rng.integers(4)]) for edge in edges]
    nodes = {}
    for name in map(list(dag).__getitem__, rng.permutation(len(dag))):
        table = FixedTable(rng.dirichlet([1, 1], 2 ** len(dag[name])))
        nodes[name] = Node(Variable(name, ("no", "yes")), tuple(dag[name]), table)
    knowledge = Knowledge(tiers=tiers, past=list(dict.fromkeys(lagged_names)))
    graph = Structure(list(nodes), edges, knowledge, pag=pag, unobserved=latent)
    network = Network(nodes, graph)
    if rng.random() < 0.25:
        network = replace(network, diagram=_generate_diagram(rng, names))
    focus = names[rng.integers(node_count)] if rng.random() < 0.2 else None
    return network, RenderOptions(focus, bars=rng.random() < 0.25)


def _generate_edge(rng, source, target, lagged_names):
    is_directed = source in lagged_names or target.startswith("item") or rng.random() < 0.7
    return Edge(
        source,
        target,
        DIRECTED if is_directed else UNDIRECTED,
        cmi=0.1,
        size=rng.random(),
        probability=min(rng.uniform(0.2, 1.6), 1),
        sign=["+", "-", None][rng.integers(3)],
    )


def _generate_diagram(rng, names):
    decisions = {
        names[index]: Decision(tuple(name for name in names[:index] if rng.random() < 0.3), True)
        for index in rng.integers(len(names), size=2)
    }
    utilities = {
        f"utility {index}": Utility(
            tuple(names[parent] for parent in rng.choice(len(names), 2, replace=False)), np.ones(4)
        )
        for index in range(rng.integers(1, 3))
    }
    return InfluenceDiagram(decisions, utilities)

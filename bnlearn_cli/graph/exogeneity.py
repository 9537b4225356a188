"""Name-based exogeneity: no other column causes a person's sex, race or age, or the calendar."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from bnlearn_cli.graph.dag import list_arcs
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.structure import DIRECTED, UNDIRECTED, Edge, Structure, build_pdag

_EXOGENOUS_NAMES = frozenset((
    "age", "age group", "birth year", "year of birth",
    "sex", "gender", "male", "female", "race", "ethnicity",
    "year", "season", "quarter", "month", "week", "weekday", "day of week", "hour",
))  # fmt: skip
_EXOGENOUS_KEYS = frozenset(name.replace(" ", "") for name in _EXOGENOUS_NAMES)
_UNIT = r"(?:in )?(?:y|yrs?|years?|m|mos?|months?|w|wks?|weeks?|d|days?|h|hrs?|hours?|yy(?:yy)?)"
_CODING = r"\w+ ?= ?.+|(?:\w|(?:fe)?male)(?: ?/ ?\w+)+|\d+ ?[-–] ?\d+"  # 1 = male; M/F; 0-23
_BRACKETED_UNIT = re.compile(rf"(?i)[(\[] *(?:{_UNIT}|{_CODING})\.? *[)\]]")


def is_exogenous_name(name: str) -> bool:
    """Match the whole name, ignoring case, separators, and a unit or a coding in brackets."""
    words = re.findall(r"[^\W_]+", _BRACKETED_UNIT.sub(" ", name))
    return "".join(words).casefold() in _EXOGENOUS_KEYS


def add_exogenous_variables(
    knowledge: Knowledge, candidates: Iterable[str], exempt: Collection[str]
) -> Knowledge:
    """Mark `candidates` as exogenous, unless they are `exempt` or already constrained by the
    user."""
    constrained = {
        *knowledge.tier_index,
        *(b for _, b in knowledge.required),
        *(a for a, _ in knowledge.forbidden),
    }
    exogenous = [name for name in candidates if name not in constrained and name not in exempt]
    return replace(knowledge, first=list(dict.fromkeys([*knowledge.first, *exogenous])))


def remove_exogeneity(graph: Structure, name: str) -> Structure:
    """Make undirected the edges whose orientation depends on `name` being exogenous."""
    exogenous = [other for other in graph.knowledge.first if other != name]
    knowledge = replace(graph.knowledge, first=exogenous)
    by_experiment = [(edge.source, edge.target) for edge in graph.edges if edge.experimental]
    by_noise = [(edge.source, edge.target) for edge in graph.edges if edge.shown_by_noise]
    cpdag = Structure.from_dag(graph.dag, knowledge, by_experiment, by_noise)
    compelled = {edge.pair for edge in cpdag.edges if edge.directed}
    edges = [
        edge if edge.pair in compelled else replace(edge, marks=UNDIRECTED) for edge in graph.edges
    ]
    return replace(graph, edges=edges, knowledge=knowledge)


def make_outcome_endogenous(graph: Structure, treatment: str, outcome: str) -> Structure:
    """Apply `remove_exogeneity` to `outcome`, and orient any edge from `treatment` towards it."""
    graph = remove_exogeneity(graph, outcome)
    pdag = build_pdag(graph.dag, graph.edges)
    if outcome in pdag.undirected[treatment] and pdag.can_orient(treatment, outcome):
        pdag.orient_edge(treatment, outcome)
        pdag.apply_meek_rules()
    dag = pdag.copy().extend_to_dag(reference=graph.dag)
    edges = [
        Edge(parent, child, DIRECTED if parent in pdag.parents[child] else UNDIRECTED)
        for parent, child in sorted(list_arcs(dag))
    ]
    return replace(graph, edges=edges, orientations={})

"""Chooses the representation in which two models are compared: DAG, CPDAG or PAG."""

from collections.abc import Sequence

from bnlearn_cli.graph.pag import Pag
from bnlearn_cli.graph.structure import Edge, Structure
from bnlearn_cli.network.network import Model, get_intended_structure, get_structure


def get_comparable_edges(model: Model, other_model: Model, compare_dags: bool) -> Sequence[Edge]:
    """Return the edges of `model`, in the representation used to compare it with `other_model`."""
    structure = get_intended_structure(model)
    if compare_dags or structure.pag is not None:
        return structure.display_edges
    if get_structure(other_model).pag is None:
        return Structure.from_dag(model.dag).edges
    return structure.attach_pag(
        Pag.from_dag(model.dag, model.dag.keys() - other_model.dag.keys()).marks
    ).display_edges

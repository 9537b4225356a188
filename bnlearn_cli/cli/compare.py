"""bnlearn compare"""

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.notes import NoteKind
lazy from bnlearn_cli.cli.json_output.graph import CompareJson
lazy from bnlearn_cli.diagnostics.comparison import get_comparable_edges
lazy from bnlearn_cli.graph.structure import Structure


@click.command("compare", cls=GroupedHelpCommand)
@click.argument("model", type=options.FILE_PATH)
@click.argument("reference", type=options.FILE_PATH)
@click.option("--arrows", is_flag=True, help="Compare DAGs instead of CPDAGs.")
@options.json_option
@options.quiet_option
def command(model: str, reference: str, arrows: bool, as_json: bool) -> None:
    """Compute the structural Hamming distance (SHD) between two networks.

    Without --arrows, the Markov equivalence classes (CPDAGs) are compared, so only identifiable
    orientations count.

    \b
    Example:
      bnlearn compare model.json data.bif
    """
    network, reference_network = bnlearn_cli.load(model), bnlearn_cli.load(reference)
    result = bnlearn_cli.compare(network, reference_network, arrows=arrows)
    for path, graph, other_graph in (
        (model, network, reference_network),
        (reference, reference_network, network),
    ):
        unshared_names = [name for name in graph.dag if name not in other_graph.dag]
        # An edge list may omit isolated nodes.
        if unshared_names and not isinstance(other_graph, Structure):
            console.print_notes([NoteKind.ONLY_IN_ONE(path=path, names=unshared_names)])
    if as_json:
        return console.print_json(
            CompareJson(
                shd=result.shd, missing=result.missing, extra=result.extra, turned=result.turned
            )
        )
    differences = {"missing": result.missing, "extra": result.extra, "turned": result.turned}
    counts = ", ".join(f"{len(arcs)} {kind}" for kind, arcs in differences.items())
    console.print_heading(f"SHD {result.shd}: {counts}")
    model_edges, reference_edges = (
        {edge.pair: str(edge) for edge in get_comparable_edges(*pair, arrows)}
        for pair in ((network, reference_network), (reference_network, network))
    )
    rows = [
        [kind, model_edges.get(frozenset(arc), ""), reference_edges.get(frozenset(arc), "")]
        for kind, arcs in differences.items()
        for arc in arcs
    ]
    if rows:
        console.print_table(["", "Model", "Reference"], rows, left_aligned=3)

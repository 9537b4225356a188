"""Notes on CPTs whose uncertainty a result's intervals understate."""

from collections.abc import Iterator, Sequence

from bnlearn_cli.network.dirichlet import DirichletTable
from bnlearn_cli.network.network import Network
from bnlearn_cli.notes import Note, NoteKind


def iter_table_caveats(network: Network, names: Sequence[str]) -> Iterator[Note]:
    tables = {name: network.nodes[name].table for name in names}
    dirichlet_tables = {
        name: table for name, table in tables.items() if isinstance(table, DirichletTable)
    }
    if network.has_intervals(tables):
        fixed_names = (
            name
            for name, table in tables.items()
            if table.is_expert_prior and name not in dirichlet_tables
        )
        yield from NoteKind.EXACT_CPTS.build_notes(fixed_names)
    yield from NoteKind.UNIFORM_CPTS.build_notes(
        name for name, table in dirichlet_tables.items() if table.is_empty
    )
    unidentified_names = (
        name for name, table in dirichlet_tables.items() if not table.is_identified
    )
    yield from NoteKind.UNIDENTIFIED_CPTS.build_notes(unidentified_names)

"""The first half of a fit: reads a data source into a dataset and its fit metadata."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import UsageError, check_names
from bnlearn_cli.graph.dag import from_arcs
from bnlearn_cli.graph.exogeneity import add_exogenous_variables
from bnlearn_cli.latent import FACTOR_PREFIX
from bnlearn_cli.network.fit_metadata import FitMetadata, SearchSettings
from bnlearn_cli.network.tables import check_table_size
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.preprocessing.applicability import mark_not_applicable
from bnlearn_cli.preprocessing.declared_states import apply_declared_states
from bnlearn_cli.preprocessing.dynamics import TemporalSpec
from bnlearn_cli.preprocessing.encoder import encode_table
from bnlearn_cli.preprocessing.lags import build_dynamic_dataset
from bnlearn_cli.readers.sources import DataSource, read_table
from bnlearn_cli.structure.given_graph import GivenGraph
lazy from bnlearn_cli.loading.samples import read_with_fixed_variables
lazy from bnlearn_cli.prediction.training_rows import select_labeled_rows


@dataclass(frozen=True)
class PreparedFit:
    data: Dataset
    metadata: FitMetadata
    given_graph: GivenGraph | None
    dynamics: TemporalSpec | None


def prepare_fit(
    source: DataSource,
    read_options: ReadOptions,
    settings: SearchSettings,
    given_graph: GivenGraph | None,
    lags: int,
) -> PreparedFit:
    knowledge = settings.knowledge
    target = None if given_graph else settings.target
    factor_names = [
        name for name in knowledge.names if settings.factors and name.startswith(FACTOR_PREFIX)
    ]
    arcs = [arc for arc in knowledge.required if not set(arc).intersection(factor_names)]
    required_dag = (
        given_graph.dag if given_graph else from_arcs(arcs, [] if target is None else [target])
    )
    if lags and given_graph and (given_graph.latent or given_graph.network):
        raise UsageError(
            "`lags` cannot be combined with latent variables, expert priors or decision nodes"
        )
    table = read_table(source, read_options)
    dataset, read_options, given_graph = _encode_dataset(
        table, read_options, given_graph, () if lags else required_dag, knowledge.names
    )
    latent = given_graph.latent if given_graph else []
    notes = list(given_graph.notes) if given_graph else []

    dynamics = None
    if lags:
        dataset, dynamics = build_dynamic_dataset(dataset, lags)
        check_names(dataset.names, needed=required_dag)
        knowledge = replace(knowledge, past=sorted(dataset.design.lagged_variables))
    if given_graph and given_graph.declared_variables:
        dataset = apply_declared_states(dataset, given_graph.declared_variables, read_options)
    if not (lags or target or (given_graph and given_graph.network)):
        dataset = mark_not_applicable(dataset)
    knowledge.check_consistency([*dataset.names, *dataset.excluded_columns, *latent, *factor_names])
    if given_graph is None and target is None and not lags:
        exogenous = [name for name in dataset.names if read_options.is_exogenous(name)]
        knowledge = add_exogenous_variables(knowledge, exogenous, dataset.design.intervened)
        notes += NoteKind.EXOGENOUS_BY_NAME.build_notes(knowledge.first)
    for name, parents in required_dag.items():
        check_table_size(
            name,
            dataset.get_shape(
                [member for member in (*parents, name) if member in dataset.column_index]
            ),
        )
    if target is not None:
        dataset = select_labeled_rows(dataset, target)

    decimal = "," if "," in table.infer_decimal_marks(read_options) else read_options.decimal
    metadata = FitMetadata(
        rows=dataset.design.case_count,
        sha256=(dataset.compute_digest(),),
        columns=len(dataset.names),
        left_out=dataset.excluded_columns,
        notes=[*dataset.notes, *notes],
        reading=replace(
            read_options,
            group=dataset.design.group_column,
            time=dataset.design.time_column,
            decimal=decimal,
        ),
        settings=replace(settings, knowledge=knowledge),
        searched=given_graph is None,
    )
    return PreparedFit(dataset, metadata, given_graph, dynamics)


def _encode_dataset(
    table: DataTable,
    read_options: ReadOptions,
    given_graph: GivenGraph | None,
    needed: Collection[str],
    preferred: Collection[str],
) -> tuple[Dataset, ReadOptions, GivenGraph | None]:
    """Encode `table`. A latent variable that has a column in it is treated as observed."""
    if given_graph is None:
        return encode_table(table, read_options, needed, preferred=preferred), read_options, None
    given_graph = replace(
        given_graph, latent=[name for name in given_graph.latent if name not in table.display_names]
    )
    if given_graph.network:
        return *read_with_fixed_variables(given_graph.network, table, read_options), given_graph
    needed = [name for name in needed if name not in given_graph.latent]
    return encode_table(table, read_options, needed, preferred=preferred), read_options, given_graph

"""Converts between domain classes and the records of the model file's schema.

Every field is named on both sides, so that mypy checks a rename and the format cannot change.
"""

from msgspec.structs import asdict

from bnlearn_cli.data.column_reason import parse_column_reason
from bnlearn_cli.data.options import PreprocessingOptions, ReadOptions
from bnlearn_cli.data.variable import Applicability, Variable
from bnlearn_cli.formats import schema
from bnlearn_cli.formats.stored_notes import restore_notes
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.structure import DIRECTED, UNDIRECTED, Edge, Structure
from bnlearn_cli.network.dirichlet import Prior
from bnlearn_cli.network.fit_metadata import FitMetadata, SearchSettings
from bnlearn_cli.preprocessing.dynamics import TemporalSpec
lazy from bnlearn_cli.data.clock import TimeIndex
lazy from bnlearn_cli.preprocessing.calendar_columns import CalendarColumn

CORRUPT_MODEL_MESSAGE = "the model is damaged"


def store_variable(variable: Variable) -> schema.VariableRecord:
    return schema.VariableRecord(
        name=variable.name,
        states=variable.states,
        bins=variable.bins,
        gap_state=variable.gap_state,
        means=variable.means,
        ordered=variable.ordered,
        indicators=variable.indicators,
        missing=variable.missing,
        applicability=store_applicability(variable.applicability),
    )


def restore_variable(record: schema.VariableRecord) -> Variable:
    return Variable(
        name=record.name,
        states=record.states,
        bins=record.bins,
        gap_state=record.gap_state,
        means=record.means,
        ordered=record.ordered,
        indicators=record.indicators,
        missing=record.missing,
        applicability=restore_applicability(record.applicability),
    )


def store_applicability(rule: Applicability | None) -> schema.ApplicabilityRecord | None:
    if rule is None:
        return None
    return schema.ApplicabilityRecord(
        variable=rule.variable,
        excluded_states=rule.excluded_states,
        minimum=rule.minimum,
        maximum=rule.maximum,
    )


def restore_applicability(record: schema.ApplicabilityRecord | None) -> Applicability | None:
    if record is None:
        return None
    return Applicability(
        variable=record.variable,
        excluded_states=record.excluded_states,
        minimum=record.minimum,
        maximum=record.maximum,
    )


def store_edge(edge: Edge, graph: Structure) -> schema.EdgeRecord:
    return schema.EdgeRecord(
        source=edge.source,
        target=edge.target,
        directed=edge.directed,
        cmi=edge.cmi,
        epsilon=edge.epsilon,
        size=edge.size,
        probability=edge.probability,
        direction=edge.direction,
        strength=edge.strength,
        forward=edge.forward,
        backward=edge.backward,
        form=edge.form,
        sign=edge.sign,
        tied=edge.tied,
        given=edge.given,
        experimental=edge.experimental,
        shown_by_noise=edge.shown_by_noise,
        fixed_by=graph.get_orientation_basis(edge) if edge.directed else None,
    )


def restore_edge(record: schema.EdgeRecord) -> Edge:
    return Edge(
        source=record.source,
        target=record.target,
        marks=DIRECTED if record.directed else UNDIRECTED,
        cmi=record.cmi,
        epsilon=record.epsilon,
        size=record.size,
        probability=record.probability,
        direction=record.direction,
        strength=record.strength,
        forward=record.forward,
        backward=record.backward,
        form=record.form,
        sign=record.sign,
        tied=record.tied,
        given=record.given,
        experimental=record.experimental,
        shown_by_noise=record.shown_by_noise,
    )


def store_prior(prior: Prior) -> schema.PriorRecord:
    return schema.PriorRecord(
        pseudo_count=prior.pseudo_count, ess=prior.ess, estimate=prior.estimate
    )


def restore_prior(record: schema.PriorRecord) -> Prior:
    return Prior(pseudo_count=record.pseudo_count, ess=record.ess, estimate=record.estimate)


def store_preprocessing(preprocessing: PreprocessingOptions) -> schema.PreprocessingRecord:
    return schema.PreprocessingRecord(
        missing=tuple(preprocessing.missing),
        missing_as_state=preprocessing.missing_as_state,
        verbatim=preprocessing.verbatim,
        not_missing=tuple(preprocessing.not_missing),
    )


def restore_preprocessing(record: schema.PreprocessingRecord) -> PreprocessingOptions:
    return PreprocessingOptions(
        missing=record.missing,
        missing_as_state=record.missing_as_state,
        verbatim=record.verbatim,
        not_missing=record.not_missing,
    )


def store_fit_metadata(fit_metadata: FitMetadata) -> schema.FitMetadataRecord:
    return schema.FitMetadataRecord(
        rows=fit_metadata.rows,
        sha256=tuple(fit_metadata.sha256),
        columns=fit_metadata.columns,
        left_out=dict(fit_metadata.left_out),
        notes=tuple(map(str, fit_metadata.notes)),
        note_kinds=tuple(
            note.kind.identifier if note.kind else None for note in fit_metadata.notes
        ),
        reading=_copy_public_fields(fit_metadata.reading, schema.ReadOptionsRecord),
        settings=_store_settings(fit_metadata.settings),
        searched=fit_metadata.searched,
        learned_with=fit_metadata.learned_with,
        copies=list(map(list, fit_metadata.copies)),
    )


def restore_fit_metadata(record: schema.FitMetadataRecord) -> FitMetadata:
    return FitMetadata(
        rows=record.rows,
        sha256=record.sha256,
        columns=record.columns,
        left_out={name: parse_column_reason(text) for name, text in record.left_out.items()},
        notes=restore_notes(record.notes, record.note_kinds),
        reading=ReadOptions(**asdict(record.reading)),
        settings=_restore_settings(record.settings),
        searched=record.searched,
        learned_with=record.learned_with,
        copies=record.copies,
    )


def _store_settings(settings: SearchSettings) -> schema.SettingsRecord:
    return schema.SettingsRecord(
        epsilon=settings.epsilon,
        refine=settings.refine,
        effort=settings.effort,
        seed=settings.seed,
        bootstrap=settings.bootstrap,
        knowledge=_copy_public_fields(settings.knowledge, schema.KnowledgeRecord),
        hidden_causes=settings.hidden_causes,
        target=settings.target,
        factors=settings.factors,
    )


def _restore_settings(record: schema.SettingsRecord) -> SearchSettings:
    return SearchSettings(
        epsilon=record.epsilon,
        refine=record.refine,
        effort=record.effort,
        seed=record.seed,
        bootstrap=record.bootstrap,
        knowledge=Knowledge(**asdict(record.knowledge)),
        hidden_causes=record.hidden_causes,
        target=record.target,
        factors=record.factors,
    )


def _copy_public_fields[Record: (schema.ReadOptionsRecord, schema.KnowledgeRecord)](
    source: ReadOptions | Knowledge, record_type: type[Record]
) -> Record:
    """Copy by field name, which is safe only because these names are public and so never change."""
    return record_type(**{name: getattr(source, name) for name in record_type.__struct_fields__})


def store_dynamics(dynamics: TemporalSpec) -> schema.DynamicsRecord:
    return schema.DynamicsRecord(
        lags=dynamics.lags,
        clock=schema.TimeIndexRecord(
            unit=dynamics.clock.unit,
            step=dynamics.clock.step,
            start=dynamics.clock.start,
            is_local=dynamics.clock.is_local,
        ),
        seasons=tuple(dynamics.seasons),
        calendar_columns=tuple(
            schema.CalendarColumnRecord(
                name=column.name,
                field=column.field,
                values=dict(column.values),
                offset=column.offset,
                states=tuple(column.states),
            )
            for column in dynamics.calendar_columns
        ),
    )


def restore_dynamics(record: schema.DynamicsRecord) -> TemporalSpec:
    return TemporalSpec(
        lags=record.lags,
        clock=TimeIndex(
            unit=record.clock.unit,
            step=record.clock.step,
            start=record.clock.start,
            is_local=record.clock.is_local,
        ),
        seasons=record.seasons,
        calendar_columns=[
            CalendarColumn(
                name=column.name,
                field=column.field,
                values=column.values,
                offset=column.offset,
                states=column.states,
            )
            for column in record.calendar_columns
        ],
    )

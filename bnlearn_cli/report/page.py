"""The self-contained HTML report. Everything is precomputed here except scenario inference."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.resources import files

import jinja2

from bnlearn_cli import limits
from bnlearn_cli.errors import (
    escape_control_characters,
    format_interval,
    format_list,
    format_number,
)
from bnlearn_cli.formats.registry import RenderOptions
from bnlearn_cli.graph.structure import Structure
from bnlearn_cli.inference.marginals import MarginalSolver
from bnlearn_cli.network.network import (
    Model,
    Network,
    get_diagram,
    get_fit_metadata,
    get_intended_structure,
    get_target,
)
from bnlearn_cli.report import dot, picture, text_formatting
from bnlearn_cli.report.cpt_formatting import format_cpt_rows
from bnlearn_cli.report.decision_policy import PolicySummary
from bnlearn_cli.report.effect_sizes import MIN_GROUP_ROWS
from bnlearn_cli.report.findings import EdgeFinding, FindingKind, build_findings
from bnlearn_cli.report.junction_tree import build_junction_tree
from bnlearn_cli.report.methods import describe_methods
from bnlearn_cli.report.preprocessing_summary import (
    describe_excluded_columns,
    describe_preprocessing,
)

_MAX_CPT_CELLS, _TOTAL_CELL_BUDGET = 3000, 60_000  # cells shown per CPT, and in all CPTs
_MIN_PRINTED_CELL_LIMIT, _TOTAL_PRINTED_CELL_BUDGET = 60, 3000  # the same for print
_MAX_NODES_WITH_BARS = 300  # In a larger network, and for indicators, only the panel has bars.
_SCRIPTS = "inference.js", "graph.js", "panel.js", "figures.js", "scenario.js"


def write(network: Model, view: RenderOptions) -> str:
    graph = get_intended_structure(network)
    metadata = get_fit_metadata(network)
    policy_summary = PolicySummary.from_network(network) if isinstance(network, Network) else None
    solver = MarginalSolver(policy_summary.network) if policy_summary else None
    marginals, is_exact = solver.compute_marginals() if solver else ({}, True)
    indicators = {name for names in graph.latent_indicators.values() for name in names}
    drawn_marginals = {
        name: marginals[name]
        for name in marginals.keys() - indicators
        if len(marginals) <= _MAX_NODES_WITH_BARS
    }
    svg = picture.render_picture(
        dot.format_report_graph(network, graph, drawn_marginals), "svg"
    ).decode()
    # Titles and comments contain DOT escapes.
    svg = re.sub(r"(?s)<title>.*?</title>|<!--.*?-->", "", svg[svg.index("<svg") :])
    findings = build_findings(network, solver)
    script = "\n".join(map(_read_asset, _SCRIPTS))
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        loader=jinja2.FunctionLoader(_read_asset),
        finalize=lambda value: escape_control_characters(value) if type(value) is str else value,
    )
    environment.filters |= {
        "format_lagged_names": text_formatting.format_lagged_names,
        "format_number": format_number,
        "format_interval": format_interval,
    }
    explain_refusal = partial(_explain_intervention_refusal, network, graph)
    return environment.get_template("page.html").render(
        title=f"Bayesian network of {view.title or format_list(network.nodes, 3)}",
        headline=text_formatting.format_headline(network, graph, "link"),
        network=network,
        graph=graph,
        metadata=metadata,
        diagram=get_diagram(network),
        policy_summary=policy_summary,
        findings=findings,
        groups=_group_findings(findings, get_target(network)),
        finding_index={finding.edge.pair: index for index, finding in enumerate(findings)},
        preprocessing_steps=describe_preprocessing(metadata) if metadata else [],
        excluded_columns=describe_excluded_columns(metadata, network.nodes) if metadata else {},
        indicator_kind=FindingKind.INDICATOR,
        methods=describe_methods(network),
        marginals=marginals,
        is_exact=is_exact,
        tree=solver and build_junction_tree(solver.network),
        min_rows=MIN_GROUP_ROWS,
        get_series_name=text_formatting.get_series_name,
        format_percent=text_formatting.format_percent,
        format_cpt_rows=format_cpt_rows,
        explain_refusal=explain_refusal,
        can_set_any=not all(map(explain_refusal, network.nodes)),
        variable_index={name: index for index, name in enumerate(network.nodes)},
        max_cells=max(
            min(_MAX_CPT_CELLS, _TOTAL_CELL_BUDGET // len(network.nodes)), limits.MAX_STATES
        ),
        max_printed_cells=max(
            _MIN_PRINTED_CELL_LIMIT, _TOTAL_PRINTED_CELL_BUDGET // len(network.nodes)
        ),
        svg=svg,
        style=_read_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _group_findings(
    findings: Sequence[EdgeFinding], target: str | None
) -> Mapping[FindingKind, list[EdgeFinding]]:
    ranked = sorted(
        findings, key=lambda finding: (target not in finding.edge.pair, finding.sort_key)
    )
    kinds = (
        kind for kind in FindingKind if kind not in (FindingKind.INDICATOR, FindingKind.INFORMATION)
    )
    groups = {kind: [finding for finding in ranked if finding.kind is kind] for kind in kinds}
    return {kind: group for kind, group in groups.items() if group}


def _explain_intervention_refusal(network: Model, graph: Structure, name: str) -> str | None:
    """Return why the report cannot intervene on variable `name`, or None if it can."""
    if get_target(network):
        return "It cannot be set, since this network was made only to predict."
    if graph.pag is not None:
        return "It cannot be set here, since hidden causes are allowed for."
    if undirected_neighbors := graph.group_neighbors(name)["neighbours"]:
        neighbor_names = format_list(map(text_formatting.format_lagged_names, undirected_neighbors))
        return (
            f"It cannot be set, since the data do not tell if it affects {neighbor_names} "
            "or the reverse."
        )
    return None


def _read_asset(name: str) -> str:
    return files(__package__).joinpath("web", name).read_text("utf-8")

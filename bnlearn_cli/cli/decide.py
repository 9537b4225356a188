"""bnlearn decide"""

from collections.abc import Sequence

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.conditions import parse_evidence
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.progress import show_progress
from bnlearn_cli.errors import format_interval, format_list, format_number
lazy from bnlearn_cli.cli.json_output.decide import build_decide_json
lazy from bnlearn_cli.cli.models import find_model
lazy from bnlearn_cli.decision.result import DecisionResult, DecisionRule
lazy from bnlearn_cli.network.network import require_network

_MAX_PRINTED_RULES = 40  # per decision
_SIGNIFICANT_DIGITS = 4


@click.command("decide", cls=GroupedHelpCommand)
@options.model_argument
@options.evidence_option
@options.level_option
@options.seed_option
@options.json_option
@options.quiet_option
def command(
    model: str | None, given: Sequence[str], level: float, seed: int, as_json: bool
) -> None:
    """Compute the optimal policy and the value of information.

    \b
    Example:
      bnlearn decide oil.toml --given Test=no
    """
    network = require_network(find_model(model))
    evidence = parse_evidence(given, {name: node.states for name, node in network.nodes.items()})
    with show_progress():
        result = bnlearn_cli.decide(network, evidence, level=level, seed=seed)
    console.print_notes(result.notes)
    if as_json:
        return console.print_json(build_decide_json(result))
    console.print_evidence(result.given)
    interval = (
        f" ({format_interval(result.interval, _SIGNIFICANT_DIGITS)})" if result.interval else ""
    )
    console.print_heading(
        f"Expected utility {format_number(result.expected_utility, _SIGNIFICANT_DIGITS)}{interval}"
    )
    for name, rules in result.policy.items():
        console.print_lines("")
        _print_rules(name, rules, level)
    _print_value_of_information(result)
    for alternative in result.alternatives[: console.MAX_PRINTED_ALTERNATIVES]:
        console.print_alternative(alternative.arcs, alternative.weight)
        for name, rules in alternative.policy.items():
            _print_rules(name, rules, level)
    console.print_omitted_alternatives(len(result.alternatives))


def _print_rules(name: str, rules: Sequence[DecisionRule], level: float) -> None:
    informational_parents = list(rules[0].given)
    header = [*informational_parents, name, "Expected utility"]
    if rules[0].intervals:
        header.append(f"{100 * level:g}% interval")
    rows = []
    for rule in rules[:_MAX_PRINTED_RULES]:
        parent_states = list(rule.given.values())
        for choice, utility in rule.expected_utilities.items():
            row = [*parent_states, choice, format_number(utility, _SIGNIFICANT_DIGITS)]
            if rule.intervals:
                row.append(format_interval(rule.intervals[choice], _SIGNIFICANT_DIGITS))
            rows.append([*row, _format_optimality(rule) if choice == rule.choice else ""])
            parent_states = [""] * len(informational_parents)
    console.print_table([*header, "Policy"], rows, left_aligned=len(informational_parents) + 1)
    if len(rules) > _MAX_PRINTED_RULES:
        console.print_lines(
            f"and {len(rules) - _MAX_PRINTED_RULES:,} more parent configurations; --json lists all"
        )


def _format_optimality(rule: DecisionRule) -> str:
    utilities = list(rule.expected_utilities.values())
    if utilities.count(rule.expected_utilities[rule.choice]) > 1:
        return "optimal (tied)"
    if rule.probability_best is None:
        return "optimal"
    return f"optimal, P = {min(rule.probability_best, 0.99):.0%}"


def _print_value_of_information(result: DecisionResult) -> None:
    values = result.value_of_information
    rows = [
        [name, result.observed_before[name], format_number(value, _SIGNIFICANT_DIGITS)]
        for name, value in values.items()
        if value
    ]
    if rows:
        console.print_lines("")
        console.print_table(["Variable", "Before", "Value of information"], rows, left_aligned=2)
    if zero_value_names := [name for name, value in values.items() if not value]:
        console.print_lines("", f"Zero value of information: {format_list(zero_value_names, 20)}")

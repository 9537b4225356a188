"""bnlearn sample"""

import click

import bnlearn_cli
from bnlearn_cli.cli import options
from bnlearn_cli.cli.conditions import parse_evidence
from bnlearn_cli.cli.help import GroupedHelpCommand
lazy from bnlearn_cli.cli import models
lazy from bnlearn_cli.formats.samples import write_csv
lazy from bnlearn_cli.network.network import require_network


@click.command("sample", cls=GroupedHelpCommand)
@options.model_argument
@click.option("--rows", type=click.IntRange(0), metavar="N", required=True, help="The sample size.")
@options.evidence_option
@click.option("--numbers", is_flag=True, help="Write each bin's mean instead of its label.")
@options.seed_option
@options.output_option
@options.quiet_option
def command(
    model: str | None,
    rows: int,
    given: tuple[str, ...],
    numbers: bool,
    seed: int,
    output: str | None,
) -> None:
    """Sample rows from a network, as CSV.

    \b
    Example:
      bnlearn sample model.json --rows 1000 -o drawn.csv
    """
    network = require_network(models.find_model(model, output=output))
    models.check_extension(output, "csv", "txt")
    evidence = parse_evidence(given, {name: node.states for name, node in network.nodes.items()})
    sample_blocks = bnlearn_cli.sample(network, rows, given=evidence, seed=seed, as_frame=False)
    blocks = ([block[name] for name in network.nodes] for block in sample_blocks)
    with models.open_output(output) as file:
        write_csv(
            file,
            list(network.nodes),
            [variable.get_labels(numbers) for variable in network.variables],
            blocks,
        )

"""The command class, which groups options by topic in `--help` and rejects repeated options."""

from copy import copy

import click

from bnlearn_cli.errors import UsageError

COMMAND_GROUPS = {
    "Data exploration": ("inspect", "test", "entropy"),
    "Learning and validation": ("fit", "update", "check", "compare"),
    "Graph analysis": ("show", "export", "explain", "dsep", "cutset"),
    "Probabilistic and causal inference": ("query", "influence", "effect", "decide", "sample"),
    "Prediction": ("predict", "evaluate", "forecast"),
}
_OPTION_GROUPS = {
    "Estimand": "among by through instrument",
    "Background knowledge": "tiers require forbid knowledge structure intervened",
    "Structure search": "lags factors epsilon refine effort hidden_causes bootstrap scheduler",
    "Parameter estimation": "pseudo_count ess estimate prior_rows",
    "Output": "output format focus bars title as_json quiet",
    "File parsing": "encoding delimiter decimal header header_rows sheet",
    "Column preprocessing": "schema columns exclude categorical numeric bins missing not_missing "
    "missing_as_state verbatim",
    "Sampling design": "weight sampling_weight group time independent_rows",
    "Execution": "seed jobs help",
}
_MAX_UNGROUPED_OPTIONS = 10


class GroupedHelpCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        arguments = list(args)
        remaining = super().parse_args(ctx, args)
        if not ctx.resilient_parsing:
            self._check_repeated_options(ctx, arguments)
        return remaining

    def _check_repeated_options(self, ctx: click.Context, args: list[str]) -> None:
        """Reject different values of a single-valued option, of which click keeps the last."""
        params = [copy(param) for param in self.params]
        options = [
            param for param in params if isinstance(param, click.Option) and not param.multiple
        ]
        for option in options:
            option.multiple = True
        values, _, _ = click.Command(self.name, params=params).make_parser(ctx).parse_args(args)
        for option in options:
            option_values = values.get(option.name)
            if (
                isinstance(option_values, list)
                and len(set(option.type_cast_value(ctx, option_values))) > 1
            ):
                names = "/".join([*option.opts, *option.secondary_opts])
                raise UsageError(
                    f"{names} takes one value, got {', '.join(map(repr, option_values))}"
                )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {
            param.name: record
            for param in self.get_params(ctx)
            if (record := param.get_help_record(ctx))
        }
        groups = _OPTION_GROUPS if len(records) > _MAX_UNGROUPED_OPTIONS else {}
        sections = {
            title: [records.pop(name) for name in names.split() if name in records]
            for title, names in groups.items()
        }
        for title, rows in {"Options": list(records.values()), **sections}.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

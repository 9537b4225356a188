from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.decision.result import DecisionResult
from bnlearn_cli.decision.solution import solve_diagram
from bnlearn_cli.errors import BnlearnError, UsageError
from bnlearn_cli.inference.evidence import Given, enter_evidence
from bnlearn_cli.network.network import Model, check_causal, check_variables, require_network


@validate_arguments
def decide(
    network: Model, given: Given | None = None, *, level: float = 0.95, seed: int = 0
) -> DecisionResult:
    """Find the policy with maximum expected utility, and the value of information.

    Where posterior DAG samples disagree on a decision's effect, the policy maximizes their
    weighted mean, and its intervals span all of theirs.

    Args:
        network: A network with decisions and utilities.
        given: The evidence, as for `query`. A decision that is given is fixed.
        level: The probability mass of the credible intervals.
        seed: The random seed of the posterior samples for the intervals.
    """
    network = require_network(network)
    given = given or {}
    diagram = network.diagram
    if not (diagram.decisions and diagram.utilities):
        raise BnlearnError(
            "the model needs a decision and a utility; add them in a TOML file that has "
            'base = "MODEL", [decisions.NAME] and [utilities.NAME]'
        )
    check_causal(network)
    check_variables(network, given=given)
    evidence = enter_evidence(network, given)
    fixed_decisions = {
        name: evidence.observed.get(name, -1) for name in diagram.decisions if name in given
    }
    if -1 in fixed_decisions.values() or len(fixed_decisions) == len(diagram.decisions):
        raise UsageError("a decision in `given` needs exactly one state, and one must be left open")
    return solve_diagram(network, evidence, fixed_decisions, level, seed)

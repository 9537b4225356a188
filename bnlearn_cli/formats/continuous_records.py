"""Converts the model file's records for continuous variables: equations, moments, regressor."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod

import numpy as np

from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.formats import schema
from bnlearn_cli.formats.records import CORRUPT_MODEL_MESSAGE, restore_variable, store_variable
from bnlearn_cli.network.bin_moments import BinMoments
from bnlearn_cli.network.network import Node
lazy from bnlearn_cli.network.equation import NORMAL_SCORES, Equation, EquationForm, EquationTerm
lazy from bnlearn_cli.network.regressor import BoostedRegressor


def store_equation(name: str, equation: Equation) -> schema.EquationRecord:
    form = equation.form
    return schema.EquationRecord(
        name=name,
        terms=[
            schema.TermRecord(
                parent=term.parent, knot=term.knot, state=term.state, is_log=term.is_log
            )
            for term in form.terms
        ],
        is_log=form.is_log,
        of_changes=form.is_differenced,
        coefficients=list(equation.coefficients),
        factor=list(map(list, equation.covariance_factor)),
        noise=list(equation.noise_quantiles),
        degrees_of_freedom=equation.degrees_of_freedom,
        least=equation.lower_bound,
    )


def restore_equation(record: schema.EquationRecord, nodes: dict[str, Node]) -> Equation:
    coefficient_count = len(record.terms) + 1
    is_consistent = record.name in nodes and all(
        term.parent in nodes[record.name].parents for term in record.terms
    )
    lengths = {len(record.coefficients), len(record.factor), *map(len, record.factor)}
    if (
        not is_consistent
        or lengths != {coefficient_count}
        or len(record.noise) != len(NORMAL_SCORES)
    ):
        raise BnlearnError(
            f"{CORRUPT_MODEL_MESSAGE}: the equation of {record.name!r} does not match its node"
        )
    terms = [
        EquationTerm(parent=term.parent, knot=term.knot, state=term.state, is_log=term.is_log)
        for term in record.terms
    ]
    return Equation(
        form=EquationForm(terms=terms, is_log=record.is_log, is_differenced=record.of_changes),
        coefficients=record.coefficients,
        covariance_factor=record.factor,
        noise_quantiles=record.noise,
        degrees_of_freedom=record.degrees_of_freedom,
        lower_bound=record.least,
    )


def store_moments(moments: BinMoments) -> schema.MomentsRecord:
    arrays = moments.counts, moments.sums, moments.sums_of_squares
    return schema.MomentsRecord(
        moments.conditioning_variables, *(array.ravel().tolist() for array in arrays)
    )


def restore_moments(
    node: Node, record: schema.MomentsRecord | None, nodes: Mapping[str, Node]
) -> Node:
    if record is None:
        return node
    shape = [len(nodes[name].states) if name in nodes else 0 for name in record.beside]
    shape.append(len(node.variable.means))
    flat_moments = record.counts, record.sums, record.squares
    if not prod(shape) or any(len(values) != prod(shape) for values in flat_moments):
        raise BnlearnError(
            f"{CORRUPT_MODEL_MESSAGE}: the moments of {node.name!r} do not match its bins"
        )
    arrays = (np.reshape(values, shape) for values in flat_moments)
    return replace(node, moments=BinMoments(record.beside, *arrays))


def store_regressor(regressor: BoostedRegressor) -> schema.RegressorRecord:
    return schema.RegressorRecord(
        variables=[store_variable(variable) for variable in regressor.variables],
        start=regressor.intercept,
        terms=[term.tolist() for term in regressor.additive_terms],
        questions=regressor.splits.tolist(),
        values=regressor.leaf_values.tolist(),
        centres=regressor.calibration_centers.tolist(),
        errors=regressor.residual_quantiles.tolist(),
    )


def restore_regressor(record: schema.RegressorRecord) -> BoostedRegressor:
    depth = len(record.questions[0]) if record.questions else 0
    split_variables = (split[0] for tree in record.questions for split in tree)
    is_consistent = (
        list(map(len, record.terms)) == [len(variable.states) for variable in record.variables]
        and all(variable_index < len(record.variables) for variable_index in split_variables)
        and list(map(len, record.questions)) == [min(depth, 8)] * len(record.values)
        and all(len(leaves) == 2**depth for leaves in record.values)
        and list(map(len, record.errors)) == [len(NORMAL_SCORES)] * max(len(record.centres), 1)
    )
    if not is_consistent or not record.centres:
        raise BnlearnError(
            f"{CORRUPT_MODEL_MESSAGE}: the arrays of its regressor have inconsistent shapes"
        )
    return BoostedRegressor(
        [restore_variable(variable) for variable in record.variables],
        record.start,
        list(map(np.array, record.terms)),
        *map(np.array, (record.questions, record.values, record.centres, record.errors)),
    )

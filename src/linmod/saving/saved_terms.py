"""The schema in a saved model: the data's columns, the variables, the terms and the factors' levels."""

from __future__ import annotations

from linmod.data import Kind
from linmod.data.batch import ValueLabels, annotated, labels_of, text_labels_of, zone_of
from linmod.design.contrasts import Coding
from linmod.design.model_frame import FrameBuilder
from linmod.design.schema import Schema
from linmod.design.specification import Specification
from linmod.formula import AbsorbedTerm, Term, Terms, Variable, from_json, to_json
from linmod.functions import check, needs_learning
from linmod.options import CONTRASTS, Options
from linmod.saving.damage import check_length, check_positions, damage
from linmod.saving.format import SavedColumn, SavedFactor, SavedTerms, SavedVariable
from linmod.saving.saved_environment import describe_environment, own_types, with_own_functions


def describe_terms(schema: Schema) -> SavedTerms:
    specification, terms = schema.specification, schema.terms
    # The offset option follows the formula's own offsets.
    offset = specification.offsets[-1] if len(specification.offsets) > len(terms.offsets) else None
    absorbed = [variable.label for variable in specification.absorbed]
    return SavedTerms(
        columns=[_describe_column(name, kind, specification) for name, kind in schema.kinds.items()],
        response=_describe_variable(specification.response, terms.response),
        variables=list(map(_describe_variable, specification.variables, terms.variables)),
        offsets=list(map(_describe_variable, specification.offsets, terms.offsets)),
        offset=_describe_option(offset),
        weights=_describe_option(specification.weights),
        subset=_describe_option(specification.subset),
        cluster=_describe_option(next(iter(specification.clusters), None)),
        further_clusters=[_describe_variable(each, each) for each in specification.clusters[1:]],
        frequency=_describe_option(specification.frequency),
        time=_describe_option(specification.time),
        absorbed_variables=list(map(_describe_variable, specification.absorbed, terms.absorbed_variables)),
        absorbed_terms=[tuple(map(absorbed.index, (each.label for each in term.variables))) for term in terms.absorbed],
        env=describe_environment(specification),
        intercept=terms.intercept,
        terms=[term.variables for term in terms.terms],
        response_was_term=terms.dropped_response,
        factors=[
            SavedFactor(index, coding.levels, coding.contrast, coding.names) for index, coding in schema.codings.items()
        ],
        coefficient_names=schema.names,
    )


def _describe_column(name: str, kind: Kind, specification: Specification) -> SavedColumn:
    return SavedColumn(
        name=name,
        in_data=specification.columns.get(name),
        kind=kind,
        declared_factor=name in specification.factors,
        zone=zone_of(kind),
        labels=tuple((code, label) for label, code in labels_of(kind).items()),
        text_labels=tuple((code, label) for label, code in text_labels_of(kind).items()),
    )


def _describe_variable(frozen: Variable, written: Variable) -> SavedVariable:
    as_written = None if written == frozen else to_json(written.node)
    return SavedVariable(frozen.label, to_json(frozen.node), as_written, own_types(frozen.node))


def _describe_option(frozen: Variable | None) -> SavedVariable | None:
    return None if frozen is None else _describe_variable(frozen, frozen)


def restore_terms(saved: SavedTerms, formula: str, options: Options) -> Schema:
    kinds = {column.name: _restore_kind(column) for column in saved.columns}
    specification = _restore_specification(saved, formula, options, kinds)
    builder = FrameBuilder(specification, kinds)
    if [factor.variable for factor in saved.factors] != list(builder.factors):
        raise damage("model.factors", "are not the factors among the variables")
    codings = []
    for position, factor in enumerate(saved.factors):
        _check_factor(f"model.factors[{position}]", factor, len(saved.coefficient_names))
        label = specification.variables[factor.variable].label
        codings.append(Coding(label, factor.levels, factor.contrasts, factor.contrast_names))
    schema = Schema(builder, tuple(codings))
    if schema.names != saved.coefficient_names:
        raise damage("model.coefficient_names", "are not those of the terms and levels")
    return schema


def _restore_kind(column: SavedColumn) -> Kind:
    labels: ValueLabels = {label: code for code, label in column.labels}
    if column.text_labels:
        labels = {label: code for code, label in column.text_labels}
    return annotated(column.kind, column.zone, labels)


def _restore_specification(saved: SavedTerms, formula: str, options: Options, kinds: dict[str, Kind]) -> Specification:
    def frozen(variable: SavedVariable) -> Variable:
        node = from_json(variable.expression)
        if saved.env:
            node = with_own_functions(node, variable.returns, saved.env.functions, options.env)
        check(node, kinds)
        if needs_learning(node):
            raise damage(f"the expression of {variable.label}", "lacks what it learnt from the data")
        return Variable(variable.label, node)

    def option(name: str) -> Variable | None:
        variable = getattr(saved, name)
        if (variable is None) != (getattr(options, name) is None):
            raise damage(f"model.{name}", "does not go with the options")
        return None if variable is None else frozen(variable)

    clusters = (first, *map(frozen, saved.further_clusters)) if (first := option("cluster")) else ()
    if len(clusters) != len(options.clusters):
        raise damage("model.further_clusters", "do not go with the options")
    offsets = tuple(map(frozen, saved.offsets))
    if offset := option("offset"):
        offsets += (offset,)
    return Specification(
        formula=formula,
        options=options,
        terms=_restore_written_terms(saved),
        columns={column.name: column.in_data for column in saved.columns if column.in_data is not None},
        factors=frozenset(column.name for column in saved.columns if column.declared_factor),
        response=frozen(saved.response),
        variables=tuple(map(frozen, saved.variables)),
        offsets=offsets,
        weights=option("weights"),
        subset=option("subset"),
        clusters=clusters,
        learns=False,
        frequency=option("frequency"),
        time=option("time"),
        absorbed=tuple(map(frozen, saved.absorbed_variables)),
    )


def _restore_written_terms(saved: SavedTerms) -> Terms:
    """The terms as the formula gave them, before their functions learnt from the data."""

    def written(variable: SavedVariable) -> Variable:
        return Variable(variable.label, from_json(variable.written or variable.expression))

    variables = tuple(map(written, saved.variables))
    for position, indexes in enumerate(saved.terms):
        check_positions(f"model.terms[{position}]", indexes, len(variables))
    if len(set(saved.terms)) < len(saved.terms) or not all(saved.terms):
        raise damage("model.terms", "must differ, and each have a variable")
    terms = tuple(Term.of(indexes, variables) for indexes in saved.terms)
    offsets = tuple(map(written, saved.offsets))
    result = Terms(written(saved.response), variables, terms, saved.intercept, offsets, saved.response_was_term)
    absorbed = tuple(map(written, saved.absorbed_variables))
    if not all(indexes and max(indexes) < len(absorbed) for indexes in saved.absorbed_terms):
        raise damage("model.absorbed_terms", "must each have some of the absorbed variables")
    result = result.absorbing([AbsorbedTerm(tuple(absorbed[i] for i in indexes)) for indexes in saved.absorbed_terms])
    if result.absorbed_variables != absorbed:
        raise damage("model.absorbed_variables", "are not those of the absorbed terms")
    return result


def _check_factor(place: str, factor: SavedFactor, coefficients: int) -> None:
    levels, contrasts = factor.levels, factor.contrasts
    if len(set(levels)) < max(len(levels), 2):
        raise damage(f"{place}.levels", "must be two or more, and differ")
    if isinstance(contrasts, str):
        if contrasts not in CONTRASTS:
            raise damage(f"{place}.contrasts", f"must be one of {', '.join(CONTRASTS)}")
        width = len(levels) - 1
    else:
        check_length(f"{place}.contrasts", len(contrasts), len(levels), "rows")
        width = len(contrasts[0])
        for position, row in enumerate(contrasts):
            check_length(f"{place}.contrasts[{position}]", len(row), width)
    if not 0 < width <= min(coefficients, len(levels) - 1):
        raise damage(f"{place}.levels", "do not go with the contrasts and the coefficients")
    if factor.contrast_names:
        check_length(f"{place}.contrast_names", len(factor.contrast_names), width)

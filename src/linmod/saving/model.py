"""The part of a saved model that says what was fitted: the call, the variables and the terms."""

from __future__ import annotations

from typing import Any, cast, get_args

from linmod.data import Kind
from linmod.data.batch import ValueLabels, annotated, labels_of, text_labels_of, zone_of
from linmod.design.contrasts import Coding
from linmod.design.model_frame import FrameBuilder
from linmod.design.schema import Schema
from linmod.design.specification import Specification
from linmod.errors import LinmodError
from linmod.formula import Term, Terms, Variable, from_json, parse, to_json
from linmod.functions import check, needs_learning
from linmod.options import CONTRASTS, DEFAULTS, ROW_OPTIONS, Contrast, NamedContrasts, Options, array_column
from linmod.saving.entries import Entry

_BY_COLUMN = ("levels", "ordered", "baseline", "contrasts")


def describe_options(options: Options) -> dict[str, Any]:
    """As `lm` takes them. Of an array, only the name of the column that held it is left."""
    names = (*ROW_OPTIONS, *_BY_COLUMN, "se", "cluster", "tol")
    described = {name: dict(getattr(options, name)) if name in _BY_COLUMN else getattr(options, name) for name in names}
    contrasts = {name: each.as_dict() if isinstance(each, NamedContrasts) else each for name, each in options.contrasts}
    return described | {"contrasts": contrasts}


def restore_options(entry: Entry) -> Options:
    for name in ROW_OPTIONS:
        if entry[name].optional():
            parse(entry[name].text())
    for name in ("levels", "ordered"):
        for levels in entry[name].members().values():
            levels.texts()
    for baseline in entry["baseline"].members().values():
        baseline.text()
    return DEFAULTS.with_changes({name: entry[name].value for name in describe_options(DEFAULTS)})


def refuse_lost_arrays(options: Options) -> None:
    """For a new fit with the options of a loaded model."""
    for name in ROW_OPTIONS:
        if getattr(options, name) == f"`{array_column(name)}`" and array_column(name) not in options.arrays:
            raise LinmodError(
                f"This model was fitted with an array for {name}, which a saved model does not hold. "
                f"Give {name}= for the new rows, or {name}=None to do without."
            )


def describe_model(schema: Schema) -> dict[str, Any]:
    specification, terms = schema.specification, schema.terms

    def variable(frozen: Variable | None, written: Variable | None = None) -> dict[str, Any] | None:
        if frozen is None:
            return None
        described = {"label": frozen.label, "expression": to_json(frozen.node)}
        return described | {"written": to_json(written.node)} if written and written != frozen else described

    def column(name: str, kind: Kind) -> dict[str, Any]:
        own = specification.columns.get(name)
        described = {"name": name, "in_data": own, "kind": str(kind), "declared_factor": name in specification.factors}
        labels = [[code, label] for label, code in labels_of(kind).items()]
        texts = [[code, label] for label, code in text_labels_of(kind).items()]
        return described | {"zone": zone_of(kind), "labels": labels} | ({"text_labels": texts} if texts else {})

    in_formula = len(terms.offsets)
    return {
        "columns": [column(name, kind) for name, kind in schema.kinds.items()],
        "response": variable(specification.response, terms.response),
        "variables": list(map(variable, specification.variables, terms.variables)),
        "offsets": list(map(variable, specification.offsets, terms.offsets)),
        "offset": variable(next(iter(specification.offsets[in_formula:]), None)),
        "weights": variable(specification.weights),
        "subset": variable(specification.subset),
        "cluster": variable(specification.cluster),
        "intercept": terms.intercept,
        "terms": [list(term.variables) for term in terms.terms],
        "response_was_term": terms.dropped_response,
        "factors": [
            {"variable": index, "levels": coding.levels, "contrasts": coding.contrast, "contrast_names": coding.names}
            for index, coding in schema.codings.items()
        ],
        "coefficient_names": schema.names,
    }


def restore_model(entry: Entry, formula: str, options: Options) -> Schema:
    kinds = {column["name"].text(): _kind(column) for column in entry["columns"].items()}
    builder = FrameBuilder(_specification(entry, formula, options, kinds), kinds)
    names, factors = entry["coefficient_names"].texts(), entry["factors"].items(len(builder.factors))
    codings = {
        index: _coding(each, index, builder, len(names)) for index, each in zip(builder.factors, factors, strict=True)
    }
    schema = Schema(builder, tuple(codings.values()))
    if schema.names != names:
        raise entry["coefficient_names"].fault("are not those of the terms and levels")
    return schema


def _kind(column: Entry) -> Kind:
    kind = cast("Kind", column["kind"].choice(get_args(Kind)))
    if "zone" not in column.members():  # version 1 had neither zones nor labels
        return kind
    pairs = (pair.items(2) for pair in column["labels"].items())
    labels: ValueLabels = {label.text(): code.number() for code, label in pairs}
    if "text_labels" in column.members():
        pairs = (pair.items(2) for pair in column["text_labels"].items())
        labels = {label.text(): code.text() for code, label in pairs}
    return annotated(kind, column["zone"].text() if column["zone"].optional() else None, labels)


def _specification(entry: Entry, formula: str, options: Options, kinds: dict[str, Kind]) -> Specification:
    def frozen(saved: Entry) -> Variable:
        node = from_json(saved["expression"].value)
        check(node, kinds)
        if needs_learning(node):
            raise saved["expression"].fault("lacks what it learnt from the data")
        return Variable(saved["label"].text(), node)

    def option(name: str) -> Variable | None:
        if (entry[name].value is None) != (getattr(options, name) is None):
            raise entry[name].fault("does not go with the options")
        return frozen(entry[name]) if entry[name].optional() else None

    columns, offset = entry["columns"].items(), option("offset")
    return Specification(
        formula=formula,
        options=options,
        terms=_terms(entry),
        columns={each["name"].text(): each["in_data"].text() for each in columns if each["in_data"].optional()},
        factors=frozenset(each["name"].text() for each in columns if each["declared_factor"].flag()),
        response=frozen(entry["response"]),
        variables=tuple(map(frozen, entry["variables"].items())),
        offsets=(*map(frozen, entry["offsets"].items()), *([offset] if offset else [])),
        weights=option("weights"),
        subset=option("subset"),
        cluster=option("cluster"),
        learns=False,
    )


def _terms(entry: Entry) -> Terms:
    def written(saved: Entry) -> Variable:
        tree = saved["written" if "written" in saved.members() else "expression"]
        return Variable(saved["label"].text(), from_json(tree.value))

    variables = tuple(map(written, entry["variables"].items()))
    terms = tuple(Term.of(term.indexes(len(variables)), variables) for term in entry["terms"].items())
    if len(set(terms)) < len(terms) or not all(term.variables for term in terms):
        raise entry["terms"].fault("must differ, and each have a variable")
    offsets = tuple(map(written, entry["offsets"].items()))
    intercept, dropped = entry["intercept"].flag(), entry["response_was_term"].flag()
    return Terms(written(entry["response"]), variables, terms, intercept, offsets, dropped)


def _coding(entry: Entry, index: int, builder: FrameBuilder, columns: int) -> Coding:
    entry["variable"].whole(index, index)
    levels, saved = entry["levels"].texts(), entry["contrasts"]
    if len(set(levels)) < max(len(levels), 2):
        raise entry["levels"].fault("must be two or more, and differ")
    contrast: Contrast
    if isinstance(saved.value, str):
        contrast, width = saved.choice(CONTRASTS), len(levels) - 1
    else:
        contrast = tuple(map(tuple, saved.matrix(len(levels)).tolist()))
        width = len(contrast[0])
    if not 0 < width <= min(columns, len(levels) - 1):
        raise entry["levels"].fault("do not go with the contrasts and the coefficients")
    names = entry["contrast_names"].texts() if "contrast_names" in entry.members() else ()  # version 1 had none
    if names and len(names) != width:
        raise entry["contrast_names"].fault("must be one for each contrast")
    return Coding(builder.specification.variables[index].label, levels, contrast, names)

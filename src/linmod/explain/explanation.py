"""A short reading of a model: what it says, how well it fits, and whether to trust it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from numbers import Real

import numpy as np

from linmod.errors import LinmodError
from linmod.explain.anatomy import name_of
from linmod.explain.document import Block, Bullet, Bullets, Heading, Paragraph, Text, text_of
from linmod.explain.equations import offset_names
from linmod.explain.factors import read_factor
from linmod.explain.interactions import read_interaction
from linmod.explain.intercepts import read_intercept
from linmod.explain.numerics import read_curve, read_line
from linmod.explain.reader import Reader
from linmod.fit import Fit
from linmod.inference.checks import check
from linmod.inference.coefficients import standard_errors
from linmod.inference.predictors.summaries import columns_in
from linmod.inference.summary import goodness
from linmod.printing.phrases import counted, figure, listed

_MOST_READINGS = 30
_FEW_CLUSTERS = 20


@np.errstate(all="ignore")
def explain(fit: Fit, alpha: float = 0.05) -> Text:
    if not isinstance(alpha, Real) or not 0 < 1 - alpha < 1:
        raise LinmodError(f"alpha must be between 0 and 1, such as 0.05, not {alpha!r}.")
    reader = Reader(fit, float(alpha))
    return text_of(
        [
            Paragraph(" ".join(_introduction(reader))),
            Heading("What it says"),
            *_coefficients(reader),
            Heading("How well it fits"),
            Bullets(tuple(_goodness(reader))),
            Heading("Checks"),
            *_checks(reader),
        ]
    )


def _introduction(reader: Reader) -> Iterator[str]:
    fit, options = reader.fit, reader.fit.options
    dropped = f", after dropping {fit.counts.missing:,} with missing values" if fit.counts.missing else ""
    subset = (
        "" if not options.subset else " in the subset" if "(subset)" in options.subset else f" where {options.subset}"
    )
    kind = "weighted linear model" if options.weights else "linear model"
    rows = counted(fit.nobs, "row")
    yield f"A {kind} of {name_of(fit.terms.response)}, fitted to {rows}{subset}{dropped}."
    if offsets := offset_names(fit):
        named = "" if offsets == ["offset"] else f", {' + '.join(offsets)},"
        yield f"Its offset{named} has a coefficient fixed at 1."
    if reader.perfect:
        yield "It fits every row exactly, so there are no intervals or tests to give."
        return
    yield f"Each test's null hypothesis is a true value of zero, and is rejected if p is below {reader.alpha:g}."
    if fit.covariance.robust:
        yield fit.covariance.assurance
    if (clusters := fit.covariance.cluster_count) is not None and clusters < _FEW_CLUSTERS:
        yield "With so few clusters they are only rough."
    if fit.covariance.untested_notes(fit.coefficients, standard_errors(fit)):
        yield "An estimate that rests on single clusters or rows has a robust variance of zero, and so no test."
    yield from fit.notes[: len(fit.notes) - len(fit.covariance.notes)]


def _coefficients(reader: Reader) -> Iterator[Block]:
    fit, bullets = reader.fit, list(_readings(reader))
    held = []
    if len(reader.predictors) > 1:
        held.append("Each predictor is read holding the others fixed.")
    if reader.predictors and fit.specification.offsets:
        offsets = {name for each in fit.specification.offsets for name in columns_in(each.node, fit.schema)}
        shared = [name for predictor in reader.predictors for name in predictor.columns if name in offsets]
        held.append(
            f"The readings leave out the offset, which also changes with {listed(shared)}."
            if shared
            else "The readings compare rows with the same offset."
        )
    if held:
        yield Paragraph(" ".join(held))
    yield Bullets(tuple(bullets)) if bullets else Paragraph("The model has no coefficients.")
    if reader.predictors:
        yield Paragraph("These are associations in this data. By themselves they do not show cause.")


def _readings(reader: Reader) -> Iterator[Bullet]:
    if reader.fit.terms.intercept or reader.predictors:
        yield read_intercept(reader)
    predictors = [each for each in reader.predictors if each != reader.stand_in or reader.partners(each)]
    for predictor in predictors[:_MOST_READINGS]:
        if predictor.coding:
            yield read_factor(reader, predictor, predictor.coding)
        else:
            yield read_line(reader, predictor) if predictor.is_line else read_curve(reader, predictor)
    interactions = [members for members in reader.effects if len(members) > 1]
    room = max(_MOST_READINGS - len(predictors), 0)
    for members in interactions[:room]:
        yield read_interaction(reader, members)
    if rest := len(predictors[_MOST_READINGS:]) + len(interactions[room:]):
        yield Bullet(counted(rest, "further term"), "tidy() lists every coefficient.")
    yield from _aliased(reader)


def _aliased(reader: Reader) -> Iterator[Bullet]:
    fit, by_term = reader.fit, dict[int, list[int]]()
    for column in reader.duplicates:
        by_term.setdefault(int(fit.schema.column_terms[column]) - 1, []).append(column)
    for term, columns in by_term.items():
        empty = [column for column in columns if not reader.duplicates[column]]
        if empty:
            it = "its column is" if len(empty) == 1 else "their columns are"
            yield Bullet(_named(fit, empty), f"not estimated (aliased), because {it} zero in every row.")
        if copies := [column for column in columns if column not in empty]:
            sources = sorted({source for column in copies for source in reader.duplicates[column]})
            subject = "it" if len(copies) == 1 else "each"
            if fit.terms.intercept and sources == [0]:
                text = f"{subject} is the same in every row, and so duplicates the intercept."
            else:
                names = _named(fit, [source for source in sources if source or not fit.terms.intercept])
                text = (
                    f"{subject} duplicates {names}."
                    if len(sources) == 1
                    else f"{subject} can be worked out from {names}."
                )
                if term not in reader.terms:
                    text += f" The data cannot tell them apart, so the estimates for {names} carry its share too."
            yield Bullet(_named(fit, copies), f"not estimated (aliased), because {text}")


def _named(fit: Fit, columns: list[int]) -> str:
    return listed([fit.names[column] for column in columns])


def _goodness(reader: Reader) -> Iterator[Bullet]:
    fit, scale = reader.fit, reader.scale
    response, sigma = name_of(fit.terms.response), fit.covariance.sigma
    if not fit.df_residual:
        yield Bullet("Residual standard error", "unknown, for there are as many coefficients as rows.")
        return
    text = f"{figure(sigma)} on {counted(fit.df_residual, 'degree')} of freedom"
    row = "a row of weight 1" if fit.options.weights else "a row"
    if reader.perfect:
        text = "0, apart from rounding."
    elif scale.log_base:
        factor = figure(
            float(np.exp(sigma * scale.log_base)), 3 + max(-math.floor(math.log10(sigma * scale.log_base)) - 1, 0)
        )
        text += f". On the original scale, {row} is typically off its fitted value by a factor of about {factor}."
    else:
        text += (
            "." if scale.probability else f". That is about how far {row} typically lies from its fitted {response}."
        )
    yield Bullet("Residual standard error", text)

    r_squared, adjusted, test = goodness(fit)
    if test is None or math.isnan(r_squared):
        return
    digits = 3 if r_squared < 0.999 or reader.perfect else 2 - math.floor(math.log10(max(1 - r_squared, 1e-13)))
    share, weighted = figure(100 * r_squared, digits), "weighted " if fit.options.weights else ""
    subject = response + (" less the offset" if fit.specification.offsets else "")
    text = f"{figure(r_squared, digits)} (adjusted {figure(adjusted, digits)}). The model accounts for {share}% of the "
    if fit.terms.intercept:
        text += f"{weighted}variation in {subject}."
    else:
        text += (
            f"{weighted}sum of squares of {subject} about zero, not about its mean. With no intercept R² is "
            "uncentred, so it cannot be compared with that of a model that has one."
        )
    yield Bullet("R²", text)
    if reader.perfect:
        return
    rival = "the mean alone" if fit.terms.intercept else "zero"
    if fit.specification.offsets:
        rival = "the offset plus a constant" if fit.terms.intercept else "the offset alone"
    decision = reader.f_decision(
        test.value, int(test.df_model), f"that the model describes {response} better than {rival}"
    )
    text = decision.strip() or "These errors rest on too few clusters or rows to test all the coefficients at once."
    yield Bullet("Wald F test" if fit.covariance.robust else "F test", text[0].lower() + text[1:])


def _checks(reader: Reader) -> Iterator[Block]:
    if not reader.has_rows:
        yield Paragraph("A saved model holds no rows, so its assumptions were not checked. Fit it again to check them.")
        return
    checks = list(check(reader.fit))
    if failed := [Bullet(each.title, f"{each.verdict} {each.advice}") for each in checks if each.passed is False]:
        yield Bullets(tuple(failed))
    sentences = []
    for outcome, start in ((True, "No clear problem with"), (None, "Not applicable here:")):
        if titles := [each.title.lower() for each in checks if each.passed is outcome]:
            sentences.append(f"{start} {', '.join(titles)}.")
    # A reason that rules out several checks, such as too few rows, is a finding in itself.
    reasons = Counter(each.verdict for each in checks if each.passed is None)
    sentences += [reason for reason, count in reasons.items() if count > 1]
    yield Paragraph(" ".join([*sentences, "check() has the details."]))

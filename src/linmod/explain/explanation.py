"""A reading of a model: the finding, and then what it says, how well it fits, and whether to trust it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from numbers import Real

import numpy as np

from linmod.errors import DataError, LinmodError
from linmod.explain.anatomy import Predictor, name_of
from linmod.explain.curves import read_curve
from linmod.explain.document import Block, Bullet, Bullets, Heading, Paragraph, Text, text_of
from linmod.explain.equations import offset_names
from linmod.explain.factors import read_factor
from linmod.explain.findings import findings
from linmod.explain.interactions import name_of_effect, read_interaction
from linmod.explain.intercepts import read_intercept
from linmod.explain.lines import is_straight, read_line
from linmod.explain.reader import Reader, Reading
from linmod.fit import Fit
from linmod.inference.checks import Checks, check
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
    readings = {predictor: _read(reader, predictor) for predictor in reader.predictors}
    checks = _checked(reader)
    return text_of(
        [
            Paragraph(" ".join(findings(reader, readings))),
            *_caution(checks),
            Heading("What it says"),
            Paragraph(" ".join(_introduction(reader))),
            *_details(reader, list(readings.values())),
            Heading("How well it fits"),
            Bullets(tuple(_goodness(reader))),
            Heading("Checks"),
            *_checks(checks),
        ]
    )


def _read(reader: Reader, predictor: Predictor) -> Reading:
    if predictor.coding:
        return read_factor(reader, predictor, predictor.coding)
    return read_line(reader, predictor) if is_straight(reader, predictor) else read_curve(reader, predictor)


def _checked(reader: Reader) -> Checks | str:
    """The checks, or the reason why this model has none."""
    if not reader.has_rows:
        return "A saved model holds no rows, so its assumptions were not checked. Fit it again to check them."
    try:
        return check(reader.fit)
    except DataError:
        raise
    except LinmodError as refusal:
        return f"The assumptions were not checked. {refusal}"


def _caution(checks: Checks | str) -> Iterator[Block]:
    if not isinstance(checks, str) and checks.failed:
        first, *others = checks.failed
        also = f" They also caution about {listed([each.title.lower() for each in others])}." if others else ""
        yield Paragraph(
            f"Read this with care, for the checks caution about {first.title.lower()}. {first.verdict}{also}"
        )


def _introduction(reader: Reader) -> Iterator[str]:
    fit, options = reader.fit, reader.fit.options
    dropped = f", after dropping {fit.counts.missing:,} with missing values" if fit.counts.missing else ""
    subset = (
        "" if not options.subset else " in the subset" if "(subset)" in options.subset else f" where {options.subset}"
    )
    kind = "weighted linear model" if options.weights else "linear model"
    rows = counted(fit.counts.observations, "row")
    yield f"A {kind} of {name_of(fit.terms.response)}, fitted to {rows}{subset}{dropped}."
    if options.frequency:
        yield f"By their frequencies those stand for {counted(fit.nobs, 'observation')}."
    if offsets := offset_names(fit):
        named = "" if offsets == ["offset"] else f", {' + '.join(offsets)},"
        yield f"Its offset{named} has a coefficient fixed at 1."
    yield from (note.removesuffix(".") + "." for note in fit.notes if note not in fit.covariance.notes)
    if reader.perfect:
        yield "It fits every row exactly, so there are no intervals or tests to give."
        return
    yield f"Evidence counts as significant if p is below {reader.alpha:g}."
    if fit.covariance.robust:
        yield fit.covariance.assurance
    if (clusters := fit.covariance.cluster_count) is not None and clusters < _FEW_CLUSTERS:
        yield "With so few clusters they are only rough."
    if fit.covariance.untested_notes(fit.coefficients, standard_errors(fit)):
        yield "An estimate that rests on single clusters or rows has a robust variance of zero, and so no test."


def _details(reader: Reader, readings: list[Reading]) -> Iterator[Block]:
    fit, bullets = reader.fit, list(_bullets(reader, readings))
    held = []
    if len(reader.predictors) > 1:
        held.append("Each predictor is read holding the others fixed.")
    if reader.predictors and reader.absorbed:
        held.append(f"The readings rest only on variation that the effects of {listed(reader.absorbed)} leave.")
    if reader.unsupported:
        names = listed([name_of_effect(each) for each in sorted(reader.unsupported, key=len)])
        held.append(f"The readings leave out {names}, for which there is no clear evidence.")
    if any(each.coding and len(each.coding.levels) > 2 for each in reader.predictors) and not reader.perfect:
        held.append("Comparisons of levels are not adjusted for their number, as those of pairs() are.")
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


def _bullets(reader: Reader, readings: list[Reading]) -> Iterator[Bullet]:
    interactions = [effect for effect in reader.effects if len(effect) > 1]
    room = max(_MOST_READINGS - len(readings), 0)
    # Of too many predictors, those with the clearest evidence are kept, in the formula's order.
    clearest = np.argsort([reading.p_value for reading in readings], kind="stable")[:_MOST_READINGS]
    yield from (readings[position].bullet for position in sorted(clearest.tolist()))
    yield from (read_interaction(reader, effect) for effect in interactions[:room])
    if rest := len(readings[_MOST_READINGS:]) + len(interactions[room:]):
        yield Bullet(counted(rest, "further term"), "anova(type=2) tests every term.")
    if reader.fit.terms.intercept or reader.predictors:
        yield read_intercept(reader)
    yield from _aliased(reader)


def _aliased(reader: Reader) -> Iterator[Bullet]:
    fit, by_term = reader.fit, dict[int, list[int]]()
    for column in reader.duplicates:
        by_term.setdefault(int(fit.schema.column_terms[column]) - 1, []).append(column)
    for term, columns in by_term.items():
        empty = [column for column in columns if not reader.duplicates[column]]
        if empty:
            it = "its column is" if len(empty) == 1 else "their columns are"
            state = "wholly explained by the absorbed effects" if reader.absorbed else "zero in every row"
            yield Bullet(_named(fit, empty), f"not estimated (aliased), because {it} {state}.")
        if copies := [column for column in columns if column not in empty]:
            sources = sorted({source for column in copies for source in reader.duplicates[column]})
            subject = "it" if len(copies) == 1 else "each"
            if fit.terms.intercept and sources == [0]:
                text = f"{subject} is the same in every row, and so duplicates the intercept."
            else:
                names = _named(fit, [source for source in sources if source or not fit.terms.intercept])
                names += " and the absorbed effects" if reader.absorbed else ""
                text = (
                    f"{subject} duplicates {names}."
                    if len(sources) == 1
                    else f"{subject} can be worked out from {names}."
                )
                if term not in reader.terms:
                    text += f" The data cannot tell them apart, so the coefficients of {names} carry its share too."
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
    if fit.terms.has_constant:
        text += f"{weighted}variation in {subject}."
        if reader.absorbed:
            within = float(fit.effects @ fit.effects)
            share = figure(100 * within / (within + fit.rss))
            text += f" That counts the absorbed effects. Of what they leave, the predictors account for {share}%."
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
    if reader.absorbed:
        rival = "the absorbed effects alone"
    claim = f"that the model describes {response} better than {rival}"
    decision = reader.decision(reader.f_test(test.value, int(test.df_model)), claim)
    text = decision.strip() or "These errors rest on too few clusters or rows to test all the coefficients at once."
    yield Bullet("Wald F test" if fit.covariance.robust else "F test", text[0].lower() + text[1:])


def _checks(checks: Checks | str) -> Iterator[Block]:
    if isinstance(checks, str):
        yield Paragraph(checks)
        return
    if checks.failed:
        yield Bullets(tuple(Bullet(each.title, f"{each.verdict} {each.advice}") for each in checks.failed))
    sentences = []
    for outcome, start in ((True, "No problem was detected with"), (None, "Not tested here:")):
        if titles := [each.title.lower() for each in checks if each.passed is outcome]:
            sentences.append(f"{start} {', '.join(titles)}.")
    # A reason that rules out several checks, such as too few rows, is a finding in itself.
    reasons = Counter(each.verdict for each in checks if each.passed is None)
    sentences += [reason for reason, count in reasons.items() if count > 1]
    yield Paragraph(" ".join([*sentences, *checks.notes, "check() has the details."]))

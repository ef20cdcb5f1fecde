"""`linmod means`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from linmod.cli.flags import (
    MODEL,
    READING,
    Destination,
    Flag,
    fit_with_flags,
    format_flag,
    given,
    open_with_flags,
    split_list,
)
from linmod.cli.output import show_table
from linmod.cli.program import Subcommand

if TYPE_CHECKING:
    from linmod.model import Model
    from linmod.model.means_table import MeansTable

_NAMED_CONTRASTS = ("poly", "consec", "eff")


def _names(_context: click.Context, _flag: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else split_list(text)


def _lists_by_name(texts: Sequence[str], form: str) -> dict[str, list[str]]:
    lists = {}
    for text in texts:
        name, _, values = map(str.strip, text.partition("="))
        if not name or not values:
            raise click.BadParameter(f"write it as {form}, not {text!r}.")
        if name in lists:
            raise click.BadParameter(f"{name!r} is given twice.")
        lists[name] = split_list(values)
    return lists


def _at(_context: click.Context, _flag: click.Parameter, texts: Sequence[str]) -> dict[str, list[str]] | None:
    return _lists_by_name(texts, "COLUMN=VALUE,...") or None


def _contrasts(_context: click.Context, _flag: click.Parameter, texts: Sequence[str]) -> Any:
    if len(texts) == 1 and texts[0] in _NAMED_CONTRASTS:
        return texts[0]
    return _lists_by_name(texts, f"NAME=1,-1,0, or as just one of {', '.join(_NAMED_CONTRASTS)}") or None


FLAGS = (
    Flag("by", "Means", "Give results within each level of these.", metavar="A,B,...", callback=_names),
    Flag(
        "at",
        "Means",
        "Hold a predictor at these values. Repeat for more.",
        metavar="COLUMN=VALUE,...",
        multiple=True,
        callback=_at,
    ),
    Flag("proportional", "Means", "Weigh the other factors' levels by their frequency.", is_flag=True, default=None),
    Flag("scale", "Means", "response: undo a log, root or power.", type=click.Choice(["model", "response"])),
    Flag("letters", "Means", "Add letters, shared by means that do not differ.", is_flag=True, default=None),
    Flag("slope", "Means", "Use the slopes of this predictor in place of the means.", metavar="COLUMN"),
    Flag("level", "Means", "The intervals' coverage.  [default: 0.95]", type=float, metavar="P"),
    Flag("pairs", "Comparing", "Compare each pair of levels.", is_flag=True, default=None),
    Flag("control", "Comparing", "Compare each level with this one.", metavar="LEVEL"),
    Flag(
        "contrast",
        "Comparing",
        "poly, consec, eff, or NAME=1,-1,0. Repeat the last for more.",
        metavar="KIND",
        multiple=True,
        callback=_contrasts,
    ),
    Flag("adjust", "Comparing", "tukey, bonferroni, holm, sidak, scheffe, BH, mvt or none.", metavar="METHOD"),
)


def _table(model: Model, factors: list[str], options: dict[str, Any]) -> MeansTable:
    if options.pop("proportional", False):
        options["weights"] = "proportional"
    if "contrast" in options:
        return model.contrast(factors, options.pop("contrast"), **options)
    if "control" in options and len(factors) > 1:
        options["control"] = split_list(options["control"])
    if options.pop("pairs", False) or "control" in options:
        return model.pairs(factors, **options)
    if "slope" in options:
        return model.slopes(options.pop("slope"), [*factors, *options.pop("by", ())], **options)
    return model.emmeans(factors, **options)


def _check(factors: Sequence[str], flags: set[str]) -> None:
    comparing = flags & {"pairs", "control", "contrast"}
    clashes = {
        "contrast": {"pairs", "control"},
        "letters": {"pairs", "control", "contrast", "slope"},
        "slope": {"scale"} if comparing else {"scale", "adjust"},
    }
    for flag, others in clashes.items():
        if flag in flags and others & flags:
            raise click.UsageError(f"--{flag} does not go with --{min(others & flags)}.")
    if "adjust" in flags and not comparing and "letters" not in flags:
        raise click.UsageError("--adjust needs --pairs, --control, --contrast or --letters.")
    if not factors and (comparing or "slope" not in flags):
        raise click.UsageError("Name a factor after the formula.")


@click.command(
    cls=Subcommand,
    flags=FLAGS + MODEL + READING,
    examples=[
        'mites.csv "log1p(abundance) ~ Shrub + Topo" Shrub --scale response --letters --plot means.png',
        'mites.csv "abundance ~ Shrub + Topo" Shrub --control None',
        'mites.csv "abundance ~ WatrCont * Topo" Topo --slope WatrCont --pairs',
    ],
)
@click.argument("data")
@click.argument("formula")
@click.argument("factors", metavar="[FACTOR ...]", nargs=-1)
@click.option("--plot", metavar="FILE", type=Destination(), help="Also draw the table, to a .png, .svg or .pdf file.")
@format_flag()
def means(data: str, formula: str, factors: tuple[str, ...], plot: str | None, form: str, **flags: Any) -> None:
    """Estimate marginal means or slopes, and compare them."""
    options = given(FLAGS, flags)
    _check(factors, {*options})
    dataset = open_with_flags(data, flags)
    table = _table(fit_with_flags(formula, dataset, flags), list(factors), options)
    if plot is not None:
        from linmod.plots import save_figure

        save_figure(table.plot(), plot, dataset.files)
    show_table(table, form)

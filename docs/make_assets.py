"""Draws the manual's pictures and writes its example workbook: python docs/make_assets.py"""

import doctest
import re
from datetime import datetime
from pathlib import Path

import xlsxwriter

from linmod import datasets, lm

DOCS = Path(__file__).parent


def event_study():
    """The model that the page on panels fits."""
    names = {}
    for block in re.findall(r"```pycon\n(.*?)```", (DOCS / "panels.md").read_text("utf-8"), re.DOTALL):
        for example in doctest.DocTestParser().get_examples(block):
            exec(example.source, names)
    return names["events"]


def draw_pictures() -> None:
    mites = datasets.mites()
    curved = lm("log1p(abundance) ~ poly(WatrCont, 2) + SubsDens + Topo", mites)
    additive = lm("abundance ~ WatrCont + SubsDens + Topo", mites)
    power = lm("log(body_mass_g) ~ log(flipper_length_mm) * species + sex", datasets.penguins())
    figures = {
        "line": lm("y ~ x", datasets.fertilizer()).plot_fit(residuals=True),
        "two-lines": lm("abundance ~ WatrCont + Topo", mites).plot_fit(by="Topo"),
        "interaction": lm("abundance ~ SubsDens * Topo", mites).plot_fit(),
        "diagnostics": additive.plot(),
        "terms": additive.plot_terms(),
        "added": additive.plot_added(),
        "facets": power.plot_fit(facet="sex"),
        "event-study": event_study().plot_coefficients(terms="treated:year"),
        "curve": curved.plot_fit(x="WatrCont", by="Topo"),
    }
    for name, figure in figures.items():
        figure.savefig(DOCS / "pictures" / f"{name}.png", dpi=100)


def write_workbook() -> None:
    """The penguins as a field workbook might hold them: with a title, units in the names and a code for no value."""
    penguins = datasets.penguins().select("species", "sex", "flipper_length_mm", "body_mass_g").fill_null(-999)
    with xlsxwriter.Workbook(DOCS / "data" / "penguins.xlsx") as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})  # So that each run writes the same bytes.
        sheet = workbook.add_worksheet("Adults")
        sheet.write(0, 0, "Palmer penguins (Gorman, Williams and Fraser, 2014)")
        for number, row in enumerate([("Species", "Sex", "Flipper (mm)", "Mass (g)"), *penguins.rows()], start=2):
            sheet.write_row(number, 0, row)


if __name__ == "__main__":
    draw_pictures()
    write_workbook()

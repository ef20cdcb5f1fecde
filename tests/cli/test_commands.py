"""Each command says what the library says."""

import io
import json
import re
import shlex
from pathlib import Path

import pytest

import linmod
from linmod import lm, lm_by, load
from linmod.cli.commands import program
from linmod.cli.flags import FORMATS

FORMULA = "abundance ~ WatrCont + Topo + Shrub"
MODEL = ("mites.csv", FORMULA)
EXAMPLES = [
    *program.examples,
    *(f"{name} {example}" for name, command in program.commands.items() for example in command.examples),
]


def test_fit_prints_what_r_prints(run):
    reference = json.loads((Path(__file__).parents[1] / "references" / "saving.json").read_text())["mites_ordered"]
    result = run("fit", "mites.csv", "abundance ~ Topo + Shrub * WatrCont", "--ordered", "Shrub=None,Few,Many")
    assert result.out.endswith("\n".join(reference["summary"]))
    assert result.err == ""


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--weights '1 / SubsDens' --offset SubsDens", {"weights": "1 / SubsDens", "offset": "SubsDens"}),
        ("--subset 'SubsDens > 30' --se hc3", {"subset": "SubsDens > 30", "se": "HC3"}),
        ("""--levels 'Shrub=Many, "None", Few'""", {"levels": {"Shrub": ["Many", "None", "Few"]}}),
        ("--baseline Topo=Hummock --baseline Shrub=None", {"baseline": {"Topo": "Hummock", "Shrub": "None"}}),
        ("--contrasts Topo=[1,-2] --contrasts Shrub=sum", {"contrasts": {"Topo": [1, -2], "Shrub": "sum"}}),
        ("--cluster Substrate --tol 0.7", {"cluster": "Substrate", "tol": 0.7}),
    ],
)
def test_the_options_of_lm(flags, options, run):
    assert run("fit", *MODEL, *shlex.split(flags)).out == str(lm(FORMULA, "mites.csv", **options).summary())


def test_the_options_of_read(run):
    Path("odd.txt").write_text("a!b\nx!ž\n1,5!1\n2!-999\n3!4\n4!7\n5!lost\n", "cp1250")
    flags = shlex.split("--separator ! --decimal , --encoding cp1250 --skip 1 --na -999 --na lost --format csv")
    expected = lm("y ~ x", {"x": [1.5, 3, 4], "y": [1, 4, 7]}).tidy()
    assert run("fit", "odd.txt", "ž ~ x", *flags).out == expected.to_csv()


def test_a_sheet(run):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    with xlsxwriter.Workbook("book.xlsx") as book:
        for name in ("first", "second"):
            book.add_worksheet(name).write_column(0, 0, [f"{name}_column", 1, 2])
    for sheet in ("second", "2"):
        assert "second_column" in run("columns", "book.xlsx", "--sheet", sheet).out


def test_fit_as_json(run):
    formula = "abundance ~ WatrCont + I(2 * WatrCont)"
    result = json.loads(run("fit", "mites.csv", formula, "--format", "json").out, parse_constant=pytest.fail)
    model = lm(formula, "mites.csv")
    assert list(result) == ["coefficients", "model"]
    assert result["coefficients"][:2] == model.tidy().rows()[:2]
    assert result["coefficients"][2]["estimate"] is None
    assert result["model"] == model.glance().rows()[0]


def test_a_level(run):
    model = lm(FORMULA, "mites.csv")
    assert str(model.confint(0.9)) in run("fit", *MODEL, "--level", "0.9").out
    assert run("fit", *MODEL, "--level", "0.9", "--format", "csv").out == model.tidy(0.9).to_csv()


@pytest.mark.parametrize("form", ["csv", "json"])
def test_a_note_that_has_no_place_in_the_output_is_a_message(form, run):
    assert "HC3" in run("fit", *MODEL, "--se", "HC3", "--format", form).err


@pytest.mark.parametrize("form", [form for form in FORMATS if form != "docx"])
def test_every_format_of_every_table(form, run):
    def spelt(table):
        return (str(table) if form == "text" else getattr(table, f"to_{form}")()).strip()

    model, small = lm(FORMULA, "mites.csv"), lm("abundance ~ WatrCont", "mites.csv")
    for arguments, table in [
        (("anova", *MODEL), model.anova()),
        (("anova", *MODEL, "--type", "3"), model.anova(3)),
        (("anova", "mites.csv", small.formula, FORMULA), linmod.anova(small, model)),
        (("anova", "mites.csv", small.formula, ". ~ . + Topo + Shrub"), linmod.anova(small, model)),
        (("cv", *MODEL), model.cv()),
        (("cv", *MODEL, "--folds", "4", "--seed", "7"), model.cv(4, 7)),
        (("cv", *MODEL, "--folds", "loo"), model.cv("loo")),
        (("cv", *MODEL, "--test", "mites.csv"), model.evaluate("mites.csv")),
    ]:
        read = json.loads if form == "json" else str.strip
        assert read(run(*arguments, "--format", form).out) == read(spelt(table))
    assert "Sphagn1" in run("columns", "mites.csv", "--format", form).out
    if form in ("markdown", "latex"):
        assert run("fit", *MODEL, "--format", form).out == f"{spelt(model.tidy())}\n\n{spelt(model.glance())}\n"


def test_explain(run):
    text = lm(FORMULA, "mites.csv").explain()
    assert str(text) in run("fit", *MODEL, "--explain").out
    assert json.loads(run("fit", *MODEL, "--explain", "--format", "json").out)["explanation"].strip() == str(text)
    assert text.markdown in run("fit", *MODEL, "--explain", "--format", "markdown").out
    assert r"95\%" in run("fit", *MODEL, "--explain", "--format", "latex").out


def test_by(run):
    arguments, groups = ("fit", "mites.csv", "abundance ~ WatrCont"), lm_by("abundance ~ WatrCont", "mites.csv", "Topo")
    assert f"=== Topo = Hummock ===\n{groups['Hummock'].summary()}" in run(*arguments, "--by", "Topo").out
    assert run(*arguments, "--by", "Topo", "--format", "csv").out == groups.tidy().to_csv()
    assert json.loads(run(*arguments, "--by", "Topo", "--format", "json").out)["models"] == groups.glance().rows()
    crossed = run(*arguments, "--by", "Topo,Shrub")
    assert "=== Topo = Blanket, Shrub = Few ===" in crossed.out
    assert crossed == run(*arguments, "--by", "Topo", "--by", "Shrub")


def test_save(run):
    assert run("fit", *MODEL, "--save", "model.json").out == str(load("model.json").summary())


def test_columns(run):
    Path("messy.csv").write_text("dose,site\n1,b\nNA,a\n2.5,a\n")
    assert run("columns", "messy.csv").out.splitlines() == [
        "name  type    missing  values",
        "dose  number        1  1 to 2.5",
        "site  text          0  a, b",
    ]


@pytest.mark.parametrize(
    ("flags", "label"),
    [
        ("--which 4", "Cook"),
        ("--x WatrCont --by Topo --residuals --level 0.8", "80%"),
        ("--kind coefficients --intercept", "(Intercept)"),
        ("--kind residuals", "WatrCont"),
        ("--kind pairs", "abundance"),
    ],
)
def test_plot(flags, label, run):
    run("plot", *MODEL, "-o", "plot.svg", *flags.split())
    assert label in Path("plot.svg").read_text("utf-8")


def test_a_report_has_the_command_that_made_it(run):
    run("report", "mites.csv", "abundance~WatrCont", "--se", "HC1", "-o", "page.html")
    assert re.search("linmod report mites.csv .*abundance~WatrCont.* --se HC1", Path("page.html").read_text("utf-8"))


@pytest.mark.parametrize("command", ["fit --save", "plot -o", "report -o"])
def test_an_output_never_replaces_the_data(command, run):
    name, flag = command.split()
    data = Path("mites.csv").rename("mites.svg")
    before = data.read_bytes()
    assert "is an input" in run(name, "*.svg", FORMULA, flag, "./mites.svg", status=1).err
    assert data.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("fit mite.csv y~x", 1, 'Did you mean "mites.csv"'),
        ("fit mites.csv abundance~Watr", 1, "^^^^"),
        ("fit mites.csv abundance~Topo --level 95", 1, "level"),
        ("fit mites.csv abundance~Topo --se HC9", 1, "HC3"),
        ("fit mites.csv abundance~Topo --decimal x", 1, "On the command line, use --decimal."),
        ("fit mites.csv", 2, "Missing argument 'FORMULA'"),
        ("fit mites.csv y~x --ordered Shrub", 2, "write it as COLUMN=A,B,..."),
        ("fit mites.csv y~x --levels 'a=\"b'", 2, "is not a list"),
        ("fit mites.csv y~x --baseline a=b --baseline a=c", 2, "given twice"),
        ("fit mites.csv y~x --contrasts a=[1,", 2, "is not a matrix"),
        ("fit mites.csv y~x --by Topo --save m.json", 2, "--save writes one model"),
        ("fit mites.csv y~x --explain --format csv", 2, "no place for --explain"),
        ("fit mites.csv y~x --save absent/m.json", 2, "folder that exists"),
        ("fit mites.csv y~x --save -", 2, "standard output"),
        ("anova mites.csv y~x y~z --type 2", 2, "one model"),
        ("cv mites.csv y~x --folds few", 2, "neither a whole number nor loo"),
        ("cv mites.csv y~x --folds 3 --test mites.csv", 2, "takes the place of folds"),
        ("cv - y~x --test -", 2, "standard input"),
        ("cv mites.csv abundance~Topo --folds 0", 1, "folds"),
        ("plot mites.csv y~x -o p.png --kind pairs --x a", 2, "--x does not go with --kind pairs"),
        ("plot mites.csv y~x -o p.png --which 1 --x a", 2, "No one plot"),
        ("plot mites.csv abundance~Topo -o p.doc", 1, "png"),
        ("predict mites.csv mites.csv", 1, "not a saved model"),
    ],
)
def test_bad_input(arguments, status, message, run, folder):
    result = run(*shlex.split(arguments), status=status)
    assert message in result.err
    assert result.out == ""
    assert [path.name for path in folder.iterdir()] == ["mites.csv"]


def test_version(run):
    assert run("--version").out == f"linmod {linmod.__version__}\n"


@pytest.mark.parametrize("name", program.commands)
def test_help_has_examples(name, run):
    assert f"Examples:\n  linmod {name} " in run(name, "--help").out


@pytest.mark.parametrize("example", [each for each in EXAMPLES if "--help" not in each])
def test_the_examples_are_well_formed(example):
    name, *arguments = shlex.split(example.partition(" < ")[0])
    assert program.commands[name].make_context(name, arguments).params


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("mites.csv").read_bytes())))
    assert run("anova", "-", "abundance ~ Topo", FORMULA) == run("anova", "mites.csv", "abundance ~ Topo", FORMULA)

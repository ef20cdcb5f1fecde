"""Time every public call at a base size, and at ten times each dimension that it depends on.

    python benchmarks/cliffs.py [PATTERN] [--size rows=100000 levels=50] [--only rows levels] [--cap SECONDS]

Times are of the processor, summed over threads. A `!` marks growth beyond what the work requires. A cost for each row
that is merely high grows as it should, and shows as a call that is slow beside its neighbours. Costs that
recur in each batch show only from a larger base, such as rows=100000 or unused=500.
"""

import argparse
import contextlib
import gzip  # noqa: F401 - INPUTS uses it
import inspect
import io
import multiprocessing
import os
import re
import shlex
import signal
import tempfile
import time
import warnings
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import linmod
import linmod.cli
from linmod.cli.commands import program


class Size(NamedTuple):
    rows: int = 10_000
    columns: int = 10  # the numbers x0, x1, ...
    levels: int = 20  # of the factor g
    groups: int = 50  # the values of `unit`, which clusters, is absorbed, or divides the rows
    responses: int = 5
    unused: int = 10  # columns that no model names


# What each name in a call stands for. The Size's fields are names too.
INPUTS = {
    "xs": "' + '.join(f'x{j}' for j in range(columns))",
    "formula": "f'y ~ {xs} + g + h'",
    "many": 'f\'cbind({", ".join(f"y{j}" for j in range(responses))}) ~ x0 + x1 + h\'',
    "pairwise": "f'y ~ ({xs.rsplit(\" + \", columns * 3 // 5)[0]})^2'",  # two fifths of the numbers, in all pairs
    "data": "make_data(size)",
    "pandas": "data.to_pandas()",
    "arrow": "data.to_arrow()",
    "arrays": "{column.name: column.to_numpy() for column in data}",
    "lists": "data.to_dict(as_series=False)",
    "records": "data.to_dicts()",
    "chunked": "pl.concat([part.clone() for part in data.iter_slices(100)], rechunk=False)",
    "strided": "arrays | dict(zip(xs.split(' + '), np.ascontiguousarray(data[xs.split(' + ')]).T))",
    "integers": "data.with_columns(pl.col('^x.*$').mul(100).cast(pl.Int16))",
    "gappy": "data.with_columns(pl.when(pl.col('x1') > 1.2).then('x0'))",
    "csv": "written('data.csv', data.write_csv)",
    "gz": "written('data.csv.gz', lambda path: Path(path).write_bytes(gzip.compress(Path(csv).read_bytes(), 1)))",
    "european": "written('commas.csv', lambda path: data.write_csv(path, separator=';', decimal_comma=True))",
    "parquet": "written('data.parquet', data.write_parquet)",
    "feather": "written('data.arrow', data.write_ipc)",
    "json": "written('data.json', data.write_json)",
    "jsonl": "written('data.jsonl', data.write_ndjson)",
    "xlsx": "written('data.xlsx', data.write_excel)",
    "stata": "written('data.dta', pandas.to_stata)",
    "saved": "written('fit.json', model.save)",
    "saved_panel": "written('effects.json', lambda path: panel.save(path, fixed_effects=True))",
}
# These keep what they have computed, so each timing has its own.
RESULTS = {
    "model": "lm(formula, data)",
    "smaller": "lm('y ~ x0 + h', data)",
    "robust": "lm(formula, data, se='HC3', weights='x1')",
    "clustered": "lm(formula, data, cluster='unit')",
    "crossed": "lm(f'log(y) ~ {xs} + g * h + x0:g', data)",
    "aliased": "lm(formula + ' + I(x0 + x1) + x1:g + I(2 * x1):g', data)",
    "paired": "lm(pairwise, data)",
    "from_file": "lm(formula, csv)",
    "panel": "lm(f'y ~ {xs} + h | unit + g', data)",
    "by_unit": "lm_by('y ~ x0 + x1', data, 'unit')",
    "by_response": "lm_many(many, data)",
    "table": "smaller.influence_measures()",
    "text_table": "Table(data['id', 'g', 'day', 'y'].to_dict())",
    "stacked": "by_unit.tidy()",
    "summary": "model.summary()",
    "coef": "model.coef()",
}


def each(template: str, words: str) -> list[str]:
    """The template with each word, or each of the pieces between semicolons, in place of its @."""
    return [template.replace("@", word.strip()) for word in words.split(";" if ";" in words else None)]


ANALYSES = """add1('~ . + x0:h'); alias(); anova(); anova(2); anova(3, effect_size=True); augment(); average_effects();
    boxcox(); check(); confint(); contrast('g', 'eff'); contrasts('g'); cooks_distance(); covratio(); cv(); cv('loo');
    dffits(); drop1(); emmeans('g'); equation(); estimate('x0 / x1'); evaluate(data); explain(); fitted(); glance();
    hatvalues(); levene('g'); predict(); predict(data, interval='prediction'); predict(data, type='terms');
    report('out.html'); residuals(); rstandard(); rstudent(); save('out.json'); slopes('x0', by='g'); step();
    step().step_path(); summary(); test('x0 = x1'); tidy(); update('. ~ . - x0'); vif(); dfbeta(); dfbetas();
    influence_measures(); model_matrix(); formula; nobs; df_residual; _repr_html_()"""
PLOTS = "plot plot_added plot_coefficients plot_fit plot_pairs plot_residuals plot_terms"
EXPORTS = "__str__ __repr__ _repr_html_ rows to_csv to_html to_json to_latex to_markdown to_pandas to_polars"
FUNCTIONS = """log(x0); scale(x0); poly(x0, 3); poly(x0, 10, raw = TRUE); ns(x0, 5); bs(x0, 5); cut(x0, 5);
    I(x0 > median(x0)); pmin(x0, x1); ifelse(x0 > 2, g, h); factor(round(x0)); relevel(factor(g), 'g1'); ordered(h);
    C(factor(g), contr.sum); interaction(g, h); I(id %in% c('id1', 'id2')); I(id == 'id1'); I(id < 'id5'); day;
    as.numeric(factor(id)); I(day > as.Date('2001-01-01')); as.character(round(x0)); own(x0); x0 * g * h"""
COMMANDS = """fit; fit --explain --save out.json; anova --type 2; means g --letters; test 'x0 = x1'; estimate 'x0 / x1';
    effects; step; table; cv; influence --flagged; levene --by g; boxcox; alias; plot -o out.png; report -o out.html"""

# The calls, under the power of each dimension that their work grows with. Cross-products are square in the columns.
FIT = {"rows": 1, "columns": 2, "levels": 2}
SWEEPS: list[tuple[dict[str, int], list[str]]] = [
    (FIT, each("lm(formula, @).tidy()", "data pandas arrow arrays lists records chunked strided integers gappy")),
    (FIT, each("lm(formula, data, @).tidy()", "weights='x1'; frequency='round(x1)'; subset='x1 > 2'; offset='x1'")),
    (FIT, each("lm(formula, data, se='@').tidy()", "HC0 HC1 HC2 HC3")),
    (FIT, each("lm(formula, data, se='HAC', time='day'@).tidy()", "; , lags=500")),
    (FIT | {"groups": 1}, each("lm(formula, data, cluster=@).tidy()", "'unit'; 'id'; ['unit', 'day']")),
    (
        FIT | {"groups": 1},
        each("lm(f'y ~ {xs} | @', data).tidy()", "unit; unit + g; unit + g + h; interaction(unit, h)"),
    ),
    (FIT, ["lm(f'I(x0 + y / 1e7) ~ {xs}', data).tidy()"]),
    ({"columns": 4}, each("@", "lm(pairwise, data).tidy(); paired.plot_fit().picture()")),
    ({"columns": 4}, each("paired.@", "anova(2); average_effects(); check(); drop1(); explain(); slopes('x0'); vif()")),
    ({"rows": 1, "levels": 2}, each("lm(\"y ~ @\", data, env={'own': np.cbrt}).tidy()", FUNCTIONS)),
    ({"rows": 1, "unused": 0}, each("lm(formula, @).tidy()", "data pandas lists parquet feather")),
    ({"rows": 1, "unused": 1}, each("lm(formula, @).tidy()", "csv gz european json jsonl xlsx stata")),
    ({"rows": 1, "unused": 1}, each("read(@)", "csv european parquet json")),
    (FIT, each("model.@", ANALYSES)),
    (FIT, each("@", "anova(smaller, model); compare(smaller, model); str(regression_table(smaller, model))")),
    (FIT, each("@", "load(saved); str(summary); summary._repr_html_(); str(model.vcov()); str(model.coef())")),
    (FIT, each("model.@().picture()", PLOTS)),
    (FIT, each("robust.@", "anova(2); check(); drop1(); emmeans('g'); explain(); predict(data, se_fit=True); cv()")),
    (FIT, each("clustered.@", "anova(2); check(); explain(); save('out.json')")),
    (FIT, each("crossed.@", "anova(3); average_effects(); check(); cv(); emmeans('g', by='h'); explain(); vif()")),
    (FIT, each("crossed.@", "emmeans('g', scale='response', weights='proportional'); plot_fit().picture()")),
    (FIT, each("aliased.@", "alias(); anova(2); check(); emmeans('g'); explain(); predict(data)")),
    ({"rows": 1, "unused": 1}, each("from_file.@", "augment(); check(); explain(); predict(csv); report('out.html')")),
    ({"rows": 1, "unused": 1}, ["smaller.augment().to_polars()"]),
    ({"levels": 2}, each("model.pairs('g'@)", "; , adjust='holm'; , control='g1'; , by='h'; , slope='x0'")),
    ({"levels": 2}, each("model.@", "contrast('g', 'consec'); contrast('g', 'poly'); emmeans('g', letters=True)")),
    ({"levels": 1}, each("@", "dict(coef.items()); coef.keys(); coef.values(); coef.get('x0'); coef.to_pandas()")),
    (
        {"rows": 1, "groups": 1},
        each("panel.@", "augment(); check(); explain(); fixed_effects(); predict(data); report('out.html'); summary()")
        + each("@", "panel.save('out.json', fixed_effects=True); load(saved_panel)"),
    ),
    ({"rows": 1, "groups": 1}, each("lm_by(@, 'unit').tidy()", "'y ~ x0', data; 'y ~ scale(x0) + h', csv")),
    ({"groups": 1}, each("by_unit.@", "glance(); tidy(adjust='BH'); failures; keys(); get('u1'); _repr_html_()")),
    ({"groups": 1}, each("@", "dict(by_unit.items()); [fit.summary() for fit in by_unit.values()]; str(by_unit)")),
    ({"rows": 1, "responses": 1}, each("lm_many(many, @).tidy()", "data gappy parquet")),
    ({"responses": 2}, ["by_response.manova()"]),
    ({"rows": 1}, each("table.@()", EXPORTS) + each("text_table.@()", EXPORTS)),
    ({"rows": 1}, each("@", "Table.stack([table, table]); Table.from_matrix(np.ones((rows, 2)), 'ab')")),
    ({"groups": 1}, ["stacked.to_docx('out.docx')", "stacked.row_names()"]),
    (FIT, [re.sub(r"(\w+)(.*)", r'command("\1 {csv} {formula!r}\2")', line) for line in each("@", COMMANDS)]),
    ({"rows": 1}, each("command(\"influence {parquet} 'y ~ x0' --format @\")", "text csv json")),
    ({"rows": 1, "unused": 1}, each('command("predict {saved} {csv} -o out.@")', "csv parquet json txt")),
    ({"rows": 1, "unused": 1}, each('command("columns {@}")', "csv parquet")),
    ({"groups": 1}, each("command(\"fit {csv} 'y ~ x0' --by unit --format @\")", "text csv json")),
    ({"responses": 2}, ['command("manova {csv} {many!r}")']),
]
SLACK = 2  # caches and the clock make this much of a difference
NOTICEABLE = 0.02  # seconds


def make_data(size: Size) -> pl.DataFrame:
    rng, rows = np.random.default_rng(2), size.rows
    codes = {"g": size.levels, "h": 3, "unit": size.groups, "id": rows}
    codes = {name: rng.permutation(rows) % count for name, count in codes.items()}
    numbers = {f"x{j}": rng.uniform(1, 5, rows) for j in range(size.columns)}
    mean = 20 + sum(list(numbers.values())[::2]) + np.sin(codes["g"]) + codes["h"]
    numbers |= {f"y{j}": mean + rng.normal(size=rows) for j in ["", *range(size.responses)]}
    numbers |= {f"z{j}": rng.normal(size=rows) for j in range(size.unused)}
    text = {name: name.removesuffix("nit") + pl.Series(values).cast(pl.String) for name, values in codes.items()}
    return pl.DataFrame({**numbers, **text, "day": pl.Series(np.arange(rows)).cast(pl.Date)})


class Scope(dict[str, Any]):
    """The names that calls use, at one size. Each is made when it is first needed, outside the timing."""

    def __init__(self, size: Size) -> None:
        super().__init__(globals() | size._asdict(), size=size, written=self.written, command=self.command)
        self.update({name: getattr(linmod, name) for name in linmod.__all__})

    def prepare(self, code: str) -> Any:
        for name in re.findall(r"(?<![\w.-])\w+", code):
            if name not in self and (recipe := (INPUTS | RESULTS).get(name)):
                self[name] = eval(self.prepare(recipe), self)
        return compile(code, code, "eval")

    def seconds(self, call: str, cap: float) -> float:
        for name in RESULTS:
            self.pop(name, None)
        code = self.prepare(call)
        signal.setitimer(signal.ITIMER_REAL, cap)  # ends the process, even in the midst of compiled code
        try:
            start = time.process_time()
            eval(code, self)
            return time.process_time() - start
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def written(self, name: str, write: Any) -> str:
        if not Path(path := "-".join(map(str, [*self["size"], name]))).exists():
            write(path)
        return path

    def command(self, line: str) -> None:
        with Path(os.devnull).open("w") as nowhere, contextlib.redirect_stdout(nowhere):
            with contextlib.redirect_stderr(io.StringIO()) as errors, contextlib.suppress(SystemExit):
                linmod.cli.main(shlex.split(line.format_map(self)))
            if "Error: " in errors.getvalue():
                raise linmod.LinmodError(errors.getvalue().partition("Error: ")[2])


scope_of = cache(Scope)


def measure(call: str, size: Size, cap: float, is_first: bool) -> float | str:
    """The seconds that a call takes, or why it is refused. Its first run also pays for imports."""
    warnings.simplefilter("ignore")
    try:
        seconds = scope_of(size).seconds(call, cap)
        return min(seconds, scope_of(size).seconds(call, cap)) if seconds < (1 if is_first else 0.1) else seconds
    except linmod.LinmodError as error:
        return f"refused ({str(error)[:50].strip()})"


def untimed() -> list[str]:
    """The public functions, methods and commands that no call names."""
    calls = " ".join(call for _, calls in SWEEPS for call in calls)
    wanted = [rf"\b{name}\(" for name in linmod.__all__ if inspect.isfunction(getattr(linmod, name))]
    wanted += [rf"\.{name}\b" for kind in (linmod.Model, linmod.Models) for name in dir(kind) if name[0] != "_"]
    wanted += [rf"\.{name}\(" for name, _ in inspect.getmembers(linmod.Table, inspect.isroutine) if name[0] != "_"]
    wanted += [rf'command\("{name} ' for name in program.commands]
    return [pattern for pattern in wanted if not re.search(pattern, calls)]


def sweep(pattern: str, base: Size, only: list[str], cap: float, folder: str) -> None:
    def new_worker() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), os.chdir, (folder,))

    def timed(call: str, size: Size) -> float | str:
        nonlocal worker
        try:
            return worker.submit(measure, call, size, cap, size == base).result()
        except BrokenProcessPool:
            worker = new_worker()
            return f"over {cap:g} s !"

    worker = new_worker()
    for powers, calls in SWEEPS:
        for call in filter(re.compile(pattern).search, calls):
            first = timed(call, base)
            cells = [first if isinstance(first, str) else f"{first * 1000:8.1f} ms"]
            for name in () if isinstance(first, str) else filter(powers.__contains__, only):
                result = timed(call, base._replace(**{name: 10 * getattr(base, name)}))
                if not isinstance(result, str):
                    is_cliff = result > max(SLACK * first * 10 ** powers[name], NOTICEABLE)
                    result = f"{result * 1000:.0f} ms, {result / first:.1f}x{' !' * is_cliff}"
                cells.append(f"{name} {result:17}")
            print(f"{call:66}", " | ".join(cells).rstrip(), flush=True)
    worker.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="", help="run only the calls that match")
    parser.add_argument("--size", nargs="+", default=[], metavar="NAME=N", help=f"change the base, {Size()}")
    parser.add_argument("--only", nargs="*", default=Size._fields, choices=Size._fields, help="the dimensions to grow")
    parser.add_argument("--cap", type=float, default=10, help="the most seconds for one timing")
    arguments = parser.parse_args()
    if missing := untimed():
        parser.exit(1, f"No call in SWEEPS matches {', '.join(missing)}\n")
    changes = {name: int(count) for name, count in (setting.split("=") for setting in arguments.size)}
    with tempfile.TemporaryDirectory() as folder:
        sweep(arguments.pattern, Size(**changes), arguments.only, arguments.cap, folder)

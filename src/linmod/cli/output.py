"""Results in each format, on standard output or in the file that `-o` names."""

from __future__ import annotations

import html
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from linmod.cli.destination import current_output
from linmod.errors import escape_controls

if TYPE_CHECKING:
    from linmod.groups import Models
    from linmod.model import Model
    from linmod.printing import Table

_LEVEL = 0.95


def table_text(table: Table, form: str) -> str:
    digits = current_output().digits
    writers: dict[str, Callable[[], str]] = {
        "text": table.__str__,
        "json": partial(table.to_json, indent=2),
        "csv": table.to_csv,
        "markdown": partial(table.to_markdown, digits=digits),
        "latex": partial(table.to_latex, digits=digits),
        "html": partial(table.to_html, digits=digits),
    }
    return writers[form]().removesuffix("\n") + "\n"


def show_table(table: Table, form: str) -> None:
    if form == "docx":
        from linmod.printing.typesetting import typeset

        output = current_output()
        output.parts.append(typeset(table, output.digits))
    else:
        _write(table_text(table, form), form, table.notes)


def show_fit(model: Model, form: str, level: float | None, explain: bool) -> None:
    if form == "text":
        _write("\n".join(_summary_blocks(model, level, explain)), form)
    else:
        tidy = model.tidy(_LEVEL if level is None else level)
        _show_tables(model, tidy, form, [_explanation(model, form)] if explain else [])


def show_groups(
    groups: Models, by: Sequence[str], form: str, level: float | None, explain: bool, adjust: str | None = None
) -> None:
    """Text has a summary for each model, unless the p-values are adjusted, which only the tables show."""
    from linmod.printing import escape_latex, escape_markdown
    from linmod.printing.alignment import printable

    escapes: dict[str, Callable[[str], str]] = {"markdown": escape_markdown, "latex": escape_latex, "html": html.escape}

    def title(key: Any) -> str:
        values = zip(by, key if len(by) > 1 else [key], strict=True)
        text = ", ".join(f"{name} = {'NA' if value is None else value}" for name, value in values)
        return escapes.get(form, printable)(text)

    if form == "text" and not adjust:
        for key, model in groups.items():
            _write(f"\n=== {title(key)} ===\n" + "\n".join(_summary_blocks(model, level, explain)), form)
    else:
        explained = groups.items() if explain else ()
        tidy = groups.tidy(_LEVEL if level is None else level, adjust or "none")
        _show_tables(groups, tidy, form, [f"{title(key)}\n\n{_explanation(model, form)}" for key, model in explained])


def _summary_blocks(model: Model, level: float | None, explain: bool) -> Iterator[str]:
    yield str(model.summary())
    if level is not None:
        yield table_text(model.confint(level), "text")
    if explain:
        yield _explanation(model, "text")


def _explanation(model: Model, form: str) -> str:
    from linmod.printing import escape_latex, preformatted_html

    text = model.explain()
    if form == "html":
        return preformatted_html(str(text)) + "\n"
    if form == "latex":
        lines = (line.strip("- ") if line.lstrip().startswith(("- ", "--")) else line for line in text.splitlines())
        return "\n\n".join(map(escape_latex, filter(None, lines))) + "\n"  # paragraphs, without rules and bullets
    return f"{text.markdown if form == 'markdown' else text}\n"


def _show_tables(fitted: Model | Models, tidy: Table, form: str, explanations: Sequence[str]) -> None:
    from linmod.model import Model
    from linmod.printing import json_rows

    glance = fitted.glance()
    if form == "csv":
        show_table(tidy, form)
    elif form == "json":
        result: dict[str, Any] = {"coefficients": json_rows(tidy)}
        result |= {"model": json_rows(glance)[0]} if isinstance(fitted, Model) else {"models": json_rows(glance)}
        if explanations:
            result["explanation"] = "\n".join(explanations)
        _write(json.dumps(result, indent=2, ensure_ascii=False, default=str) + "\n", form, tidy.notes)
    else:
        glance.notes = ()  # the table of coefficients has shown the same notes
        if form == "docx":
            show_table(tidy, form)
            show_table(glance, form)
            current_output().parts.extend(explanations)
        else:
            _write("\n".join([table_text(tidy, form), table_text(glance, form), *explanations]), form)


def listing_layout(table: Table) -> str:
    """Words to the left and numbers to the right, for a table of which the last column may be a sentence."""
    from linmod.printing.alignment import justify, printable

    columns = [
        justify([name, *(printable(str(cell)) for cell in table[name].tolist())], left=table[name].dtype.kind != "i")
        for name in table
    ]
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _write(text: str, form: str, notes: Sequence[str] = ()) -> None:
    """Text for a person is in the console's encoding. The rest is UTF-8, so that no character is lost."""
    if (output := current_output()).path is not None:
        output.parts.append(text)
    elif form == "text":
        sys.stdout.write(text)
    else:
        text = escape_controls(text) if sys.stdout.isatty() else text
        sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.flush()
    if form in ("csv", "json"):  # These formats have no place for notes.
        for note in notes:
            click.echo(escape_controls(note), err=True)

import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from linmod.formula import Constant, Name, deparse, parse, quote_name


def test_text_is_rs(r_expression):
    assert deparse(parse(r_expression["text"])) == r_expression["deparsed"]


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1) | st.sampled_from(["True", "NULL", "NA", "in", "and", "C", "_x", "1", ".5"]))
def test_any_name_can_be_quoted(name):
    assert parse(quote_name(name)) == Name(unicodedata.normalize("NFC", name))


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_any_string_is_read_back(text):
    assert parse(deparse(Constant(text))) == Constant(text)

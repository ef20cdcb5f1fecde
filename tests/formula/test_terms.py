import pytest

from linmod.errors import FormulaError
from linmod.formula import expand, parse

pytestmark = pytest.mark.filterwarnings("ignore:The response")

FACTORS = ("a", "b", "c")


def terms_of(text, columns=()):
    return expand(parse(text), columns)


def labels(terms):
    return [term.label for term in terms]


def test_factors_are_coded_as_in_r(r_formula, columns):
    terms = terms_of(r_formula["text"], columns)
    names = labels(terms.variables)
    coding = terms.contrast_coded([name in FACTORS for name in names])
    first_columns = [
        ":".join(
            names[index] + ("2" if has_contrasts else "1" if names[index] in FACTORS else "")
            for index, has_contrasts in zip(term.variables, flags, strict=True)
        )
        for term, flags in zip(terms.terms, coding, strict=True)
    ]
    assert first_columns == r_formula["first_columns"]


def test_text_and_droppable_terms_are_rs(r_formula, columns):
    terms = terms_of(r_formula["text"], columns)
    assert terms.text == r_formula["simplified"].replace("~ y + ", "~ " if terms.dropped_response else "~ y + ")
    assert labels(terms.droppable()) == [label for label in r_formula["droppable"] if label != r_formula["response"]]


def test_smaller_models_and_addable_terms_are_rs(r_scope):
    upper = terms_of(r_scope["upper"])
    by_label = {term.label: term for term in upper.terms}
    model = upper.with_terms(by_label[label] for label in r_scope["kept"])
    assert labels(model.terms) == r_scope["terms"]
    assert labels(model.addable(upper)) == r_scope["addable"]


def test_a_smaller_model_keeps_intercept_and_offsets_but_not_unused_variables():
    terms = terms_of("y ~ 0 + a + b - c + offset(w)")
    assert terms.with_terms(terms.terms[1:]) == terms_of("y ~ b + offset(w) - 1")


def test_the_scope_must_hold_the_model():
    with pytest.raises(FormulaError, match="lacks terms of the model: b"):
        terms_of("y ~ a + b").addable(terms_of("y ~ a + c"))


def test_text_keeps_the_parentheses_that_its_meaning_needs():
    text = "y ~ (x > 0) + k%%2 + (!b) + (k%%2):a"
    assert terms_of(text).text == text

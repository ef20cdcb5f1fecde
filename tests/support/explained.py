"""Reading an explanation back."""

from linmod.explain import Bullets


def bullets(text):
    """What the model says, by what each bullet is about."""
    return {each.lead: each for each in next(block for block in text.blocks if isinstance(block, Bullets)).items}


def assert_rounds_to(text, number):
    mantissa, _, exponent = text.partition("e")
    assert abs(float(text) - number) <= 0.5001 * 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))

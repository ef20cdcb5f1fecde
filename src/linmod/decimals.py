"""Many numbers as text, with every digit."""

from collections.abc import Sequence


def exact_decimals(values: Sequence[float]) -> list[str]:
    """Each number's `repr`. msgspec finds the same digits several times faster, but writes exponents otherwise."""
    import msgspec

    texts = msgspec.json.encode(values)[1:-1].decode().split(",") if values else []
    return [text if 1e-4 <= abs(x) < 1e16 else repr(x) for x, text in zip(values, texts, strict=True)]

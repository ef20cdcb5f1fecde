"""Files that are not, or are no longer, a saved model; and what saving may not replace."""

import json
import warnings

import pytest
from support.saved_cases import fitted, statements, table

from linmod import LinmodError, lm, load
from linmod.saving.encoding import parse_document


@pytest.fixture
def path(tmp_path):
    fitted("robust").save(path := tmp_path / "model.json")
    return path


def places(value, trail=()):
    """The way to each part of a document, with only the last item of a long list."""
    keys = value if isinstance(value, dict) else range(len(value))[-1:] if isinstance(value, list) else ()
    for key in keys:
        yield (*trail, key)
        yield from places(value[key], (*trail, key))


def edited(text, trail, change):
    parent = document = parse_document(text)
    for key in trail[:-1]:
        parent = parent[key]
    if change == "delete":
        del parent[trail[-1]]
    else:
        parent[trail[-1]] = change
    return json.dumps(document)


@pytest.mark.parametrize("name", ["no residual degrees of freedom", "aliased", "empty"])
def test_the_file_is_strict_json(name, tmp_path):
    fitted(name).save(tmp_path / "model.json")
    document = json.loads((tmp_path / "model.json").read_text("utf-8"), parse_constant=pytest.fail)
    assert (document["format"], document["version"]) == ("linmod model", 2)


def test_reformatting_does_no_harm(path):
    expected = statements(load(path))
    document = json.loads(path.read_bytes(), parse_float=lambda s: int(s[:-2]) if s == "1.0" else float(s))
    path.write_text(json.dumps(document, sort_keys=True, indent=1), "utf-8-sig", newline="\r\n")
    assert statements(load(path)) == expected


def test_sorting_the_entries_keeps_the_order_of_named_contrasts(path):
    contrasts = {"g": {"second": {"b": 1, "a": -1, "é<": 0}, "first": {"b": 1, "a": 1, "é<": -2}}}
    model = lm("y ~ g", table(), contrasts=contrasts)
    model.save(path)
    path.write_text(json.dumps(json.loads(path.read_bytes()), sort_keys=True))
    assert load(path).update(data=table()).tidy() == model.tidy()


@pytest.mark.parametrize("content", [b"", b"y,x\n1,2\n", b"[]", b"{}", b'{"format": "other"}', b"\x80\x04K\x01."])
def test_another_kind_of_file(content, path):
    path.write_bytes(content)
    with pytest.raises(LinmodError, match=r"model\.json is not a saved model"):
        load(path)


@pytest.mark.parametrize("name", ["absent.json", ".", "nul\0"])
def test_a_file_that_cannot_be_read(name, tmp_path):
    with pytest.raises(LinmodError, match="Cannot read"):
        load(tmp_path / name)


def test_what_is_not_a_path():
    for action in (load, fitted("plain").save):
        with pytest.raises(LinmodError, match="Give the path"):
            action(3)


def test_a_truncated_file(path):
    content = path.read_bytes()
    for size in range(40, len(content) - 1, 211):
        path.write_bytes(content[:size])
        with pytest.raises(LinmodError, match="is damaged"):
            load(path)


def test_a_newer_version(path):
    path.write_text('{"format": "linmod model", "version": 3}')
    with pytest.raises(LinmodError, match=r"version 3 of the format.*Upgrade"):
        load(path)


@pytest.mark.parametrize("token", ["NaN", "Infinity", "1e999", "9" * 5000, "[" * 100_000], ids=lambda token: token[:8])
def test_numbers_that_are_none(token, path):
    path.write_text(edited(path.read_bytes(), ("solution", "rss"), "here").replace('"here"', token))
    with pytest.raises(LinmodError, match="is damaged"):
        load(path)


@pytest.mark.parametrize(
    ("trail", "change", "message"),
    [
        (("solution", "coefficients", 0), 20.0, "does not match its checksum"),
        (("solution", "coefficients", 0), "delete", "solution.coefficients has 5 entries where 6 belong"),
        (("cross_products", "high", 2, 1), "1", r"cross_products.high\[2\]\[1\] is not valid"),
        (("counts", "observations"), 1e300, "counts.observations is not valid"),
        (("cross_products", "high", 2, 1), "delete", "cross_products.high is not valid .Its rows differ in length"),
        (("solution", "working_root", 0), "delete", "solution.working_root has 6 rows where 7 belong"),
        (("solution", "estimated", 5), 6, "solution.estimated must be rising, and below 6"),
        (("solution", "rss"), "delete", "solution is not valid .*missing.*rss"),
        (("solution", "surprise"), 1, "solution is not valid .*unknown.*surprise"),
        (("model", "columns", 1, "kind"), "?", r"model.columns\[1\].kind is not valid"),
        (("model", "factors", 0, "levels"), [str(level) for level in range(9999)], "levels do not go with"),
        (("model", "coefficient_names"), ["x"] * 9999, "cross_products.high has 7 rows where 10000 belong"),
        (("model", "variables", 0, "expression"), {"call": "eval", "arguments": [], "keywords": []}, "eval"),
        (("basis", "products", 1, "powers", 0, "shifted"), False, "basis.products are not those of the terms"),
        (("robust_covariance",), None, "robust_covariance does not go with the options"),
    ],
)
def test_the_message_names_the_damage(trail, change, message, path):
    path.write_text(edited(path.read_bytes(), trail, change))
    with pytest.raises(LinmodError, match=message):
        load(path)


@pytest.mark.parametrize("name", ["few clusters", "contrasts"])
def test_every_edit_is_refused(name, path):
    fitted(name).save(path)
    text = path.read_bytes()
    changes = ["delete", "?", -1.5, 1e15, [[]], {"name": "?"}]
    for number, trail in enumerate(places(json.loads(text))):
        for change in changes[number % 2 :: 2]:
            path.write_text(edited(text, trail, change))
            with warnings.catch_warnings(action="error"), pytest.raises(LinmodError):
                load(path)


def test_saving_never_replaces_the_data(tmp_path):
    for name in ("a.csv", "b.csv"):
        table().write_csv(tmp_path / name)
    before = (target := tmp_path / "b.csv").read_bytes()
    for data in (target, tmp_path, tmp_path / "*.csv", [tmp_path / "a.csv", target]):
        with pytest.raises(LinmodError, match="is an input"):
            lm("y ~ x", data).save(target)
    assert target.read_bytes() == before


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def full_disk(_document):
        yield "{"
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr("linmod.saving.file.json_chunks", full_disk)
    with pytest.raises(LinmodError, match="No space left"):
        fitted("plain").save(path)
    assert [(each, each.read_bytes()) for each in path.parent.iterdir()] == [(path, before)]

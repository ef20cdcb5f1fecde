import html
import re
import shutil

import numpy as np
import pytest

from linmod import DataError, LinmodError, datasets, lm
from linmod.report import tables

NAMES = ["<script>", "$x$", "a_b & c", "a|b"]
SECTIONS = "equation explanation fit coefficients anova checks diagnostics validation rows command"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A report whose every name could break a page, or widen it."""
    rng, long = np.random.default_rng(0), "very_" * 30 + "long"
    data = {name: rng.normal(size=60) for name in (*NAMES[:3], long)}
    data["a|b"] = ["</td><img src=x>", "{{ 7 * 7 }}", "forêt"] * 20
    data["$x$"][:2] = np.nan
    formula = f"`<script>` ~ `$x$` * `a|b` + `a_b & c` * {long}"
    path = tmp_path_factory.mktemp("report") / "report.html"
    lm(formula, data, subset="`<script>` > -2", baseline={"a|b": "forêt"}).report(path)
    return path


def sections_of(path):
    return dict(re.findall(r'<section id="(\w+)">(.*?)</section>', path.read_text("utf-8"), re.DOTALL))


def test_it_has_every_section_and_needs_nothing_else(awkward):
    page, sections = awkward.read_text("utf-8"), sections_of(awkward)
    assert " ".join(sections) == SECTIONS
    assert 'class="absent"' not in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert len(re.findall('<img alt="[^"]{20,}"', page)) == page.count("<img") == 6
    assert "Checks" not in sections["explanation"]


def test_names_stay_text(awkward):
    assert "<script" not in awkward.read_text("utf-8")
    for name in ("equation", "explanation", "coefficients"):
        text = html.unescape(re.sub("<[^>]*>", "", sections_of(awkward)[name]))
        assert all(each in text for each in (*NAMES[1:], "{{ 7 * 7 }}", "</td><img src=x>"))


@pytest.mark.parametrize(
    ("formula", "rows", "absent"),
    [("y ~ x", 2, ["anova", "diagnostics", "validation"]), ("y ~ 0", 7, ["coefficients", "anova"])],
)
def test_a_section_without_meaning_gives_the_reason(tmp_path, formula, rows, absent):
    lm(formula, datasets.fertilizer().head(rows)).report(tmp_path / "r.html")
    assert [name for name, text in sections_of(tmp_path / "r.html").items() if 'class="absent"' in text] == absent


@pytest.mark.parametrize(("name", "as_path"), [("data.csv", True), ("data.html", True), ("data.csv", False)])
def test_it_never_overwrites_the_data(tmp_path, name, as_path):
    datasets.fertilizer().write_csv(path := tmp_path / name)
    before = path.read_bytes()
    with pytest.raises(LinmodError, match="is an input" if as_path else "End the name in"):
        lm("y ~ x", path if as_path else datasets.fertilizer()).report(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [before]


def test_changed_data_leaves_the_old_page(tmp_path):
    data = {"x": np.arange(1e6), "y": np.arange(1e6) % 7}  # too large to be copied
    model = lm("y ~ x", data)
    data["y"] **= 2
    (path := tmp_path / "r.html").write_text("old")
    with pytest.raises(DataError, match="changed"):
        model.report(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on the PATH."
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium, args=QUIET) as opened:
        yield opened


@pytest.mark.browser
@pytest.mark.parametrize(("width", "media"), [(375, "screen"), (1280, "screen"), (670, "print")])
def test_in_a_browser(browser, awkward, width, media):
    with browser.new_page(viewport={"width": width, "height": 700}, offline=True) as page:
        complaints, requests = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.emulate_media(media=media)
        page.goto(awkward.as_uri())
        assert complaints == []
        assert [url for url in requests if not url.startswith("data:")] == [awkward.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
        assert all(name in page.inner_text("h1") for name in NAMES)
        assert all(level in page.inner_text("#equation") for level in ("</td><img src=x>", "forêt"))


def test_a_model_with_very_many_columns_is_not_fitted_again(monkeypatch):
    monkeypatch.setattr(tables, "_MOST_COLUMNS_REFITTED", 2)
    model = lm("abundance ~ WatrCont + Topo", datasets.mites())
    table = tables.validation(model._fit)
    deleted = model.residuals() / (1 - model.hatvalues())
    assert float(table.rows[0][1]) == pytest.approx(np.sqrt(np.mean(deleted**2)), rel=5e-4)
    assert table.notes[0].startswith("Each row is predicted")
    with pytest.raises(LinmodError, match=r"Use cv\(\)"):
        tables.validation(model.update(cluster="Substrate")._fit)

"""The docs' examples run, and their links lead somewhere."""

import re
import subprocess
import sys

import pytest

from faust_sketch import read_pipeline
from tests.cluster import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def name(path):
    return path.name


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Stands in for the checkout, so that an example's files are written elsewhere."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_python_examples_run(page, folder):
    (folder / "page.py").write_text("\n".join(blocks(page, "python")))
    subprocess.run([sys.executable, "page.py"], check=True)


def test_pipelines_are_valid(folder):
    texts = [text for page in PAGES for text in blocks(page, "toml") if text.startswith("name =")]
    for number, text in enumerate(texts):
        (folder / f"{number}.toml").write_text(text)
    for path in [*folder.glob("*.toml"), *ROOT.glob("examples/*.toml")]:
        assert read_pipeline(path).operators


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]

"""The manual's examples run, its commands are valid and its links lead somewhere."""

import pkgutil
import re
import shlex
from pathlib import Path

import pytest

from lvsgls.cli.main import main
from tests.pictures import write_folder

COMMANDS = ("data", "report", "predict", "score", "features", "explain", "cache")
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(text):
    lines = (line.strip() for line in text.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("lvsgls ")]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)$", page.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page", ["README.md", *(f"docs/{name}.md" for name in ("tutorial", "python", "own-parts", "select"))]
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "photos")
    cells = sorted(write_folder(tmp_path / "elpv", each=10, classes=("0.0", "1.0")).glob("*/*"))
    rows = (
        f"images/{cell.name}  {cell.parent.name}  {('mono', 'poly')[int(cell.stem) % 2]}\n" for cell in cells
    )
    Path("elpv/labels.csv").write_text("".join(rows))
    Path("elpv/images").mkdir()
    for cell in cells:
        cell.rename(f"elpv/images/{cell.name}")
    names, blocks = {}, re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    for language, text in blocks:
        if file := re.match(r"# (\w+\.py)\n", text):
            Path(file[1]).write_text(text)
        elif language == "python":
            exec(text, names)
        elif page != "README.md":  # whose commands need the real data
            for words in commands(text):
                assert main(words if words[0] in COMMANDS else [*words, "report=false"]) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_are_valid_and_links_exist(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    for source, name in re.findall(r"(?s)```python\n(# (\w+\.py)\n.*?)```", text):
        Path(name).write_text(source)
    code = "\n".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL) + re.findall(r"(?m)^ {4,}(.*)$", text))
    for words in commands(code):
        if words[0] not in COMMANDS:
            assert main([*(word for word in words if not word.startswith("hydra")), "--cfg", "job"]) == 0, (
                words
            )
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize(
    "name",
    [
        *("encoders.fisher.Fisher", "encoders.mixture.GaussianMixture", "descriptors.base.Descriptor"),
        *("descriptors.edges.canny", "reporting.spreadsheet.restore_text"),
    ],
)
def test_the_module_paths_in_the_manual_of_release_0_3_0_hold(name):
    assert callable(pkgutil.resolve_name(f"lvsgls.{name}"))

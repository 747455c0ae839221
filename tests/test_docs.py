"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN = ["README", "tutorial", "networks", "explain", "beliefs", "spreadsheets", "fitting", "cluster", "neural"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if page.stem in RUN], ids=lambda page: page.stem)
def test_examples(page, run):
    scope, commands = {}, re.findall(r"^\$ hornbeam (.*)", "".join(blocks(page, "console")), re.MULTILINE)
    assert commands or blocks(page, "python")
    for code in blocks(page, "python"):
        exec(code, scope)
    printed = [run(*shlex.split(command)) for command in commands]
    assert [result.exit_code for result in printed] == [0] * len(commands)
    for shown in blocks(page, "text") if commands else []:
        assert any(shown.rpartition(" in ")[0] in result.stdout for result in printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

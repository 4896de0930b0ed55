import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[1]


def blocks_by_page(language):
    """The ``sh`` blocks are left out: they install, or need files that the reader brings."""
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return {
        page.name: "\n".join(blocks)
        for page in [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
        if (blocks := pattern.findall(page.read_text(encoding="utf-8")))
    }


CODE, COMMANDS = blocks_by_page("python"), blocks_by_page("bash")


@pytest.fixture
def _in_a_clone(tmp_path, monkeypatch):
    (tmp_path / "examples").mkdir()
    shutil.copy(PROJECT / "examples/products.csv", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.mark.usefixtures("_in_a_clone")
@pytest.mark.parametrize("page", CODE)
def test_the_code_on_each_page_runs(page):
    exec(compile(CODE[page], page, "exec"), {})


@pytest.mark.usefixtures("_in_a_clone")
@pytest.mark.parametrize("page", ["README.md", "start.md"])
def test_the_first_commands_train_and_answer(page):
    output = subprocess.check_output(["bash", "-ec", COMMANDS[page]], text=True)
    assert Path("model/report.html").exists()
    assert "Pans" in output.partition("input,")[2]

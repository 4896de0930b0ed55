import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[1]
PAGES = {
    page.name: blocks
    for page in [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", PAGES)
def test_the_code_on_each_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(PAGES[page]), page, "exec"), {})


def test_the_commands_of_the_first_page_run(tmp_path):
    [script] = re.findall(r"```bash\n(.*?)```", (PROJECT / "docs/start.md").read_text(), re.DOTALL)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    output = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, env=os.environ | path)
    assert b"c10,cat" in output

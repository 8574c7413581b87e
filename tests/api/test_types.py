"""A user's program and the README's example pass both type checkers at their strictest."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "program.py").write_text(Path(__file__).with_name("user_program.py").read_text())
    example = re.search(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.DOTALL | re.MULTILINE)
    (tmp_path / "readme.py").write_text(example[1])
    # Neither checker follows an editable install. In a folder like this it counts as a library.
    (tmp_path / "site").mkdir()
    (tmp_path / "site/informers").symlink_to(ROOT / "informers")
    return tmp_path


def check(project, *command):
    environment = os.environ | {"PYTHONPATH": str(project / "site"), "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
    done = subprocess.run(
        [*command, "program.py", "readme.py"], cwd=project, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_mypy(project):
    # The program uses none of the official client's types, and to read them takes most of a minute.
    (project / "mypy.ini").write_text("[mypy]\n[mypy-kubernetes.*]\nfollow_imports = skip\n")
    check(project, sys.executable, "-m", "mypy", "--strict")


def test_pyright(project):
    program = os.environ.get("PYRIGHT") or shutil.which("pyright")
    if not program and os.environ.get("CI", "").lower() != "true":
        pytest.skip(
            "There is no pyright. `make test` installs it where micromamba, mamba or conda is present."
        )
    settings = {"typeCheckingMode": "strict", "reportUnnecessaryTypeIgnoreComment": "error"}
    (project / "pyrightconfig.json").write_text(json.dumps(settings))
    check(project, program, "--pythonpath", sys.executable)

"""The environment that scripts/run.py creates, and the version bounds in requirements.txt."""

import re
import shutil
import subprocess
import sys
import venv
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from scripts import run
from tests.support.tables import ROOT

REQUIREMENT_LINES = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
REQUIREMENTS = {
    requirement.name: requirement
    for requirement in (Requirement(line) for line in REQUIREMENT_LINES if not line.startswith("#"))
}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="The test runs a shell script.")


@pytest.fixture
def install_with(monkeypatch, tmp_path):
    """Return a function that runs `install` under a Python version, and returns the versions that pip ran on.

    The mock interpreter is a shell script whose pip succeeds only on 3.14. Like `venv.create`, the mock keeps an
    existing interpreter unless `clear` is set.
    """
    environment, pip_log = tmp_path / ".venv", tmp_path / "pip.log"
    (tmp_path / "requirements.txt").write_text("clevercsv\n")
    for name, path in {"ROOT": tmp_path, "ENVIRONMENT": environment, "PYTHON": environment / "python"}.items():
        monkeypatch.setattr(run, name, path)

    def create_environment(directory, clear, **options):
        if clear and directory.exists():
            shutil.rmtree(directory)
        directory.mkdir(exist_ok=True)
        if not run.PYTHON.exists():
            run.PYTHON.write_text(
                f"#!/bin/sh\nversion={run.RUNNING_VERSION}\n"
                f'if [ "$1" = -c ]; then echo $version; else echo $version >>"{pip_log}"; [ $version = 3.14 ]; fi\n'
            )
            run.PYTHON.chmod(0o700)

    def install(python_version):
        pip_log.write_text("")
        monkeypatch.setattr(run, "RUNNING_VERSION", python_version)
        run.install("requirements.txt")
        return pip_log.read_text().split()

    monkeypatch.setattr(venv, "create", create_environment)
    return install


@posix_only
def test_failed_install_on_315_names_314_and_the_retry_succeeds(install_with):
    with pytest.raises(SystemExit, match=r"(?s)on Python 3\.15.*python3\.14 scripts/run\.py"):
        install_with("3.15")
    assert install_with("3.14") == ["3.14"]


@posix_only
def test_working_environment_is_kept_when_315_runs_the_script(install_with, tmp_path):
    install_with("3.14")
    assert install_with("3.14") == install_with("3.15") == []
    (tmp_path / "requirements.txt").write_text("clevercsv\nsegno\n")
    assert install_with("3.15") == ["3.14"]


@posix_only
def test_environment_copied_from_another_computer_is_recreated(install_with):
    install_with("3.14")
    run.PYTHON.write_bytes(b"\xcf\xfa\xed\xfe")
    assert install_with("3.14") == ["3.14"]


def test_environment_version_is_read_from_the_interpreter(monkeypatch):
    monkeypatch.setattr(run, "PYTHON", sys.executable)
    assert run.read_environment_version() == run.RUNNING_VERSION


def test_recommended_version_matches_the_python_version_file():
    assert (ROOT / ".python-version").read_text().strip() == run.RECOMMENDED_VERSION


def test_streamlit_is_bounded_at_the_tested_minor_version():
    installed, specifier = Version(version("streamlit")), REQUIREMENTS["streamlit"].specifier
    assert installed in specifier
    assert f"{installed.major}.{installed.minor + 1}.0" not in specifier


@posix_only
def test_ci_pins_every_requirement_to_its_lower_bound():
    command = re.search(r"^sed .* requirements\.txt", (ROOT / ".ci" / "run").read_text("utf-8"), re.MULTILINE)[0]
    assert subprocess.check_output(command, shell=True, cwd=ROOT, text=True).split() == [
        f"{name}=={bound.version}"
        for name, requirement in REQUIREMENTS.items()
        for bound in requirement.specifier
        if bound.operator == ">="
    ]

"""Installed outside the checkout, it does the main job."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from e2e.support.browser import button, enter_code
from e2e.support.gateway import Gateway

ROOT = Path(__file__).parent.parent


@pytest.mark.timeout(420)
def test_from_a_wheel_and_from_a_git_url(page, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Compile only what is imported, and only once.

    def sh(*command, cwd=tmp_path):
        subprocess.run(command, cwd=cwd, check=True)

    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "node_modules", ".tools"))
    sh("git", "init", "-q", cwd=source)
    sh("git", "add", ".", cwd=source)
    sh("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Copy", cwd=source)
    sh(sys.executable, "-m", "venv", "--without-pip", "venv")
    pip = [sys.executable, "-m", "pip", "--python", "venv", "-q", "--disable-pip-version-check"]
    sh(*pip, "wheel", "--no-deps", source)

    for name, package in [("wheel", f"{next(tmp_path.glob('*.whl'))}[all]"), ("git", f"git+{source.as_uri()}")]:
        sh(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", package)
        with Gateway(tmp_path / name, executable=tmp_path / "venv/bin/signoff") as gateway:
            run = gateway.spawn("run", "--", "echo", name)
            page.goto(run.link)
            enter_code(page, gateway.json("pair")["code"])
            button(page, "Allow once").click()
            assert run.finish()[:2] == (0, f"{name}\n")
        sh(*pip, "uninstall", "-y", "signoff")

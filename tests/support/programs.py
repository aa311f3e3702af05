"""The outside programs that tests need. `python -m tests.support.programs` installs those that are missing.

Most come from conda-forge, into `.tools`, so that none needs root or is installed as a service. The browser is the
one on PATH, else Debian's, else Playwright's own.
"""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"
PROGRAMS = ("nginx", "caddy", "ntfy", "curl", "jq")
POSTGRESQL = TOOLS / "postgresql"
SCRIPT_TOOLS = TOOLS / "scripts"
# Exact versions, because another esbuild may write a different bundle, and another tsc may find different errors.
SCRIPT_PACKAGES = {"esbuild": "0.28.0", "typescript": "5.9.3"}


def find(*names):
    folders = [TOOLS / "bin", TOOLS / "sbin", os.environ["PATH"], "/usr/sbin"]
    return next(filter(None, (shutil.which(name, path=os.pathsep.join(map(str, folders))) for name in names)), None)


def chromium():
    return find("chromium", "chromium-browser")


def install_browser():
    release = Path("/etc/os-release")
    if os.geteuid() == 0 and release.exists() and "\nID=debian" in release.read_text():
        env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], check=True, env=env)
        subprocess.run(["apt-get", "install", "-y", "-qq", "chromium"], check=True, env=env, stdout=subprocess.DEVNULL)
    else:
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)


async def install(names, prefix):
    import rattler

    packages = await rattler.solve(["conda-forge"], names, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, target_prefix=prefix, show_progress=False)


def install_script_tools():
    wanted = SCRIPT_PACKAGES.items()
    if not all(any(SCRIPT_TOOLS.glob(f"conda-meta/{name}-{version}-*.json")) for name, version in wanted):
        asyncio.run(install([f"{name}=={version}" for name, version in wanted], SCRIPT_TOOLS))


if __name__ == "__main__":
    if not chromium():
        install_browser()
    if not all(map(find, PROGRAMS)):
        asyncio.run(install(PROGRAMS, TOOLS))
    if not (POSTGRESQL / "bin/postgres").exists():
        asyncio.run(install(["postgresql"], POSTGRESQL))

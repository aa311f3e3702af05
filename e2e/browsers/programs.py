"""What `make browsers` needs. `python -m e2e.browsers.programs` installs what it can, and names the rest."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.programs import TOOLS, find, install

GECKODRIVER = TOOLS / "geckodriver"
DEBIAN = {"webkit2gtk-driver": ["WebKitWebDriver"], "firefox-esr": ["firefox-esr", "firefox"], "xvfb": ["Xvfb"]}
"""Each package, and the names that its program may have."""


def geckodriver():
    return shutil.which("geckodriver", path=GECKODRIVER / "bin") or find("geckodriver")


def missing():
    return [package for package, names in DEBIAN.items() if not find(*names)]


def can_use_apt():
    release = Path("/etc/os-release")
    return os.geteuid() == 0 and release.exists() and "\nID=debian" in release.read_text()


if __name__ == "__main__":
    if missing() and can_use_apt():
        env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], check=True, env=env)
        subprocess.run(["apt-get", "install", "-y", "-qq", *missing()], check=True, env=env, stdout=subprocess.DEVNULL)
    if missing():
        sys.exit(f"A browser or its driver is missing. On Debian, run: sudo apt-get install {' '.join(missing())}")
    if not geckodriver():
        asyncio.run(install(["geckodriver"], GECKODRIVER))

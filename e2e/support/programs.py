"""The outside programs that tests need. `python -m e2e.support.programs` installs those that are missing.

Servers are unpacked into `.tools`, so that none is installed as a service. The browser is the one on PATH, else
Debian's, else Playwright's own.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"
SERVERS = ("nginx", "caddy")


def find(*names):
    folders = [TOOLS / "bin", TOOLS / "usr/bin", TOOLS / "usr/sbin", os.environ["PATH"], "/usr/sbin"]
    return next(filter(None, (shutil.which(name, path=os.pathsep.join(map(str, folders))) for name in names)), None)


def chromium():
    return find("chromium", "chromium-browser")


def install():
    def run(*command):
        subprocess.run(command, check=True, cwd=TOOLS, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})

    TOOLS.mkdir(exist_ok=True)
    missing, apt, root = [name for name in SERVERS if not find(name)], find("apt-get"), os.geteuid() == 0
    if apt and root and (missing or not chromium()):
        run(apt, "update", "-qq")
    if not chromium():
        if root and Path("/etc/os-release").exists() and "\nID=debian" in Path("/etc/os-release").read_text():
            run(apt, "install", "-y", "-qq", "chromium")
        else:
            run(sys.executable, "-m", "playwright", "install", "chromium")
    if missing and apt:
        run(apt, "download", "-qq", *missing)
        for package in TOOLS.glob("*.deb"):
            run("dpkg", "--extract", package, TOOLS)
            package.unlink()
    elif missing and find("brew"):
        run("brew", "install", *missing)
    elif missing:
        sys.exit(f"The tests need {' and '.join(missing)} on PATH. Install them with your package manager.")


if __name__ == "__main__":
    install()

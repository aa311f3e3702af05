"""The pages' script. `python -m tests.support.bundle build` bundles its modules, and `check` is its part of the lint.

The bundle is committed, so that installing Signoff needs no Node.js and no bundler.
"""

import graphlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.programs import SCRIPT_TOOLS, install_script_tools

ROOT = Path(__file__).parents[2]
ENTRY = "static/signoff_static/script/main.js"
BUNDLE = "static/signoff_static/public/signoff.js"
BANNER = "// Built from signoff_static/script by `make script`. Do not edit."


def run(*command):
    if subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(1)


def bundle():
    """Return the bundle's bytes, and the modules that each module imports."""
    with tempfile.TemporaryDirectory() as folder:
        output, report = Path(folder, "bundle.js"), Path(folder, "report.json")
        options = ["--bundle", "--minify", "--target=es2021", "--log-level=warning", f"--banner:js={BANNER}"]
        run(SCRIPT_TOOLS / "bin/esbuild", ENTRY, *options, f"--outfile={output}", f"--metafile={report}")
        modules = json.loads(report.read_text())["inputs"]
        return output.read_bytes(), {name: [each["path"] for each in modules[name]["imports"]] for name in modules}


def build():
    (ROOT / BUNDLE).write_bytes(bundle()[0])


def check():
    for project in ("static/tsconfig.json", "static/tsconfig.worker.json"):
        run(SCRIPT_TOOLS / "bin/node", SCRIPT_TOOLS / "lib/node_modules/typescript/bin/tsc", "--project", project)
    content, imports = bundle()
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        sys.exit("These modules import each other: " + ", ".join(error.args[1][1:]))
    if content != (ROOT / BUNDLE).read_bytes():
        sys.exit(f"{BUNDLE} does not match its source. Run `make script`, and commit the result.")


if __name__ == "__main__":
    install_script_tools()
    {"build": build, "check": check}[sys.argv[1]]()

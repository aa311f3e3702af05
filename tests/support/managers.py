"""Stand-ins for systemctl, loginctl, journalctl and launchctl, which really run the service's command.

Their state is in the folder that FAKE_MANAGER names. They keep the real ones' awkward rules: a job gets none of the
caller's variables, systemd uses the unit that it last loaded, and launchd refuses to bootstrap a job that is leaving.
"""

import json
import os
import plistlib
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

UNIT = "signoff.service"


def install(folder, *names):
    """Put the named stand-ins in `folder`, and return the variables that leave only them on PATH."""
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{__file__}" {name} "$@"\n')
        (folder / name).chmod(0o755)
    return {"PATH": str(folder), "FAKE_MANAGER": str(folder)}


class Job:
    """The service's process, under a shell that records how it ended."""

    def __init__(self, folder):
        self.pid, self.status = folder / "pid", folder / "status"

    @property
    def running(self):
        return self.pid.exists() and not self.status.exists()

    @property
    def failed(self):
        return self.status.exists() and self.status.read_text().strip() != "0"

    def start(self, command, environment, log):
        self.status.unlink(missing_ok=True)
        script = 'pid=$1 status=$2; shift 2; "$@" & echo $! > "$pid"; wait $!; echo $? > "$status"'
        env = {"HOME": os.environ["HOME"], "PATH": "/usr/bin:/bin"} | environment
        with Path(log).open("a") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            shell = ["/bin/sh", "-c", script, "sh", self.pid, self.status, *command]
            subprocess.Popen(shell, env=env, cwd="/", start_new_session=True, **streams)
        while not self.pid.exists():
            time.sleep(0.01)

    def stop(self):
        if self.running:
            os.kill(int(self.pid.read_text()), signal.SIGTERM)
        while self.running:
            time.sleep(0.01)
        self.pid.unlink(missing_ok=True)
        self.status.unlink(missing_ok=True)


def unit_words(text, key):
    """A setting's words, read as systemd.syntax(7) and systemd.unit(5) say."""
    value = re.search(rf"^{key}=(.*)", text, re.MULTILINE)[1]
    value = re.sub("%(.)", lambda found: "%" if found[1] == "%" else sys.exit("unknown specifier"), value)
    return [re.sub(r"\\(.)", r"\1", quoted or bare) for quoted, bare in re.findall(r'"((?:\\.|[^"\\])*)"|(\S+)', value)]


def systemctl(state, job, folder, *words):
    match words:
        case ("--user", "show", "--property=Version"):
            print("Version=252")
        case ("--user", "show", "--property=ActiveState", "--value", name) if name == UNIT:
            print("active" if job.running else "activating" if job.failed else "inactive")
        case ("--user", "enable", path) if "WantedBy=default.target" in Path(path).read_text():
            state["enabled"] = path
        case ("--user", "disable", name) if name == UNIT and Path(state["enabled"]).exists():
            del state["enabled"]
        case ("--user", "daemon-reload"):
            state["loaded"] = Path(state["enabled"]).read_text() if "enabled" in state else None
        case ("--user", "stop", name) if name == UNIT and state.get("loaded"):
            job.stop()
        case ("--user", "start", name) if name == UNIT and state.get("loaded"):
            program, *arguments = unit_words(state["loaded"], "ExecStart")
            if not program.startswith(":/") or re.search(r"""["'\\]""", program):
                sys.exit(f"Unit {UNIT} has a bad unit file setting.")
            environment = dict(word.split("=", 1) for word in unit_words(state["loaded"], "Environment"))
            if not job.running:
                job.start([program[1:], *arguments], environment, folder / "journal")
        case _:
            sys.exit(f"systemctl refuses {words}")


def loginctl(state, _job, _folder, *words):
    if words == ("show-user", str(os.getuid()), "--property=Linger", "--value"):
        print("yes" if state.get("linger") else "no")
    elif words == ("--no-ask-password", "enable-linger", str(os.getuid())) and not state.get("unprivileged"):
        state["linger"] = True
    else:
        sys.exit("Could not enable linger: Access denied")


def journalctl(_state, _job, folder, unit, *_options):
    if unit != f"--user-unit={UNIT}":
        sys.exit(f"journalctl refuses {unit}")
    print(*(folder / "journal").read_text().splitlines()[-5:], sep="\n")


def launchctl(state, job, _folder, *words):
    domain = f"gui/{os.getuid()}"
    if len(words) < 2 or not f"{words[1]}/".startswith(f"{domain}/"):
        sys.exit("Could not find domain for the request")
    match words:
        case ("print", target) if target == domain:
            print(f"{domain} = {{\n}}")
        case ("print", target) if target == state.get("loaded"):
            ended = f"state = spawn scheduled\n\tlast exit code = {int(job.failed)}"
            print(f"{target} = {{\n\t" + ("state = running\n\tpid = 1234" if job.running else ended) + "\n}")
            if state.pop("leaving", False):
                job.stop()
                del state["loaded"]
        case ("enable", target):
            state["enabled"] = target
        case ("bootout", target) if target == state.get("loaded"):
            state["leaving"] = True
        case ("bootstrap", target, path) if target == domain:
            keys = plistlib.loads(Path(path).read_bytes())
            if "loaded" in state or Path(path).stat().st_mode & 0o022 or Path(path).stem != keys["Label"]:
                sys.exit("Bootstrap failed: 5: Input/output error")
            state["loaded"] = f"{domain}/{keys['Label']}"
            if keys["RunAtLoad"]:
                job.start(keys["ProgramArguments"], keys["EnvironmentVariables"], keys["StandardErrorPath"])
        case _:
            sys.exit(f"Could not find service, or launchctl refuses {words}")


if __name__ == "__main__":
    home = Path(os.environ["FAKE_MANAGER"])
    file = home / "state.json"
    saved = json.loads(file.read_text()) if file.exists() else {}
    if saved.get("no session"):
        sys.exit("Failed to connect to bus: No medium found")
    globals()[sys.argv[1]](saved, Job(home), home, *sys.argv[2:])
    file.write_text(json.dumps(saved))

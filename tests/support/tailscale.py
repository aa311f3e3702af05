"""A stand-in for the `tailscale` command. Its state is the JSON file that FAKE_TAILSCALE names.

It keeps the real one's awkward rules: a DNS name ends with a dot, empty keys are left out, Funnel is a property of
the whole port, and where a feature is not enabled the command succeeds and does nothing, or waits.
"""

import json
import os
import sys
import time
from pathlib import Path

HOST = "box.tail1234.ts.net"


def main(state, command, *words):
    served, site = state.setdefault("served", {}), f"{HOST}:443"
    if (command, *words) == ("status", "--json"):
        return print(json.dumps({"BackendState": state.get("backend", "Running"), "Self": {"DNSName": f"{HOST}."}}))
    if (command, *words) == ("serve", "status", "--json"):
        return print(json.dumps({key: value for key, value in served.items() if value}))
    flags = dict(word.partition("=")[::2] for word in words[:-1])
    if command not in ("serve", "funnel") or flags.keys() != {"--bg", "--yes", "--https", "--set-path"}:
        sys.exit(f"unexpected arguments: {command} {words}")
    if state.get("unprivileged"):
        sys.exit("Access denied: serve config denied\nUse 'sudo tailscale set --operator=$USER' once.")
    if state.get("disabled"):
        print("Serve is not enabled on your tailnet. To enable, visit: https://login.example/f/serve", flush=True)
        return time.sleep(60 if state["disabled"] == "waits" else 0)
    handlers = served.setdefault("Web", {}).setdefault(site, {"Handlers": {}})["Handlers"]
    if words[-1] == "off":
        del handlers[flags["--set-path"]]
    else:
        handlers[flags["--set-path"]] = {"Proxy": words[-1]}
        served["TCP"] = {"443": {"HTTPS": True}}
        served["AllowFunnel"] = {site: True} if command == "funnel" else {}
    return None if handlers else served.clear()


if __name__ == "__main__":
    file = Path(os.environ["FAKE_TAILSCALE"])
    main(state := json.loads(file.read_text()), *sys.argv[1:])
    file.write_text(json.dumps(state))

"""`doctor`: check everything that a request needs to reach a person, and name the fix for each fault."""

from argparse import Namespace

from signoff.cli.commands.doctor import gateway, hooks, rules, state
from signoff.cli.terminal import CommandError, Style, print_json, styled

_STYLES: dict[str, Style] = {"ok": "good", "note": "warning", "fail": "bad"}


def doctor(args: Namespace) -> None:
    findings = [*state.check(), *gateway.check(), *rules.check(), *hooks.check()]
    if args.json:
        print_json(findings)
    else:
        for finding in findings:
            print(f"{styled(finding.result.ljust(4), _STYLES[finding.result])}  {finding.check:<16} {finding.detail}")
            if finding.fix:
                print(f"{'':<23}{styled('Fix:', 'bold')} {finding.fix}")
    if failed := [finding.check for finding in findings if finding.result == "fail"]:
        raise CommandError(f"failed: {', '.join(failed)}")

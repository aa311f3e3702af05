"""`make bench`. With no section named it runs them all, in about eight minutes."""

import argparse
import os
from importlib import import_module
from urllib.parse import urlsplit

import uvloop

from e2e.bench.subject import Subject

SECTIONS = ("attention", "wire", "page", "interfaces", "queue", "scale", "postgresql")

parser = argparse.ArgumentParser(prog="python -m e2e.bench", description=__doc__)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
parser.add_argument("--vs", metavar="WS_URL", help="a second Gateway v4 server on loopback; its token is in PEER_TOKEN")
args = parser.parse_args()
if unknown := set(args.sections) - set(SECTIONS):
    parser.error(f"no such section: {', '.join(unknown)}")
if args.vs and urlsplit(args.vs).hostname not in ("127.0.0.1", "::1", "localhost"):
    parser.error("this load is for loopback only")

for section in args.sections or SECTIONS:
    print(f"\n{section}")
    uvloop.run(import_module(f"e2e.bench.{section}").main(args.vs and Subject(args.vs, os.environ["PEER_TOKEN"])))

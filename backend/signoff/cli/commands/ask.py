"""`ask`: a yes or no, a question whose answer is printed, or a plan to approve."""

import os
import sys
from argparse import Namespace

from msgspec.structs import replace

from signoff.cli.asking import wait_for_allow
from signoff.cli.terminal import EXIT_USAGE, CommandError
from signoff.client.questions import Question, answers_as_written, describe_questions, describe_title
from signoff.protocol import limits


def ask(args: Namespace) -> None:
    _check_flags(args)
    question = None
    if args.choice or args.text:
        question = Question(args.title, args.choice, multiple=args.multiple, free_text=args.text)
    request = replace(
        describe_questions([question]) if question else describe_title(args.title),
        description=args.description,
        detail=args.detail or None,
        severity=args.severity,
        plan=None if args.plan is None else _read_plan(args.plan),
    )
    approval = wait_for_allow(args, lambda: request if args.grantable else request.only_once())
    if question:
        (answer,) = answers_as_written([question], approval)
        for text in answer:
            sys.stdout.buffer.write((os.fsencode(text) if text in args.choice else text.encode()) + b"\n")


def _check_flags(args: Namespace) -> None:
    is_question, is_plan = bool(args.choice or args.text), args.plan is not None
    for is_wrong, problem in (
        (is_question and is_plan, "--plan cannot go with --choice or --text"),
        (args.grantable and (is_question or is_plan), "--grantable is only for a yes or no"),
        (args.multiple and not args.choice, "--multiple needs --choice"),
        (len(args.choice) > limits.OPTIONS, f"give at most {limits.OPTIONS} choices"),
        (any("\n" in each or not each.strip() for each in args.choice), "a choice must be one line, and not blank"),
    ):
        if is_wrong:
            raise CommandError(problem, EXIT_USAGE)


def _read_plan(file: str) -> str:
    try:
        with open(0 if file == "-" else file, "rb") as stream:  # noqa: PTH123
            content = stream.read(limits.TEXT_BYTES + 1)
        if len(content) > limits.TEXT_BYTES:
            raise CommandError("the plan is over the limit of 1 MiB", EXIT_USAGE)
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise CommandError(f"cannot read the plan {file!r}: {error.strerror}", EXIT_USAGE) from None
    except UnicodeDecodeError:
        raise CommandError(f"the plan {file!r} is not UTF-8 text", EXIT_USAGE) from None

"""Following a script as the shell would: where each command runs, and what it is fed."""

import posixpath
from typing import NamedTuple

from signoff.effects import parts, programs, targets
from signoff.effects.guesses import commands_among
from signoff.effects.invocation import STDIN, Invocation
from signoff.effects.parser import Budget
from signoff.effects.programs import Program
from signoff.effects.reading import Argument, Part, Reading, Role, Unseen
from signoff.effects.redirections import redirect
from signoff.effects.streams import NOTHING, UNPREDICTABLE, Stream, together
from signoff.effects.syntax import Script, Step, Syntax
from signoff.effects.targets import ANYWHERE, HERE, REMOTE, Directories, add_path, inside
from signoff.effects.variables import Variables
from signoff.effects.words import GLOB, UNKNOWN, Word
from signoff.protocol.approvals import Flag

_DEEPEST = 16
_MOST_DIRECTORIES = 16
_PATHS: set[Role] = {"name", "read", "write", "restore", "script", "maybe", "argument"}
_ONLY_A_PATH: set[Role] = {"option", "script", "maybe"}
_RUNS: set[Role] = {"script", "code", "shell"}


class Result(NamedTuple):
    if_true: Directories
    """Where the shell may be afterwards, if it succeeded."""
    if_false: Directories
    output: Stream = NOTHING

    @property
    def either(self) -> Directories:
        both = self.if_true | self.if_false
        return both if len(both) <= _MOST_DIRECTORIES else ANYWHERE


class ShellReader:
    """Fills a new reading from one shell text."""

    def __init__(self, reading: Reading, budget: Budget, *, is_guess: bool = False) -> None:
        self._reading = reading
        self._budget = budget
        self._is_guess = is_guess
        self._depth = 0
        self._variables = Variables(reading)
        self._paths_before_rewrite: int | None = None
        """How many paths had been named when a command first changed files that it does not name."""

    def read(self, text: str) -> None:
        self._text(Word.of(text), HERE, NOTHING)
        self._variables.finish()
        if (count := self._paths_before_rewrite) is not None and any(
            use.role == "script" for use in self._reading.paths[count:]
        ):
            self._reading.unseen.append(Unseen.REWRITTEN_SCRIPT)

    def _text(self, source: Word, where: Directories, fed: Stream) -> Result:
        self._reading.scripts.append(syntax := Syntax(source, self._budget))
        if not syntax.is_understood:
            self._give_up()
        return self._script(syntax.steps, where, fed)

    def _give_up(self) -> None:
        self._reading.is_parsed = False
        self._reading.unseen.append(Unseen.NOT_UNDERSTOOD)

    def _script(self, steps: Script, where: Directories, fed: Stream) -> Result:
        result, output, joiner, start = Result(where, where), NOTHING, ";", 0
        for end, step in enumerate(steps, 1):
            if step.then == "|" and end < len(steps):
                continue
            before = {"&&": result.if_true, "||": result.if_false}.get(joiner) or result.either
            if any(each.may_be_backgrounded for each in steps[start:end]):
                before = where
            if_true, if_false, printed = self._pipeline(steps[start:end], before, fed)
            if_true |= result.if_true if joiner == "||" else if_true
            if_false |= result.if_false if joiner == "&&" else if_false
            result, output, joiner, start = Result(if_true, if_false), output | printed, step.then, end
            where |= result.either
            if joiner == "&":  # It ran in a subshell, so none of its changes of directory may hold.
                result = Result(where, where)
        return result._replace(output=output)

    def _pipeline(self, steps: Script, where: Directories, fed: Stream) -> Result:
        for step in steps:
            result = self._step(step, where, fed)
            fed = result.output
        # Only some shells run the last stage in a subshell.
        if len(steps) > 1 or steps[0].negated or steps[0].may_be_backgrounded:
            return Result(where | result.either, where | result.either, fed)
        return result

    def _step(self, step: Step, where: Directories, fed: Stream) -> Result:
        if self._depth > _DEEPEST or (len(self._reading.parts) > 50 and self._budget.is_spent()):
            self._give_up()
            return Result(where, where, UNPREDICTABLE)
        self._depth += 1
        for word in (*step.assignments, *step.words, *(redirection.target for redirection in step.redirections)):
            for script in word.scripts:
                source = UNPREDICTABLE if word.is_process and word.value[0] == ">" else fed
                self._variables.substituted[id(script)] = self._script(script, where, source).output
        for word in step.assignments:
            self._variables.assign(word, where, exported=bool(step.words))
        fed = redirect(self._reading, self._variables, step, where, fed)
        if step.form != "simple":
            result = self._compound(step, where, fed)
        elif step.words:
            result = self._command(step.words, where, fed)
        else:
            result = Result(where, where, fed if step.redirections else NOTHING)
        self._depth -= 1
        return result

    def _compound(self, step: Step, where: Directories, fed: Stream) -> Result:
        self._reading.arguments += (Argument(word, "text") for word in step.words)
        for word in step.words:
            self._variables.expand(word)
        if step.form == "for" and step.words:
            values = [
                self._variables.stream_of(word) if word.is_literal or not word.is_known else UNPREDICTABLE
                for word in step.words
            ]
            self._variables.define(step.words[0], together(values))
        if step.form in ("group", "subshell"):
            result = self._script(step.bodies[0], where, fed)
            return result if step.form == "group" else Result(where, where, result.output)
        reached, output, start, otherwise = where, NOTHING, where, where
        for index, body in enumerate(step.bodies):
            result = self._script(body, start, fed)
            reached, output = reached | result.either, output | result.output
            if step.form != "if":
                start = reached
            elif index % 2 == 0:
                start, otherwise = result.if_true, result.if_false
            else:
                start = otherwise
        if step.form in ("for", "while") and reached != where:  # Each round may move on from the last.
            self._reading.has_unknown_target = True
            self._reading.unseen.append(Unseen.CHANGED_LOOKUP)
            reached |= ANYWHERE
        return Result(reached, reached, output)

    def _command(
        self,
        words: list[Word],
        where: Directories,
        fed: Stream,
        wrapped: Part | None = None,
        *,
        is_module: bool = False,
    ) -> Result:
        """`wrapped` is the part that a wrapper of this command began."""
        reading, name = self._reading, words[0]
        part = wrapped or parts.begin(reading, words)
        own_part, known_unseen, known_hosts = reading.current_part, len(reading.unseen), len(reading.hosts)
        call = Invocation(self._program(name, where, is_module=is_module), words[1:])
        program, row = call.program, call.program.row
        reading.commands.append([Argument(name, "program"), *call.arguments])
        reading.arguments += reading.commands[-1]
        reading.flags.update(call.flags)
        reading.changes_environment |= program.name == "source"
        is_wrapper = parts.describe(part, call, words, where, is_module=is_module)
        if program.name == "cd":
            result = self._change_directory(call, where)
            is_the_shells_own = wrapped is None and name.value in ("cd", "pushd")
            return result if is_the_shells_own else Result(result.either, where)

        start, where = where, self._working_directory(call, where)
        result = self._arguments(call, words, where, fed)
        reading.current_part = own_part
        if row.copies:
            targets.add_copies(reading, call.arguments, where)
        if call.root.row.marker:
            targets.add_marker(reading, call.root.row.marker, where)
        if row.runs:
            targets.add_files_run_unasked(reading, row.runs, call.arguments, where)
        for role, inner in call.commands:
            result = self._inner(role, inner, where, fed, part if is_wrapper else None)
        reading.current_part = own_part
        self._guess(call, words, where)
        output = result.output | self._feed(call, where, fed)
        reading.current_part = own_part
        if not is_wrapper:
            part.hosts = reading.hosts[known_hosts:]
            if len(reading.unseen) > known_unseen:
                part.job = None
        if self._paths_before_rewrite is None and call.rewrites_files:
            self._paths_before_rewrite = len(reading.paths)
        return result._replace(output=output) if row.builtin else Result(start, start, output)

    def _arguments(self, call: Invocation, words: list[Word], where: Directories, fed: Stream) -> Result:
        result, positions = Result(where, where), {id(word): index for index, word in enumerate(words)}
        own_part = self._reading.current_part
        for argument in call.arguments:
            word, role = argument.word, argument.role
            self._reading.current_part = own_part
            if word.kinds or role not in _ONLY_A_PATH:
                result = self._argument(call, argument, where, fed, positions.get(id(word))) or result
            elif role != "option":
                add_path(self._reading, word, role, where, positions.get(id(word)))
        return result

    def _working_directory(self, call: Invocation, where: Directories) -> Directories:
        """Where options such as `git -C` take it."""
        for argument in call.arguments:
            if argument.role == "directory":
                where = targets.add_directory(self._reading, argument.word, where)
        return where

    def _program(self, name: Word, where: Directories, *, is_module: bool) -> Program:
        folder, _, file = name.value.rpartition("/")
        if not name.is_known or (name.kinds and not folder):
            self._reading.unseen.append(Unseen.COMPUTED_PROGRAM)
            if self._variables.stream_of(name).is_download:
                self._reading.flags.add(Flag.RUNS_DOWNLOAD)
        if is_module:
            targets.add_module(self._reading, name.value, where, 0)
        else:
            add_path(self._reading, name, "script" if "/" in name.value else "program", where, 0)
            if "." in file[1:] and not folder:  # A wrapper such as `uv run` looks for it here too.
                add_path(self._reading, name, "argument", where, 0)
        # A project's own `./test` is not the system's.
        is_installed = "/" not in name.value or posixpath.basename(folder) in ("bin", "sbin", ".bin")
        launcher = programs.TABLE.get(f"./{file}", programs.SCRIPT)
        return (programs.find(file) or programs.UNLISTED) if is_installed else launcher

    def _change_directory(self, call: Invocation, where: Directories) -> Result:
        folders = [argument.word for argument in call.arguments if argument.role == "directory"]
        for word in folders:
            self._variables.depend_on(self._variables.stream_of(word), Unseen.COMPUTED_ARGUMENT)
        if len(folders) != 1 or not call.knows_every_option or not folders[0].is_known or folders[0].value[:1] in "-+":
            self._reading.has_unknown_target = True
            guessed = inside(where, folders[0]) if folders else ANYWHERE
            return Result(guessed | ANYWHERE, where)
        return Result(targets.add_directory(self._reading, folders[0], where), where)

    def _argument(
        self, call: Invocation, argument: Argument, where: Directories, fed: Stream, place: int | None
    ) -> Result | None:
        """Returns a result if the argument is a script for the shell."""
        reading, word, role, row = self._reading, argument.word, argument.role, call.program.row
        if role == "assignment":
            self._variables.assign(word, where, exported=True)
            return None
        if role == "variable":
            self._variables.define(word, NOTHING)
        if word.kinds and not row.harmless:
            source = self._variables.stream_of(word)
            self._variables.depend_on(source, Unseen.COMPUTED_PROGRAM if role in _RUNS else Unseen.COMPUTED_ARGUMENT)
            if role in _RUNS and source.is_download:
                reading.flags.add(Flag.RUNS_DOWNLOAD)
        if role == "shell":
            return self._shell(word, where, fed)
        self._add_targets(call, argument, where, place)
        return None

    def _add_targets(self, call: Invocation, argument: Argument, where: Directories, place: int | None) -> None:
        reading, word, role = self._reading, argument.word, argument.role
        if role == "url":
            targets.add_host(reading, word)
        elif role == "code":
            targets.add_files_named_in(reading, word, where)
        elif role in _PATHS and call.program.row.remote_paths:
            targets.add_local_or_remote_path(reading, word, role, where, place)
        elif role in _PATHS:
            add_path(reading, word, role, where, place)
        elif word.kinds[:1] == GLOB and not call.program.row.harmless:  # A file's name could pass for an option.
            reading.has_unknown_target = True
            add_path(reading, word, "name", where)
        is_uncertain = call.has_unknown_option and not call.program.row.harmless and role not in _ONLY_A_PATH
        if role == "other" or is_uncertain:
            add_path(reading, word, "maybe", where, place)

    def _shell(self, text: Word, where: Directories, fed: Stream) -> Result:
        if not text.is_literal:
            self._reading.unseen.append(Unseen.COMPUTED_PROGRAM)
        return self._text(Word(text.value, text.origin), where, fed)

    def _inner(
        self, role: Role, words: list[Word], where: Directories, fed: Stream, wrapped: Part | None = None
    ) -> Result:
        if role.startswith("remote"):
            where = REMOTE
        if role.endswith("joined"):
            self._reading.arguments += (Argument(word, "shell") for word in words)
            if any(self._variables.stream_of(word).is_download for word in words):
                self._reading.flags.add(Flag.RUNS_DOWNLOAD)
            return self._shell(Word.joined(words), where, fed)
        if role == "each":
            words = [*words, Word(".", (-1,)) if _only_searches(words, fed) else UNKNOWN]
            self._variables.depend_on(Stream(files=fed.files), Unseen.HIDDEN_INPUT)
        if self._depth > _DEEPEST:
            self._give_up()
            return Result(where, where, UNPREDICTABLE)
        self._depth += 1
        result = self._command(words, where, NOTHING if role == "each" else fed, wrapped, is_module=role == "module")
        self._depth -= 1
        return result

    def _guess(self, call: Invocation, words: list[Word], where: Directories) -> None:
        """Read whatever looks like a command among the words, for its flags, scripts and secrets."""
        if call.commands and call.has_unknown_option:
            self._reading.unseen.append(Unseen.UNKNOWN_WRAPPER)
        if self._is_guess or call.program.row.harmless:
            return
        guesses = commands_among(call, words)
        if guesses and call.has_unknown_option:
            self._reading.unseen.append(Unseen.UNKNOWN_WRAPPER)
        for role, inner in guesses:
            reader = ShellReader(guess := Reading(), self._budget, is_guess=True)
            reader._variables.substituted = self._variables.substituted
            reader._inner(role, inner, where, NOTHING)
            if role == "command" and any(each.is_subcommand and each.word is inner[0] for each in call.arguments):
                del guess.commands[:1]  # `gsutil rm -r` is flagged as `rm -r` is, but it does not run `rm`.
            self._reading.add_guess(guess)

    def _feed(self, call: Invocation, where: Directories, fed: Stream) -> Stream:
        """Give a program its input, and return its own output."""
        row, roles = call.program.row, {argument.role for argument in call.arguments}
        handed_on = "shell" in roles or any(role != "each" for role, _ in call.commands)
        has_script = any(a.role in _RUNS and a.word.value not in STDIN for a in call.arguments)
        if row.input != "data" and not handed_on:
            self._variables.depend_on(fed, Unseen.HIDDEN_INPUT)
            if row.input != "hidden" and not has_script:
                self._run_input(
                    fed, REMOTE if "remote-joined" in row.operands else where, is_shell=row.input == "shell"
                )
        if row.output == "download":
            return Stream(is_unknown=True, is_download=True)
        if row.output == "unknown" or not call.knows_every_option:
            return NOTHING if handed_on else Stream(is_unknown=True, is_download=fed.is_download)
        read = tuple((a.word, where) for a in call.arguments if a.role == "read" and a.word.value != "-")
        expansions = [self._variables.stream_of(argument.word) for argument in call.arguments]
        said = [argument.word for argument in call.arguments if argument.role == "text" and row.output == "arguments"]
        is_altered = row.output != "verbatim" or "option" in roles
        own = Stream(files=read, texts=(Word.joined(said),) if said else (), is_altered=is_altered)
        return together([fed, own, *expansions])

    def _run_input(self, fed: Stream, where: Directories, *, is_shell: bool) -> None:
        if fed.is_download:
            self._reading.flags.add(Flag.RUNS_DOWNLOAD)
        if is_shell and (fed.is_altered or fed.is_unknown):
            self._reading.unseen.append(Unseen.COMPUTED_PROGRAM)
        for text in fed.texts:
            if is_shell:
                self._shell(text, where, NOTHING)
            else:
                targets.add_files_named_in(self._reading, text, where)


def _only_searches(words: list[Word], fed: Stream) -> bool:
    """Whether it reads the files that another part lists, as in `find . | xargs grep x`, like a recursive search."""
    program = programs.find(words[0].value)
    return program is not None and program.row.harmless and not (fed.files or fed.texts or fed.variables)

"""From the parser's tree to commands in the order that bash would run them.

Only the syntax that is listed here is understood. The grammar misreads some valid input without an error, so
each word, gap, comment and here-document is checked against the text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal

from msgspec import Struct
from tree_sitter import Node

from signoff.effects.parser import Budget, parse
from signoff.effects.quoting import MisparsedError, unquote
from signoff.effects.words import COMPUTED, Word


class Redirection(Struct):
    operator: str
    descriptor: str
    target: Word
    """A file, a descriptor, or the text of a here-document or here-string."""
    origin: Sequence[int] = ()
    """Where its descriptor and its operator are in the request's text."""


class Step(Struct):
    """A simple command, or a compound one with scripts inside."""

    form: Literal["simple", "group", "subshell", "if", "case", "for", "while"] = "simple"
    words: list[Word] = []
    """Of a `for`, its variable and then its values. Of a `case`, its subject and patterns."""
    assignments: list[Word] = []
    redirections: list[Redirection] = []
    bodies: list["Script"] = []
    """Of an `if` or a `while`, conditions and bodies by turns."""
    negated: bool = False
    then: str = ";"
    """What joins it to the next: `;`, `&`, `&&`, `||` or `|`."""

    @property
    def may_be_backgrounded(self) -> bool:
        """Some shells read `&>` as `&`, and then the start of another command."""
        return any(redirection.operator.startswith("&") for redirection in self.redirections)


Script = list[Step]

_MOST_WORDS = 5000
_OPENING_CHARACTERS = 8192
_DEEPEST = 24
_JOINERS = {";": ";", "&": "&", "&&": "&&", "||": "||", "|": "|", "|&": "|"}
_SEQUENCES = {"program", "list", "pipeline"}
_SIMPLE = {"command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments"}
_REDIRECTIONS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_EXPRESSIONS = {"unary_expression", "binary_expression", "parenthesized_expression"}
_COMPOUND = {"subshell", "compound_statement", "if_statement", "case_statement", "for_statement", "while_statement"}
_STATEMENTS = _SEQUENCES | _SIMPLE | _COMPOUND | {"redirected_statement", "negated_command", "test_command"}
_QUOTED = {"raw_string", "string", "string_content", "heredoc_body", "heredoc_content"}
_CLAUSES = {"elif_clause", "else_clause", "do_group"}
_BODY_OPENERS = {"if", "then", "elif", "else", "while", "until", "do"}
_RESERVED = {*_BODY_OPENERS, "fi", "done", "case", "esac", "for", "select", "function", "coproc", "{", "}", "!", "[["}

_PLAIN = re.compile(r"[\w@%+=:,./-]+")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=", re.ASCII)
_NO_GAP = re.compile(r"(?:\\\n)*")
_BLANK = re.compile(r"(?:[ \t]|\\\n)*")
_DESCRIPTOR = re.compile(r"\d+|\{\w+\}")
_DEFAULTED = re.compile(r"\$\{\w+(?::?[-+][\w@%+=:,./ -]*|[#%]{1,2}[\w*./-]*)\}", re.ASCII)
_JOINED_LINES = re.compile(r"(?<=[^ \t\n&|;])(?:\\\n)++(?=[^ \t\n])|(?<=[&|;])(?:\\\n)++(?=[&|;>])")
_REST_OF_LINE = re.compile(r"(?:[^\n\\]|\\.)*+\n", re.DOTALL)


class Syntax:
    """One script's text. If it is not understood, `steps` still holds what could be made out."""

    def __init__(self, source: Word, budget: Budget) -> None:
        self.source = source
        self.root = parse(source.value, budget)
        self.is_understood = self.root is not None and not self.root.has_error
        if self.root is None:  # Its first lines can still give flags and secrets.
            self.root = parse(source.value[: source.value.rfind("\n", 0, _OPENING_CHARACTERS) + 1], budget)
        self._text = source.value
        self._words_left = _MOST_WORDS
        self._depth = 0
        self.steps = self._script([self.root] if self.root else [])
        if self.root and "\\\n" in self._text:
            self._check_continuations(self.root)

    def _script(self, nodes: Iterable[Node]) -> Script:
        """A flat list, since the grammar groups `a && b > f | c` in the wrong way."""
        steps: Script = []
        self._depth += 1
        if self._depth > _DEEPEST:
            self.is_understood = False
        else:
            self._extend(steps, nodes)
        self._depth -= 1
        return steps

    def _extend(self, steps: Script, nodes: Iterable[Node]) -> None:
        stack = [*nodes][::-1]
        previous: Node | None = None
        read_to = -1
        while stack and self._words_left > 0:
            kind = (node := stack.pop()).type
            if kind in _SEQUENCES or kind == "redirected_statement":
                stack += reversed(node.children)
                continue
            # The grammar can skip text with no error.
            self.is_understood &= not 0 <= read_to < node.start_byte or self._is_space(read_to, node.start_byte)
            read_to = max(read_to, node.end_byte)
            if kind == "comment":
                self._check_comment(node)
                continue
            if kind in _JOINERS and steps:
                steps[-1].then = _JOINERS[kind]
            elif kind in _REDIRECTIONS:
                if not self._continues(previous, node):
                    steps.append(Step())
                stack += reversed(self._redirect(steps[-1], node))
            else:
                self.is_understood &= not self._continues(previous, node)
                self._statement(steps, node)
            previous = None if kind in _JOINERS or kind == "heredoc_redirect" else node
        self.is_understood &= not stack

    def _is_space(self, start: int, end: int) -> bool:
        return not self._text[start:end].replace("\\\n", "").strip(" \t\n")

    def _continues(self, previous: Node | None, node: Node) -> bool:
        """Whether only blanks come between them, so that bash reads them as one command."""
        return previous is not None and _BLANK.fullmatch(self._text, previous.end_byte, node.start_byte) is not None

    def _statement(self, steps: Script, node: Node) -> None:
        kind, children = node.type, node.children
        if kind in _SIMPLE:
            steps.append(self._simple([node] if kind == "variable_assignment" else children))
        elif kind == "test_command":
            steps.append(self._test(node))
        elif kind == "negated_command":
            inner = self._script(children[1:])
            steps += inner
            if inner:
                inner[0].negated = True
        elif kind == "subshell" or (kind == "compound_statement" and children[0].type == "{"):
            steps.append(Step("subshell" if kind == "subshell" else "group", bodies=[self._script(children[1:-1])]))
        elif kind in ("if_statement", "while_statement"):
            steps.append(Step("if" if kind == "if_statement" else "while", bodies=self._clauses(children)))
        elif kind == "for_statement" and children[0].type == "for":
            values = self._words(node.children_by_field_name("value"))
            self.is_understood &= bool(values)
            steps.append(Step("for", self._words(children[1:2]) + values, bodies=self._clauses(children[-1:])))
        elif kind == "case_statement":
            steps.append(self._case(node))
        else:
            steps.append(Step("case", bodies=[self._salvage(node)]))

    def _simple(self, nodes: list[Node]) -> Step:
        step = Step()
        words: list[Node] = []
        for index, node in enumerate(nodes):
            if node.type in _REDIRECTIONS:
                self._add_words(step, words)
                if self._redirect(step, node):
                    self.is_understood = False
                words = []
            else:
                words.append(node)
            if index and (node.type in _REDIRECTIONS or nodes[index - 1].type in _REDIRECTIONS):
                self.is_understood &= self._continues(nodes[index - 1], node)
        self._add_words(step, words)
        if step.words and step.words[0].value in _RESERVED:
            self.is_understood = False
        return step

    def _add_words(self, step: Step, nodes: list[Node]) -> None:
        for start, end in self._spans(nodes):
            is_assignment = not step.words and _ASSIGNMENT.match(self._text, start, end)
            (step.assignments if is_assignment else step.words).append(self._word(start, end))
            if self._text[end : end + 1] in ("<", ">") and _DESCRIPTOR.fullmatch(self._text, start, end):
                self.is_understood = False
        self.is_understood &= not (nodes and (step.form != "simple" or step.may_be_backgrounded))

    def _redirect(self, step: Step, node: Node) -> list[Node]:
        """Returns what the grammar put inside a here-document's node, though it comes after the command."""
        children = node.children
        descriptor = self._source_of(children.pop(0)) if children[0].type == "file_descriptor" else ""
        operator, *rest = children
        self.is_understood &= not descriptor or descriptor.isdecimal()
        if node.type == "heredoc_redirect":
            return self._here_document(step, Redirection(operator.type, descriptor, Word.of("")), rest)
        if operator.type in (">&-", "<&-"):
            self._add_words(step, rest)
            return []
        spans = self._spans(rest)
        if spans and self._continues(operator, rest[0]):
            origin = self.source.origin[node.start_byte : operator.end_byte]
            step.redirections.append(Redirection(operator.type, descriptor, self._word(*spans[0]), origin))
            # bash expands the target of `>&` twice.
            self.is_understood &= operator.type != ">&" or _PLAIN.fullmatch(self._text, *spans[0]) is not None
            self._add_words(step, [each for each in rest if each.start_byte >= spans[0][1]])
        else:
            self.is_understood = False
        return []

    def _here_document(self, step: Step, redirection: Redirection, nodes: list[Node]) -> list[Node]:
        opening, closing = nodes[0], nodes[-1]
        line = _REST_OF_LINE.match(self._text, opening.end_byte)
        written = self._source_of(opening)
        delimiter = written.strip("'\"\\")
        indent = r"\t*" if redirection.operator == "<<-" else ""
        last_line = re.compile(rf"^{indent}{re.escape(delimiter)}$", re.MULTILINE)
        end = last_line.search(self._text, line.end()) if line else None
        following = [node for node in nodes[1:] if node.type not in ("heredoc_body", "heredoc_end")]
        if not (line and end):
            self.is_understood = False
            return following
        body = self.source[line.end() : end.start()]
        self.is_understood &= end.end() == closing.end_byte and all(n.end_byte < line.end() for n in following)
        if written == delimiter:  # Unquoted, so the shell expands the body and joins its continued lines.
            self.is_understood &= not (body.value.endswith("\\\n") or last_line.search(body.value.replace("\\\n", "")))
            body = self._word(line.end(), end.start(), here_document=True)
        redirection.target = Word(
            body.value, body.origin, body.kinds if written == delimiter else "", False, body.scripts
        )
        step.redirections.append(redirection)
        while following and following[0].type not in (*_JOINERS, *_STATEMENTS, "comment"):
            if (node := following.pop(0)).type in _REDIRECTIONS:
                following[:0] = self._redirect(step, node)
            else:
                self._add_words(step, [node])
        return following

    def _test(self, node: Node) -> Step:
        """`[ … ]` is an ordinary command. In `[[ … ]]` the operators are the shell's own, and are left out."""
        leaves, stack = [], node.children[::-1]
        while stack:
            if (child := stack.pop()).type in _EXPRESSIONS:
                stack += reversed(child.children)
            else:
                leaves.append(child)
        if leaves[0].type == "[":
            return Step(words=self._words(leaves))
        operands = [word for leaf in leaves[1:-1] if leaf.is_named for word in self._words([leaf])]
        # A shell with no `[[` would redirect, or start another command. No level covers `test --`.
        if any(leaf.type in ("&&", "||", "<", ">") for leaf in leaves):
            operands.append(Word("--", [-1] * 2))
        return Step(words=[Word("test", [-1] * 4), *operands])

    def _case(self, node: Node) -> Step:
        step = Step("case", self._words(node.children_by_field_name("value")))
        for item in (child for child in node.children if child.type in ("case_item", "comment")):
            kinds = [child.type for child in item.children]
            if ")" not in kinds:
                step.bodies.append(self._script([item]))
                continue
            step.words += [word for each in item.children_by_field_name("value") for word in self._words([each])]
            step.bodies.append(self._script(c for c in item.children[kinds.index(")") + 1 :] if c.type != ";;"))
        return step

    def _clauses(self, nodes: list[Node]) -> list[Script]:
        """The script after each of `if`, `then`, `elif`, `else`, `while` and `do`."""
        groups: list[list[Node]] = []
        for node in (child for each in nodes for child in (each.children if each.type in _CLAUSES else [each])):
            if node.type in _BODY_OPENERS:
                groups.append([])
            elif groups and node.type not in ("fi", "done"):
                groups[-1].append(node)
        return [self._script(group) for group in groups]

    def _salvage(self, node: Node) -> Script:
        """The commands inside something that is not understood, so that they are still flagged and bound."""
        self.is_understood = False
        return self._script(_statements_in(node))

    def _words(self, nodes: list[Node]) -> list[Word]:
        return [self._word(start, end) for start, end in self._spans(nodes)]

    def _spans(self, nodes: list[Node]) -> list[tuple[int, int]]:
        """Where each word stands. Nodes with no blank between them are one word."""
        spans: list[tuple[int, int]] = []
        text, last = self._text, -1
        self.is_understood &= len(nodes) < self._words_left
        for node in nodes[: max(0, self._words_left)]:
            start, end = node.byte_range
            if start == end:
                continue
            if spans and text[last:start] != " ":
                self.is_understood &= _BLANK.fullmatch(text, last, start) is not None
                start = spans.pop()[0] if _NO_GAP.fullmatch(text, last, start) else start
            spans.append((start, last := end))
        self._words_left -= len(nodes)
        return spans

    def _word(self, start: int, end: int, *, here_document: bool = False) -> Word:
        if _PLAIN.fullmatch(self._text, start, end):
            return Word(self._text[start:end], self.source.origin[start:end])
        try:
            return unquote(self.source, start, end, self._expansion, here_document=here_document)
        except MisparsedError:
            node = self.root and self.root.descendant_for_byte_range(start, end)
            is_own = node and node.type not in _STATEMENTS and start <= node.start_byte
            scripts = (self._salvage(node),) if node and is_own else ()
            self.is_understood = False
            return Word(self._text[start:end], self.source.origin[start:end], COMPUTED * (end - start), True, scripts)

    def _expansion(self, start: int) -> tuple[int, list[Script]]:
        if defaulted := _DEFAULTED.match(self._text, start):
            return defaulted.end(), []
        opener = self.root and self.root.descendant_for_byte_range(start, start + 1)
        node = opener and opener.parent
        if (
            not node
            or node.start_byte < start - 1
            or node.type not in (*_SUBSTITUTIONS, "expansion", "arithmetic_expansion")
        ):
            raise MisparsedError
        if node.type not in _SUBSTITUTIONS:
            return node.end_byte, [self._salvage(node)]
        # Between backticks, bash removes one level of backslashes before it reads the script.
        if self._text[start] == "`" and re.search(r"[`\\]", self._text[start + 1 : node.end_byte - 1]):
            self.is_understood = False
        return node.end_byte, [self._script(node.children[1:-1])]

    def _check_continuations(self, root: Node) -> None:
        """To bash, a line that is continued with no blank goes on in the middle of a word or an operator."""
        for found in islice(_JOINED_LINES.finditer(self._text), _MOST_WORDS):
            around = root.descendant_for_byte_range(*found.span())
            self.is_understood &= around is not None and around.type in _QUOTED

    def _check_comment(self, node: Node) -> None:
        before = self._text[max(0, node.start_byte - 2) : node.start_byte]
        self.is_understood &= not before or (before[-1] in " \t\n;&|(" and not before.startswith("\\"))

    def _source_of(self, node: Node) -> str:
        return self._text[node.start_byte : node.end_byte]


def _statements_in(node: Node) -> Iterator[Node]:
    stack = node.children[::-1]
    while stack:
        if (child := stack.pop()).type in _STATEMENTS:
            yield child
        else:
            stack += reversed(child.children)

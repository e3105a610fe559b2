"""R's expression grammar, from text to a tree. Nothing here evaluates anything."""

import functools
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import lark

from pyimpl.errors import FormulaError

from . import nodes
from .limits import MAX_CHARACTERS, MAX_DEPTH
from .nodes import Node

# One rule for each of R's levels of precedence, from the loosest to the tightest.
GRAMMAR = rf"""
?start: either | either TILDE either -> infix | TILDE either -> prefix
?either: both | both (OR both)+ -> infix
?both: negation | negation (AND negation)+ -> infix
?negation: comparison | NOT negation -> prefix
?comparison: sum | sum COMPARE sum -> infix
?sum: product | product (SIGN product)+ -> infix
?product: special | special (TIMES special)+ -> infix
?special: colon | colon (SPECIAL colon)+ -> infix
?colon: signed | signed (COLON signed)+ -> infix
?signed: power | SIGN signed -> prefix
?power: atom | atom POWER signed -> infix
?atom: NAME -> name | BACKTICKED -> backticked | NUMBER -> number | STRING -> text
     | OPEN either ")" -> parentheses
     | NAME OPEN (argument ("," argument)*)? ")" -> call
argument: (NAME "=")? either

TILDE: "~"
OR: "||" | "|"
AND: "&&" | "&"
NOT: /!(?!=)/
COMPARE: "==" | "!=" | "<=" | ">=" | "<" | ">"
SIGN: "+" | "-"
TIMES: /\*(?!\*)/ | "/"
SPECIAL: "%in%" | "%%" | "%/%"
COLON: ":"
POWER: "^" | "**"
OPEN: "("
NAME: /{nodes.SYNTACTIC_NAME}/
BACKTICKED: /`(?:[^`\\]|\\.)+`/s
NUMBER: /(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?/
STRING: /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/s
%ignore /\s+/
"""

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_CONTEXT = 60
_HINTS = {
    "=": "write == to compare, and give options such as random= or family= outside the formula",
    "~": "a formula has one ~, and a random term is written + (1 | g)",
    "$": "name the column alone, without its table",
    ",": "a random term is written + (1 | g), and other options go outside the formula",
    **dict.fromkeys(["and", "or", "AND", "OR"], "write & for and, and | for or"),
    **dict.fromkeys(["<", "<=", ">", ">="], "compare two values at a time, as in 1 < x & x < 9"),
    **dict.fromkeys("`\"'", "close the quotation"),
}


class Mistake(FormulaError):
    """A fault at one token. `pointing_into` adds the text that holds it."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


@contextmanager
def pointing_into(text: str) -> Iterator[None]:
    """Turn a `Mistake` into an error that shows `text` with a caret under the token."""
    try:
        yield
    except Mistake as mistake:
        start = max(0, mistake.position - _CONTEXT)
        excerpt = text[start : mistake.position + _CONTEXT]
        shown = "".join(letter if letter.isprintable() else " " for letter in excerpt)
        caret = " " * (mistake.position - start) + "^"
        raise FormulaError(f"{mistake}\n  {shown}\n  {caret}") from None


def parse(text: str) -> Node:
    """The tree of an R expression or formula."""
    if len(text) > MAX_CHARACTERS:
        raise FormulaError(
            f"The expression has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}; "
            "shorten it."
        )
    try:
        tree: Any = _parser().parse(text)
    except lark.UnexpectedInput as error:
        raise _describe(error, text) from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children]
    if level:
        raise Mistake(
            f"The expression is nested more than {MAX_DEPTH} deep; simplify it.", level[0].position
        )
    return tree


def _describe(error: lark.UnexpectedInput, text: str) -> Mistake:
    position = error.pos_in_stream or 0
    found = text[position : position + 1]
    if isinstance(error, lark.UnexpectedToken):
        if error.token.type == "$END":
            remedy = "close the parenthesis" if text.count("(") > text.count(")") else "complete it"
            return Mistake(f"The expression ends too soon; {remedy}.", len(text.rstrip()))
        found = str(error.token)
    hint = _HINTS.get(
        found, "check the operators and parentheses, and put backticks round an unusual name"
    )
    return Mistake(f"Unexpected {found!r}; {hint}.", position)


def _unquote(token: lark.Token) -> str:
    def unescape(match: re.Match[str]) -> str:
        return chr(int(match[1], 16)) if match[1] else _ESCAPES.get(match[2], match[2])

    return re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", unescape, token[1:-1], flags=re.DOTALL)


@lark.v_args(inline=True)
class _Builder(lark.Transformer):
    """Makes a node as each rule is reduced, so that parsing never recurses."""

    def name(self, token: Any) -> Node:
        if token in nodes.TRUTHS:
            return nodes.Truth(nodes.TRUTHS[token], position=token.start_pos)
        return nodes.Name(str(token), position=token.start_pos)

    def backticked(self, token: Any) -> Node:
        return nodes.Name(_unquote(token), position=token.start_pos)

    def text(self, token: Any) -> Node:
        return nodes.Text(_unquote(token), position=token.start_pos)

    def number(self, token: Any) -> Node:
        value = float(token.rstrip("L"))
        if math.isinf(value):
            raise Mistake(f"The number {token} is too large; use a finite one.", token.start_pos)
        if token.isdigit() and value > 2**53 - 1:
            raise Mistake(
                f"The number {token} has too many digits to be exact; put an identifier in quotes.",
                token.start_pos,
            )
        return nodes.Number(value, position=token.start_pos)

    def parentheses(self, opening: Any, inner: Node) -> Node:
        return nodes.Parentheses(inner, position=opening.start_pos)

    def prefix(self, operator: Any, operand: Node) -> Node:
        return nodes.Prefix(str(operator), operand, position=operator.start_pos)

    def infix(self, *parts: Any) -> Node:
        operators = tuple("^" if token == "**" else str(token) for token in parts[1::2])
        return nodes.Infix(parts[::2], operators, position=parts[1].start_pos)

    def argument(self, *parts: Any) -> tuple[str, Node]:
        return (str(parts[0]) if len(parts) == 2 else "", parts[-1])

    def call(self, function: Any, _opening: Any, *arguments: tuple[str, Node]) -> Node:
        keywords = tuple(keyword for keyword, _ in arguments)
        values = tuple(value for _, value in arguments)
        return nodes.Call(str(function), values, keywords, position=function.start_pos)


@functools.cache
def _parser() -> lark.Lark:
    return lark.Lark(GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())

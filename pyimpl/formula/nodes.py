"""Expression trees, and their text as R prints it."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Node:
    """Part of an expression. `position` is its token's place in the text, for error messages."""

    position: int = field(default=0, compare=False, kw_only=True)

    @property
    def children(self) -> tuple["Node", ...]:
        return ()


@dataclass(frozen=True)
class Name(Node):
    name: str


@dataclass(frozen=True)
class Text(Node):
    value: str


@dataclass(frozen=True)
class Number(Node):
    value: float


@dataclass(frozen=True)
class Truth(Node):
    value: bool


@dataclass(frozen=True)
class Parentheses(Node):
    inner: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.inner,)


@dataclass(frozen=True)
class Prefix(Node):
    operator: str
    operand: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.operand,)


@dataclass(frozen=True)
class Infix(Node):
    """Operands joined from the left by operators of one precedence, so a long sum is not deep."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.operands

    def steps(self) -> Iterator[tuple[str, Node]]:
        """Each operator with the operand on its right."""
        return zip(self.operators, self.operands[1:], strict=True)


@dataclass(frozen=True)
class Call(Node):
    """A function's call. `keywords` has one entry for each argument, empty if it is positional."""

    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[str, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.arguments


Substitute = Callable[[Name | Text], str]

SYNTACTIC_NAME = r"(?:[^\W\d_]|\.(?!\d))[\w.]*"
TRUTHS = {"TRUE": True, "FALSE": False}
_UNSPACED = {"/", "^", ":", "%%", "%/%"}


def walk(node: Node) -> Iterator[Node]:
    """`node` and everything below it, from left to right."""
    yield node
    for child in node.children:
        yield from walk(child)


def columns_in(*nodes: Node) -> tuple[str, ...]:
    """The data columns that `nodes` use, in order of appearance."""
    names = (part.name for node in nodes for part in walk(node) if isinstance(part, Name))
    return tuple(dict.fromkeys(names))


def quote(leaf: Name | Text) -> str:
    """A name or a string as it is written in a formula."""
    if isinstance(leaf, Text):
        return json.dumps(leaf.value, ensure_ascii=False)
    if re.fullmatch(SYNTACTIC_NAME, leaf.name) and leaf.name not in TRUTHS:
        return leaf.name
    return "`" + re.sub(r"([`\\])", r"\\\1", leaf.name) + "`"


def render(node: Node, substitute: Substitute = quote) -> str:
    """R's text for `node`. `substitute` writes the leaves that hold a user's own text."""
    parts = [render(child, substitute) for child in node.children]
    match node:
        case Name() | Text():
            return substitute(node)
        case Number(value):
            return format_number(value)
        case Truth(value):
            return "TRUE" if value else "FALSE"
        case Prefix(operator):
            return operator + parts[0]
        case Infix(_, operators):
            joints = [joint if joint in _UNSPACED else f" {joint} " for joint in operators]
            return "".join(part + joint for part, joint in zip(parts, [*joints, ""], strict=True))
        case Call(function, _, keywords):
            pairs = zip(keywords, parts, strict=True)
            return f"{function}({', '.join(f'{key} = {x}' if key else x for key, x in pairs)})"
    return f"({parts[0]})"


def plain_name(node: Node) -> str:
    """A column's own name, without backticks, or else the expression's text."""
    return node.name if isinstance(node, Name) else render(node)


def format_number(value: float) -> str:
    """The shorter of fixed and scientific notation, as R chooses."""
    fixed = np.format_float_positional(value, trim="-")
    scientific = np.format_float_scientific(value, trim="-")
    return fixed if len(fixed) <= len(scientific) and value < 2**53 else scientific

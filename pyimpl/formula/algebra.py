"""Wilkinson and Rogers' algebra of model terms, with R's order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .limits import MAX_TERMS
from .nodes import Infix, Name, Node, Number, Parentheses, Prefix, Substitute, quote, render
from .syntax import Mistake

# A term is a set of variables, held as the bits of their places in order of first appearance.
_Term = int


@dataclass(frozen=True)
class Terms:
    """Model terms in R's order: main effects, then pairs, and so on."""

    intercept: bool
    terms: tuple[tuple[Node, ...], ...]

    @property
    def variables(self) -> tuple[Node, ...]:
        return tuple(dict.fromkeys(variable for term in self.terms for variable in term))


def render_terms(terms: Terms, substitute: Substitute = quote) -> str:
    """R's text for `terms`, starting with 1 or 0."""
    labels = [":".join(render(part, substitute) for part in term) for term in terms.terms]
    return " + ".join([str(int(terms.intercept)), *labels])


def is_bar(node: Node) -> bool:
    return isinstance(node, Infix) and node.operators[0] in ("|", "||")


def expand(node: Node, dot: Sequence[str] = ()) -> tuple[Terms, tuple[Node, ...]]:
    """The terms of a formula's right side, and every variable named, even if it was removed.

    `dot` lists the columns for which "." stands.
    """
    expansion = _Expansion(dot)
    found = sorted(expansion.terms(node, adding=True), key=int.bit_count)
    variables = tuple(expansion.places)
    terms = tuple(
        tuple(variables[place] for place in range(term.bit_length()) if term >> place & 1)
        for term in found
    )
    return Terms(expansion.intercept, terms), variables


class _Expansion:
    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.intercept = True
        self.places: dict[Node, int] = {}

    def terms(self, node: Node, adding: bool) -> list[_Term]:
        match node:
            case Number(0 | 1 as value):
                self.intercept = bool(value) == adding
                return []
            case Name(".") if self.dot:
                names = (Name(name, position=node.position) for name in self.dot)
                return _distinct(map(self._variable, names), node)
            case Parentheses(inner):
                return [self._variable(inner)] if is_bar(inner) else self.terms(inner, adding)
            case Prefix("+", operand):
                return self.terms(operand, adding)
            case Prefix("-", operand):
                self.terms(operand, not adding)
                return []
            case Infix((base, exponent), ("^",)):
                return _power(self.terms(base, adding), exponent)
            case Infix() if is_bar(node):
                raise Mistake("A random term needs parentheses; write (1 | g).", node.position)
            case Infix(operands, operators) if set(operators) <= {"+", "-", "*", "/", ":", "%in%"}:
                left = self.terms(operands[0], adding)
                for operator, operand in node.steps():
                    right = self.terms(operand, adding != (operator == "-"))
                    left = _distinct(_combine(operator, left, right), operand)
                return left
            case Infix() | Prefix():
                raise Mistake(
                    f"{render(node)} is not a model term; write I({render(node)}).", node.position
                )
        return [self._variable(node)]

    def _variable(self, node: Node) -> _Term:
        return 1 << self.places.setdefault(node, len(self.places))


def _combine(operator: str, left: list[_Term], right: list[_Term]) -> Iterable[_Term]:
    if operator == "-":
        removed = set(right)
        yield from (term for term in left if term not in removed)
    if operator in ("+", "*", "/"):
        yield from left
    if operator in ("+", "*"):
        yield from right
    if operator in (":", "*"):
        yield from (first | second for first in left for second in right)
    if operator in ("/", "%in%"):
        outer, inner = (left, right) if operator == "/" else (right, left)
        everything = 0
        for term in outer:
            everything |= term
        yield from (term | everything for term in inner)


def _power(base: list[_Term], exponent: Node) -> list[_Term]:
    if not (isinstance(exponent, Number) and exponent.value.is_integer() and exponent.value >= 1):
        raise Mistake(
            f"Terms cannot be crossed to the power {render(exponent)}; "
            "give a whole number, or put arithmetic inside I().",
            exponent.position,
        )
    terms = base
    for _ in range(min(int(exponent.value), len(base)) - 1):
        terms, previous = _distinct(_combine(":", base, terms), exponent), terms
        if terms == previous:
            break
    return terms


def _distinct(terms: Iterable[_Term], node: Node) -> list[_Term]:
    seen: dict[_Term, None] = {}
    for term in terms:
        seen[term] = None
        if len(seen) > MAX_TERMS:
            raise Mistake(
                f"The formula expands to more than {MAX_TERMS:,} terms; ask for fewer.",
                node.position,
            )
    return list(seen)

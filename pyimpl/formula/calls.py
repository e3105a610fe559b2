"""The functions that an expression may call, and the check that it calls no others."""

import difflib
from collections.abc import Collection, Iterable

import numpy as np

from .nodes import Call, Infix, Name, Node, Number, Prefix, Text, Truth, quote, render
from .syntax import Mistake

ELEMENTWISE = {
    "abs": np.abs,
    "ceiling": np.ceil,
    "cos": np.cos,
    "exp": np.exp,
    "expm1": np.expm1,
    "floor": np.floor,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "sin": np.sin,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
}
SUMMARIES = ("mean", "median", "sd", "min", "max")
FACTOR_MAKERS = ("factor", "as.factor", "ordered", "relevel")

# Each function's parameters in R's order. Those after "?" are optional, those after "*" by name.
SIGNATURES = {
    **dict.fromkeys([*ELEMENTWISE, "I", "as.factor", "as.numeric", "is.na"], "x"),
    **dict.fromkeys(SUMMARIES, "x ? * na.rm"),
    "factor": "x ? levels labels",
    "ordered": "x ? levels labels",
    "relevel": "x ref",
    "ifelse": "test yes no",
    "log": "x ? base",
    "pmax": "x y",
    "pmin": "x y",
    "poly": "x degree ? * raw",
    "round": "x ? digits",
    "scale": "x ? center scale",
}
_TERM_SIGNATURES = {"s": "x ? * k bs by fx", "offset": "object", "cbind": "successes failures"}
_FLAGS = {"na.rm", "raw", "center", "scale"}
_REFUSALS = {
    **dict.fromkeys(["te", "ti", "t2"], "is not supported; use one s() for each covariate"),
    **dict.fromkeys(["bs", "ns", "rcs"], 'is not supported; use s(x, bs="cr", k=5, fx=TRUE)'),
    **dict.fromkeys(["s", "offset"], "must be a term of its own; add it to the formula with +"),
    **dict.fromkeys(["C", "as.character"], "is not supported; write factor()"),
    "as.integer": "is not supported; write as.numeric() or floor()",
    "c": "can only follow %in%, levels= or labels=; remove it",
    "cbind": "can only be the response; move it to the left of ~",
    "cut": 'is not supported; write ifelse(x < 20, "young", ifelse(x < 35, "middle", "old"))',
    "interaction": "is not supported; write a:b",
}


def bind(call: Call) -> dict[str, Node]:
    """A call's arguments by their parameters' names."""
    words = (SIGNATURES.get(call.function) or _TERM_SIGNATURES[call.function]).split()
    parameters = [word for word in words if word not in "?*"]
    usage = f"{call.function}() takes {', '.join(parameters)}"
    bound: dict[str, Node] = {}
    pairs = list(zip(call.keywords, call.arguments, strict=True))
    for keyword, argument in pairs:
        if keyword in bound or (keyword and keyword not in parameters):
            fault = "is given twice" if keyword in bound else "is not supported"
            raise Mistake(f"The argument {keyword}= {fault}; {usage}.", argument.position)
        if keyword:
            bound[keyword] = argument
    free = (word for word in _before("*", words) if word != "?" and word not in bound)
    for argument in (argument for keyword, argument in pairs if not keyword):
        if (parameter := next(free, None)) is None:
            raise Mistake(f"There are too many arguments; {usage}.", argument.position)
        bound[parameter] = argument
    for parameter in _before("?", words):
        if parameter not in bound:
            raise Mistake(f"The argument {parameter} is missing; {usage}.", call.position)
    return bound


def _before(mark: str, words: list[str]) -> list[str]:
    return words[: words.index(mark)] if mark in words else words


def check_expression(node: Node, columns: Collection[str]) -> None:
    """Refuse any unknown column, function, argument or operator in `node`."""
    parts: Iterable[Node] = node.children
    match node:
        case Name("NA") if "NA" not in columns:
            raise Mistake("NA is not supported; test for it with is.na().", node.position)
        case Infix((Name(left), Name(name) as right), ("==" | "!=",)) if (
            left in columns and name not in columns
        ):
            raise Mistake(f"There is no column {name!r}; put a label in quotes.", right.position)
        case Name(name) if name not in columns:
            raise Mistake(unknown_column(name, columns, in_formula=True), node.position)
        case Call(function) if function not in SIGNATURES:
            refusal = _REFUSALS.get(function, "is not supported; compute it as a column first")
            raise Mistake(f"{function}() {refusal}.", node.position)
        case Call():
            parts = [part for key, part in bind(node).items() if not _is_constant(key, part)]
        case Infix(operands, operators):
            if {":", "~"} & set(operators):
                raise Mistake(
                    f"{operators[0]!r} has no meaning inside a variable; use * for a product.",
                    node.position,
                )
            parts = [operands[0]]
            for operator, operand in node.steps():
                if operator == "%in%":
                    constants(operand)
                else:
                    parts.append(operand)
        case Prefix("~"):
            raise Mistake("'~' has no meaning here; remove it.", node.position)
    for part in parts:
        check_expression(part, columns)


def _is_constant(parameter: str, argument: Node) -> bool:
    """Whether `parameter` takes a constant; if it does, `argument` is checked to be one."""
    if parameter in _FLAGS:
        flag(argument)
    elif parameter in ("levels", "labels"):
        constants(argument)
    elif parameter == "ref":
        constant(argument)
    elif parameter in ("degree", "digits"):
        whole_number(argument)
    else:
        return False
    return True


def unknown_column(name: str, columns: Collection[str], *, in_formula: bool = False) -> str:
    """A sentence on a column that is not there, with the likeliest one that is."""
    folded = {column.casefold(): column for column in columns}
    if close := difflib.get_close_matches(name.casefold(), folded, n=1):
        meant = quote(Name(folded[close[0]])) if in_formula else repr(folded[close[0]])
        return f"There is no column {name!r}; did you mean {meant}?"
    return f"There is no column {name!r}; the data have {listing(columns) or 'none'}."


def listing(labels: Collection[str], limit: int = 12) -> str:
    """The first few labels, quoted, for a message."""
    shown = ", ".join(repr(label) for label, _ in zip(labels, range(limit), strict=False))
    return shown + (f" and {len(labels) - limit:,} more" if len(labels) > limit else "")


def constant(node: Node) -> float | str:
    match node:
        case Number(value) | Text(value) | Truth(value):
            return value
        case Prefix("-", Number(value)):
            return -value
    raise Mistake(f"{render(node)} is not a constant; give a number or a string.", node.position)


def constants(node: Node) -> list[float | str]:
    """The values of `c(...)`, of a range such as `1:5`, or of one constant."""
    match node:
        case Call("c", arguments, keywords) if arguments and not any(keywords):
            return [value for argument in arguments for value in constants(argument)]
        case Infix((first, last), (":",)):
            start, stop = whole_number(first), whole_number(last)
            if abs(stop - start) > 10_000:
                raise Mistake("A range may hold 10,000 values; compare its ends.", node.position)
            step = 1 if stop >= start else -1
            return [float(value) for value in range(start, stop + step, step)]
    return [constant(node)]


def whole_number(node: Node) -> int:
    value = constant(node)
    if not (isinstance(value, float) and value.is_integer()):
        raise Mistake(f"{render(node)} is not a whole number; give one.", node.position)
    return int(value)


def flag(node: Node) -> bool:
    match node:
        case Truth(value):
            return value
        case Name("T" | "F" as letter):
            raise Mistake(
                f"Write {'TRUE' if letter == 'T' else 'FALSE'} in full, not {letter}.",
                node.position,
            )
    raise Mistake(f"{render(node)} is neither TRUE nor FALSE; give one of them.", node.position)

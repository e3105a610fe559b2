"""A formula sorted into its response and its parametric, smooth, random and offset terms."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from pyimpl.errors import FormulaError
from pyimpl.smooths import SMALLEST_SIZE

from .algebra import Terms, expand, is_bar
from .calls import FACTOR_MAKERS, bind, check_expression, constant, flag, whole_number
from .limits import MAX_BASIS_SIZE, MAX_RANDOM_TERMS
from .nodes import (
    Call,
    Infix,
    Name,
    Node,
    Parentheses,
    Prefix,
    columns_in,
    plain_name,
    render,
    walk,
)
from .syntax import Mistake, parse, pointing_into

DEFAULT_BASIS_SIZE = 10


@dataclass(frozen=True)
class SmoothSpec:
    """What one s() asks for."""

    covariate: Node
    k: int
    basis: str
    by: Node | None
    fixed_df: bool

    @property
    def name(self) -> str:
        """The covariate's name, which is its key in `knots=`."""
        return plain_name(self.covariate)

    @property
    def label(self) -> str:
        return f"s({render(self.covariate)})"


@dataclass(frozen=True)
class RandomSpec:
    """Correlated effects for each level of the interaction of the `grouping` variables."""

    effects: Terms
    grouping: tuple[Node, ...]
    factor: str
    label: str = ""


@dataclass(frozen=True)
class Formula:
    """A checked formula: it names only the data's columns and the functions that we provide."""

    response: Node
    fixed: Terms
    smooths: tuple[SmoothSpec, ...]
    random: tuple[RandomSpec, ...]
    offsets: tuple[Node, ...]

    @property
    def outcomes(self) -> tuple[Node, ...]:
        """The response, or the two arguments of its cbind()."""
        is_pair = isinstance(self.response, Call) and self.response.function == "cbind"
        return self.response.children if is_pair else (self.response,)

    @property
    def covariates(self) -> tuple[Node, ...]:
        """The variables that make columns, fixed or random."""
        smoothed = [node for s in self.smooths for node in (s.covariate, s.by) if node is not None]
        slopes = [node for term in self.random for node in term.effects.variables]
        return tuple(dict.fromkeys([*self.fixed.variables, *smoothed, *slopes]))

    @property
    def groupings(self) -> tuple[Node, ...]:
        return tuple(dict.fromkeys(node for term in self.random for node in term.grouping))

    @property
    def variables(self) -> tuple[Node, ...]:
        everything = [*self.outcomes, *self.covariates, *self.offsets, *self.groupings]
        return tuple(dict.fromkeys(everything))

    @property
    def columns(self) -> tuple[str, ...]:
        return columns_in(*self.variables)

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The columns that the formula wraps in factor() or its like."""
        parts = [part for variable in self.variables for part in walk(variable)]
        calls = [part for part in parts if isinstance(part, Call)]
        wrapped = [bind(call)["x"] for call in calls if call.function in FACTOR_MAKERS]
        return columns_in(*(node for node in wrapped if isinstance(node, Name)))


def parse_formula(text: str, columns: Iterable[object]) -> Formula:
    """Read an R formula on a table that has these `columns`."""
    if not isinstance(text, str):
        raise FormulaError(f"The formula is a {type(text).__name__}; give text such as 'y ~ x'.")
    names = dict.fromkeys(name for name in columns if isinstance(name, str))
    with pointing_into(text):
        match tree := parse(text):
            case Infix((response, right), ("~",)):
                return _sort_terms(response, right, names)
            case Prefix("~"):
                raise Mistake("The formula has no response; name it before the ~.", tree.position)
        raise Mistake("The formula has no ~; write it as response ~ terms.")


def _sort_terms(response: Node, right: Node, columns: Collection[str]) -> Formula:
    explained = columns_in(response)
    expanded, mentioned = expand(right, dot=[name for name in columns if name not in explained])
    fixed, smooths, offsets = [], [], []
    random: list[RandomSpec] = []
    for term in expanded.terms:
        special = next(filter(_is_special, term), None)
        if special is None:
            if term == (response,):
                raise Mistake(
                    f"{render(response)} is on both sides of ~; remove it from the right.",
                    term[0].position,
                )
            fixed.append(term)
        elif len(term) > 1:
            raise Mistake(
                f"{render(special)} cannot be part of an interaction; add it with +, "
                "and use s(x, by=f) for a curve in each group.",
                special.position,
            )
        elif isinstance(special, Infix):
            random.extend(_random_specs(special))
            _check_random_count(len(random), special)
        elif isinstance(special, Call) and special.function == "s":
            smooths.append(_smooth_spec(special))
        elif isinstance(special, Call):
            offsets.append(bind(special)["object"])
    if isinstance(response, Call) and response.function == "cbind":
        bind(response)
        response = replace(response, keywords=("", ""))
    formula = Formula(
        response,
        Terms(expanded.intercept, tuple(fixed)),
        _distinct_smooths(smooths),
        _labelled(random),
        tuple(offsets),
    )
    for variable in [*formula.variables, *(node for node in mentioned if not _is_special(node))]:
        check_expression(variable, columns)
        if not columns_in(variable) and variable not in offsets:
            raise Mistake(
                f"{render(variable)} names no column; remove it, or use backticks for a name.",
                variable.position,
            )
    return formula


def _is_special(node: Node) -> bool:
    return is_bar(node) or (isinstance(node, Call) and node.function in ("s", "offset"))


def _smooth_spec(call: Call) -> SmoothSpec:
    if call.keywords.count("") > 1:
        raise Mistake(
            f"{render(call)} is not supported: a smooth has one covariate; "
            "use one s() for each, and name other arguments, as in k=10.",
            call.position,
        )
    given = bind(call)
    basis = str(constant(given["bs"])) if "bs" in given else "tp"
    if basis not in SMALLEST_SIZE:
        remedy = "write (1 | g)" if basis == "re" else 'use "tp", "cr" or "cc"'
        raise Mistake(f"bs={render(given['bs'])} is not supported; {remedy}.", given["bs"].position)
    k = whole_number(given["k"]) if "k" in given else -1
    if k != -1 and not SMALLEST_SIZE[basis] <= k <= MAX_BASIS_SIZE:
        raise Mistake(
            f"k={render(given['k'])} is out of range; "
            f"choose from {SMALLEST_SIZE[basis]} to {MAX_BASIS_SIZE}.",
            given["k"].position,
        )
    fixed_df = "fx" in given and flag(given["fx"])
    size = DEFAULT_BASIS_SIZE if k == -1 else k
    return SmoothSpec(given["x"], size, basis, given.get("by"), fixed_df)


def _distinct_smooths(smooths: list[SmoothSpec]) -> tuple[SmoothSpec, ...]:
    seen: dict[tuple[Node, Node | None], SmoothSpec] = {}
    for smooth in smooths:
        if seen.setdefault((smooth.covariate, smooth.by), smooth) != smooth:
            raise Mistake(f"{smooth.label} is given twice; keep one.", smooth.covariate.position)
    return tuple(seen.values())


def _random_specs(bar: Infix) -> Iterator[RandomSpec]:
    if len(bar.operands) > 2:
        raise Mistake("A random term has one bar; write (1 | g) + (1 | h).", bar.position)
    effects, _ = expand(bar.operands[0])
    if not (effects.intercept or effects.terms):
        raise Mistake(f"({render(bar)}) has no effects; write 1 for an intercept.", bar.position)
    if nested := next(filter(is_bar, effects.variables), None):
        raise Mistake("A random term cannot hold another; add each with +.", nested.position)
    blocks = [effects]
    if bar.operators == ("||",):
        blocks = [Terms(True, ())] * effects.intercept + [Terms(False, (t,)) for t in effects.terms]
    for grouping, factor in _groupings(bar.operands[1]):
        yield from (RandomSpec(block, grouping, factor) for block in blocks)


def _groupings(node: Node) -> list[tuple[tuple[Node, ...], str]]:
    """The grouping factors right of a bar, outermost first, each with lme4's label."""
    match node:
        case Parentheses(inner):
            return _groupings(inner)
        case Infix(operands, operators) if set(operators) == {"/"}:
            found = _groupings(operands[0])
            for operand in operands[1:]:
                outer, label = found[-1]
                found += [(inner + outer, f"{name}:{label}") for inner, name in _groupings(operand)]
                _check_random_count(len(found), operand)
            return found
        case Infix(operands, operators) if set(operators) == {":"}:
            parts = [_groupings(operand) for operand in operands]
            if all(len(part) == 1 for part in parts):
                variables = tuple(variable for part in parts for variable in part[0][0])
                return [(variables, ":".join(part[0][1] for part in parts))]
        case Name() | Call():
            return [((node,), plain_name(node))]
    raise Mistake(
        f"{render(node)} is not a grouping factor; write g, g:h or g/h, "
        "or (1 | g) + (1 | h) for crossed factors.",
        node.position,
    )


def _check_random_count(count: int, node: Node) -> None:
    if count > MAX_RANDOM_TERMS:
        raise Mistake(
            f"The formula has more than {MAX_RANDOM_TERMS} random terms; ask for fewer.",
            node.position,
        )


def _labelled(terms: list[RandomSpec]) -> tuple[RandomSpec, ...]:
    """Distinct terms, labelled g, g.1, g.2 on each factor; an intercept gets the plain label."""
    first: dict[frozenset[Node], RandomSpec] = {}
    distinct: dict[RandomSpec, str] = {}
    for term in terms:
        same_factor = first.setdefault(frozenset(term.grouping), term)
        distinct[replace(same_factor, effects=term.effects)] = ""
    factors = {term.factor for term in distinct}
    uses: Counter[str] = Counter()
    for term in sorted(distinct, key=lambda term: not term.effects.intercept):
        while uses[term.factor] and f"{term.factor}.{uses[term.factor]}" in factors:
            uses[term.factor] += 1
        distinct[term] = f"{term.factor}.{uses[term.factor]}" if uses[term.factor] else term.factor
        uses[term.factor] += 1
    return tuple(replace(term, label=label) for term, label in distinct.items())

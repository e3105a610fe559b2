import pytest

from pyimpl.errors import FormulaError
from pyimpl.formula import parse_formula, render, render_terms
from pyimpl.formula.syntax import parse

COLUMNS = ["y", "a", "b", "c", "g", "h", "birthweight", "birth.order", "a b"]


def terms(right):
    return render_terms(parse_formula(f"y ~ {right}", COLUMNS).fixed)


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("I(a**2/b*-c)", "I(a^2/b * -c)"),
        ("log(birth.order+.001)", "log(birth.order + 0.001)"),
        ("f(100000,0.0001,5L,k='x\"')", 'f(1e+05, 1e-04, 5, k = "x\\"")'),
        ("`a`+`a b`", "a + `a b`"),
    ],
)
def test_expressions_print_as_in_r(text, printed):
    assert render(parse(text)) == printed


def test_a_substitute_replaces_all_of_the_users_text():
    tree = parse('I(`a b` == "x\\"); stop(") + log(c)')
    assert render(tree, lambda leaf: type(leaf).__name__) == "I(Name == Text) + log(Name)"


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("a*b + c", "1 + a + b + c + a:b"),
        ("b:a + a", "1 + a + b:a"),
        ("(a + b + c)^2 - a:c", "1 + a + b + c + a:b + b:c"),
        ("a/b/c", "1 + a + a:b + a:b:c"),
        ("c %in% (a + b)", "1 + c:a:b"),
        ("-1 + a", "0 + a"),
        ("0 + a + 1", "1 + a"),
        (". - g - h - birthweight - birth.order", "1 + a + b + c + `a b`"),
        ("+".join(["a"] * 3000), "1 + a"),
    ],
    ids=lambda text: text[:20],
)
def test_terms_expand_in_rs_order(right, expected):
    assert terms(right) == expected


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("(a | g) + (1 | h)", [("g", "1 + a"), ("h", "1")]),
        ("(a || g)", [("g", "1"), ("g.1", "0 + a")]),
        ("(0 + a | g) + (1 | g) + (1 | g)", [("g.1", "0 + a"), ("g", "1")]),
        ("(1 | g/h/c)", [("g", "1"), ("h:g", "1"), ("c:h:g", "1")]),
        ("(1 | g:h) + (1 | h:g)", [("g:h", "1")]),
    ],
)
def test_random_terms_expand_and_have_distinct_labels(right, expected):
    random = parse_formula(f"y ~ {right}", COLUMNS).random
    assert [(term.label, render_terms(term.effects)) for term in random] == expected


@pytest.mark.parametrize(
    ("formula", "message", "token"),
    [
        ("y ~ a + birthwieght", "did you mean birthweight?", "birthwieght"),
        ("y ~ a - bb", "no column 'bb'", "bb"),
        ("y ~ a + * b", "Unexpected '*'", "*"),
        ("y ~ a + te(b, c)", "te() is not supported", "te("),
        ("y ~ s(a, b)", "one covariate", "s("),
        ("y ~ s(a, bs='ps')", 'bs="ps" is not supported', "'ps'"),
        ("y ~ s(g, bs='re')", "write (1 | g)", "'re'"),
        ("y ~ s(a, m=1)", "m= is not supported", "1"),
        ("y ~ s(a, k=1e9)", "from 3 to 500", "1e9"),
        ("y ~ s(a):b", "cannot be part of an interaction", "s("),
        ("y ~ a + 1 | g", "needs parentheses", "|"),
        ("y ~ a > 2", "write I(a > 2)", ">"),
        ("y ~ a, random = ~1 | g", "(1 | g)", ","),
        ("y ~ I(system('ls'))", "system() is not supported", "system"),
        ("y ~ a + y", "both sides", "y"),
        ("~ a", "no response", "~"),
    ],
)
def test_an_error_names_its_cause_and_points_at_its_token(formula, message, token):
    with pytest.raises(FormulaError) as raised:
        parse_formula(formula, COLUMNS)
    sentence, shown, caret = str(raised.value).split("\n")
    assert message in sentence
    assert shown[caret.index("^") :].startswith(token)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("(" * 5000 + "x0" + ")" * 5000, "nested more than 50"),
        ("-" * 5000 + "x0", "nested more than 50"),
        (".^40", "more than 2,000 terms"),
        ("x0+" * 10_000 + "x0", "limit of 20,000"),
        ("(1|" + "x0/" * 6000 + "x0)", "more than 100 random terms"),
        ("(x0*x1*x2*x3*x4*x5*x6 || x7)", "more than 100 random terms"),
    ],
    ids=["parentheses", "signs", "terms", "length", "nesting", "slopes"],
)
def test_a_huge_formula_is_refused(right, message):
    with pytest.raises(FormulaError, match=message):
        parse_formula(f"y ~ {right}", ["y", *(f"x{j}" for j in range(40))])

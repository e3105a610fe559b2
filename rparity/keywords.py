"""The estimators name their keywords in messages; on the command line those are options."""

import re

# Each of these keywords is the option of the same name, in every command that passes it on.
KEYWORDS = (
    *("family", "random", "method", "reml", "dispersion", "weights", "knots"),
    *("prior", "sampler", "seed", "chains", "iterations", "burn_in", "thin"),
    *("bounds", "missing", "keep_outliers", "max_components", "criterion", "bin_width", "samples"),
    *("pairs", "prevalence", "variance", "replicates", "jobs"),
    *("size", "repetitions", "calibration_size", "within_between"),
)
_LITERAL = r"""True\b|"[^"\n]*"|'[^'\n]*'|\[[^]\n]*\]|\([^)\n]*\)|-?(?:inf|nan|\d[\w.+-]*(?<!\.))"""
_QUOTATION = r"""(?<![\w=])'[^'\n]*'|\w\([^)\n]*\)|\n  .*"""  # a value, a call, a formula's excerpt
_PATTERN = re.compile(rf"{_QUOTATION}|(?<![\w-])({'|'.join(KEYWORDS)})=({_LITERAL}|(?![\w=]))")


def as_options(message: str) -> str:
    """`message` with --method pql for method="pql", and so on. What it quotes is left alone."""
    return _PATTERN.sub(_respell, message)


def _respell(match: re.Match[str]) -> str:
    keyword, value = match.groups()
    if keyword is None:
        return match[0]
    option = "--" + keyword.replace("_", "-")
    if value in ("", "True"):
        return option
    items = value.strip("\"'[]()").split(", ")
    if value.startswith("["):  # a list is an option that is repeated
        return " ".join(f"{option} {item}" for item in items)
    return " ".join([option, *items])

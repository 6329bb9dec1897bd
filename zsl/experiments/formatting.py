"""How metrics and tables are written."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from zsl.outputs import MARK

PERCENTAGES = {
    "mau": "MAU",
    "recall": "recall",
    "seen_stolen": "seen stolen",
    "u": "U",
    "s": "S",
    "h": "H",
    "accuracy": "accuracy",
    "mean_class_accuracy": "mean class accuracy",
    "base": "base",
    "new": "new",
}
AREAS = "auc", "ausuc"
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {mark: f"${mark}$" for mark in "<>|"} | {mark: f"\\{mark}" for mark in "&%$#_{}"} | {"[": "{[}"}


def heading_of(metric: str) -> str:
    return (
        f"{PERCENTAGES[metric]} %" if metric in PERCENTAGES else metric.upper() if metric in AREAS else metric
    )


def formatted(metric: str, value: float | None, spread: float | None = None, signed: bool = False) -> str:
    """`61.8 ± 4.0`, in the metric's unit. What was not measured is left out."""
    if value is None or math.isnan(value):
        return ""
    factor, digits = (100, ".1f") if metric in PERCENTAGES else (1, ".3f" if metric in AREAS else ".3g")
    text = format(factor * value, "+" * signed + digits)
    return text if spread is None or math.isnan(spread) else f"{text} ± {factor * spread:{digits}}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def markdown_text(text: str) -> str:
    """Users' text, escaped so that it is no markup."""
    return re.sub(r"([\\`*\[\]]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text).replace("<", "&lt;")


def markdown_page(sections: Mapping[str, str]) -> str:
    """Each section between comments that name it."""
    marked = (
        f"<!-- {name}:start -->\n\n{text.strip()}\n\n<!-- {name}:end -->\n" for name, text in sections.items()
    )
    return "\n".join([f"<!-- {MARK} -->\n", *marked])


def latex_table(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """A `tabular` with booktabs' rules. The first `labels` columns are flush left."""
    first, *lines = (
        " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in (header, *rows)
    )
    begin = r"\begin{tabular}{" + "l" * labels + "r" * (len(header) - labels) + "}"
    return "\n".join([begin, r"\toprule", first, r"\midrule", *lines, r"\bottomrule", r"\end{tabular}"])


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """Aligned columns that are never wrapped or cut, however narrow the terminal."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(
            cell.ljust(widths[at]) if at < labels else cell.rjust(widths[at]) for at, cell in enumerate(line)
        ).rstrip()
        for line in lines
    )

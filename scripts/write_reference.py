"""`make docs`: write docs/api.md from the docstrings, and the table of parts in docs/saved_models.md."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from textwrap import dedent
from typing import Any

from zsl.experiments.pages import markdown_table, replace_section
from zsl.storage.homes import HOMES
from zsl.storage.parts import declaration_named

DOCS = Path(__file__).parents[1] / "docs"
PACKAGES = (
    *("zsl", "zsl.classification", "zsl.classification.baselines", "zsl.regression"),
    *("zsl.kernels", "zsl.features", "zsl.metrics"),
)
# The public methods, wherever a class has them. Those of every classifier are listed once.
OF_EVERY_CLASSIFIER = (
    *("fit", "predict_classifiers", "add_classes", "add_examples", "remove_classes", "rename_class"),
    *("classifier", "predict", "predict_proba", "extract", "estimate", "explain", "with_adjustment", "save"),
)
OTHERS = (
    *("fit", "forward", "decision_function", "predict", "predict_proba", "is_known", "adapted_to"),
    *("predict_model", "predict_parts", "predict_band", "updated", "suggest", "solve", "summary", "save"),
)
INTRODUCTION = """# API reference

`make docs` writes this page from the docstrings. These names keep working from one release to the next.
"""


def reference() -> str:
    from zsl.classification.model import ZeroShotEstimator
    from zsl.classification.pipeline import CalibratedClassifier

    blocks = [
        INTRODUCTION,
        "## Every classifier",
        *_described(ZeroShotEstimator, "model", OF_EVERY_CLASSIFIER),
        "### What `classifier()` returns",
        *_described(CalibratedClassifier, "chosen", OTHERS),
    ]
    listed = []
    for package in map(import_module, PACKAGES):
        blocks.append(f"## `{package.__name__}`")
        for name in sorted(package.__all__):
            member = getattr(package, name)
            if callable(member) and member not in listed:
                listed.append(member)
                classifier = inspect.isclass(member) and issubclass(member, ZeroShotEstimator)
                methods = ("tuning_report",) if classifier else OTHERS if package.__name__ == "zsl" else ()
                blocks += [f"### `{name}`", *_signature(name, member), *_described(member, name, methods)]
    return "\n\n".join(block.strip() for block in blocks if block.strip()) + "\n"


def stored_parts() -> str:
    rows = [[f"`{name}`", ", ".join(declaration_named(name).attributes)] for name in sorted(HOMES)]
    return markdown_table(["part", "fields"], rows)


def _described(member: Any, owner: str, methods: tuple[str, ...]) -> list[str]:
    blocks = [_markdown(inspect.getdoc(member) or "")]
    for name in methods:
        if inspect.isfunction(method := getattr(member, name, None)):
            blocks += [f"**`{_call(f'{owner}.{name}', method)}`**", _markdown(inspect.getdoc(method) or "")]
    return blocks


def _signature(name: str, member: Any) -> list[str]:
    plain = inspect.isclass(member) and (issubclass(member, BaseException) or hasattr(member, "_is_protocol"))
    return [] if plain and not inspect.isabstract(member) else [f"```python\n{_call(name, member)}\n```"]


def _call(name: str, function: Any) -> str:
    arguments = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in arguments if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def _markdown(docstring: str) -> str:
    """Sections such as `Args:` become lists, and `Example:` a block of code."""

    def section(match: re.Match[str]) -> str:
        title, body = match[1], dedent(match[2]).strip()
        if title == "Example":
            return f"```python\n{body}\n```\n"
        items = (" ".join(item.split()) for item in re.split(r"\n(?=\S)", body))
        named = r"`\1`:" if title != "References" else r"\1:"
        return f"{title}:\n\n" + "".join(
            f"- {re.sub(r'^([A-Za-z0-9_, ]+):', named, item)}\n" for item in items
        )

    return re.sub(
        r"^(\w+):\n((?: {4}.*(?:\n+|$))+)", lambda match: section(match) + "\n", docstring, flags=re.M
    )


if __name__ == "__main__":
    (DOCS / "api.md").write_text(reference(), "utf-8")
    replace_section(DOCS / "saved_models.md", "parts", stored_parts())

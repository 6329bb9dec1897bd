"""Copy measured tables into the manual: `python scripts/update_docs.py outputs/benchmark outputs/tables`.

A table stands between `<!-- name:start -->` and `<!-- name:end -->`, in the output and in the page alike.
A picture replaces the one of its name in docs/assets.
"""

import re
import shutil
import sys
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
SECTION = re.compile(r"<!-- (\S+):start -->.*?<!-- \1:end -->", re.DOTALL)


def update(docs: Path, output: Path) -> None:
    texts = (page.read_text("utf-8") for page in output.glob("*.md"))
    measured = {match[1]: match[0] for text in texts for match in SECTION.finditer(text)}
    for page in docs.rglob("*.md"):
        text = page.read_text("utf-8")
        page.write_text(SECTION.sub(lambda match: measured.get(match[1], match[0]), text), "utf-8")
    for picture in output.glob("*.png"):
        if (docs / "assets" / picture.name).exists():
            shutil.copyfile(picture, docs / "assets" / picture.name)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        update(DOCS, Path(folder))

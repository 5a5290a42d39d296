"""Check that each folder includes only those above it, and that heavy libraries stay in their folders."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ["base", "store", "aws", "format", "table", "plan", "exec", "ops", "report", "api"]
# The format layer is handed bytes: it makes no requests.
FORBIDDEN = {("format", "store"), ("format", "aws")}
HOME_OF_LIBRARY = {"aws": "aws", "arrow": "format", "parquet": "format"}
INCLUDE = re.compile(r'^#include [<"]([^>"]+)[>"]', re.MULTILINE)


def problems(root: Path) -> Iterator[str]:
    for path in sorted([*root.glob("src/lakepack/*/**/*.cc"), *root.glob("src/lakepack/*/**/*.h")]):
        layer = path.relative_to(root).parts[2]
        if layer not in LAYERS:
            yield f"{path}: {layer}/ is not a known layer"
            continue
        for included in INCLUDE.findall(path.read_text()):
            top, _, rest = included.partition("/")
            if top == "lakepack":
                public = "base" if rest == "error.h" else "api"
                other = rest.partition("/")[0] if "/" in rest else public
                allowed = other in LAYERS[: LAYERS.index(layer) + 1] and (layer, other) not in FORBIDDEN
            else:
                allowed = top != "cli" and HOME_OF_LIBRARY.get(top, layer) == layer
            if not allowed:
                yield f"{path}: {layer}/ may not include {included}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(__file__).parent.parent)) or 0)

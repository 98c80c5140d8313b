"""Checks that each layer includes only those above it in the table of docs/architecture.md.

    layers.py FILE...      from the top of the checkout
"""

import re
import sys
from pathlib import Path

PUBLIC = "include/collect"
# What a public header may include: its like, and the headers of C++ and of the system.
FIT_FOR_PUBLIC = re.compile(r"<(\w+|(collect|sys|linux)/\w+\.h)>")


def read_layers() -> list[str]:
    manual = Path("docs/architecture.md").read_text()
    return re.findall(r"^\| `((?:include|src)/\w+)` \|", manual, re.M)


def layer_of(path: Path) -> str:
    return "/".join(path.parts[:2])


def objection(path: Path, include: str, layers: list[str]) -> str | None:
    own, header = layer_of(path), Path(include[1:-1])
    if own == PUBLIC:
        return None if FIT_FOR_PUBLIC.fullmatch(include) else "is not fit for a public header"
    if ".." in header.parts:
        return "is a relative path, which hides its layer"
    used = layer_of("src" / header)
    if used in layers and layers.index(used) > layers.index(own):
        return f"is from {used}, which is below {own}"
    return None


def findings(path: Path, layers: list[str]) -> list[str]:
    if layer_of(path) not in layers:
        return [f"{path}: it is in none of the layers of docs/architecture.md"]
    found = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        include = re.match(r'\s*#\s*include\s*([<"].*?[>"])', line)
        if include and (reason := objection(path, include[1], layers)):
            found.append(f"{path}:{number}: {include[1]} {reason}")
    return found


def main(names: list[str]) -> int:
    layers = read_layers()
    sources = [Path(name) for name in names if name.endswith((".h", ".cpp"))]
    found = [finding for path in sources for finding in findings(path, layers)]
    for finding in found:
        print(finding)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

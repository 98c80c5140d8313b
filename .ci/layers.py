"""Checks each #include in src/ against the list in its folder's CMakeLists.txt, and those lists
against the rule that recording and reading never use each other.

    layers.py FILE...      from the top of the checkout
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

PUBLIC = Path("include/collect")
# What a public header may include: other public headers, and those of C++ and of the system.
FIT_FOR_PUBLIC = re.compile(r"<(\w+|(collect|sys|linux)/\w+\.h)>")
MAY_USE = {
    "common": {"common"},
    "recording": {"common", "recording"},
    "reading": {"common", "reading"},
    "top": {"common", "recording", "reading"},
}


@dataclass(frozen=True)
class Folder:
    half: str
    uses: list[str]


def read_folders() -> dict[str, Folder]:
    folders = {}
    for path in Path("src").rglob("CMakeLists.txt"):
        call = re.search(r"collect_folder\(HALF (\w+)\s*(?:USES([^A-Z)]*))?", path.read_text())
        if call:
            folders[str(path.parent.relative_to("src"))] = Folder(call[1], (call[2] or "").split())
    return folders


def folder_of(path: Path, folders: dict[str, Folder]) -> str | None:
    """`path` is relative to src/."""
    return next((str(parent) for parent in path.parents if str(parent) in folders), None)


def check_lists(folders: dict[str, Folder]) -> list[str]:
    return [f"src/{name}/CMakeLists.txt: a {folder.half} folder may not use {used}, "
            f"which is {folders[used].half if used in folders else 'no folder'}"
            for name, folder in folders.items() for used in folder.uses
            if used not in folders or folders[used].half not in MAY_USE[folder.half]]


def objection(own: str | None, include: str, folders: dict[str, Folder]) -> str | None:
    """`own` is None for a public header."""
    if own is None:
        return None if FIT_FOR_PUBLIC.fullmatch(include) else "is not fit for a public header"
    header = Path(include[1:-1])
    if ".." in header.parts:
        return "is a relative path, which hides its folder"
    used = folder_of(header, folders)
    if used not in (None, own, *folders[own].uses):
        return f"is from {used}, which src/{own}/CMakeLists.txt does not list"
    return None


def check_file(path: Path, folders: dict[str, Folder]) -> list[str]:
    own = None
    if path.parent != PUBLIC:
        own = folder_of(Path(*path.parts[1:]), folders)
        if own is None:
            return [f"{path}: its folder has no CMakeLists.txt that calls collect_folder"]
    found = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        include = re.match(r'\s*#\s*include\s*([<"].*?[>"])', line)
        if include and (reason := objection(own, include[1], folders)):
            found.append(f"{path}:{number}: {include[1]} {reason}")
    return found


def main(names: list[str]) -> int:
    folders = read_folders()
    found = check_lists(folders)
    for name in names:
        if name.endswith((".h", ".c", ".cpp")):
            found += check_file(Path(name), folders)
    for finding in found:
        print(finding)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

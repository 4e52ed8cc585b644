"""From what was typed after `--tools` to a module, and the folders that it is imported from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tools_app.refusal import Refusal

_RELATIVE_IMPORT = re.compile(rb"^from\s+\.", re.MULTILINE)


@dataclass(frozen=True)
class ProjectModule:
    # Its path from its root, such as shop/tools.py, which is the same on every machine.
    name: str
    module: str
    # None for a module that only the project's interpreter can find.
    file: Path | None
    roots: list[Path]

    @property
    def key(self) -> str:
        return f"python:{self.file or self.module}"

    def shown(self, file: str) -> str:
        path = Path(file)
        return next((path.relative_to(root).as_posix() for root in self.roots if root in path.parents), file)


def locate_all(given: Sequence[str], folder: Path) -> list[ProjectModule]:
    """Finds the module for each `--tools` value. Two of one name, from different projects, get their folders added."""
    targets = list({target.key: target for target in (locate(each, folder) for each in given)}.values())
    names = [target.name for target in targets]
    longer = [replace(each, name=f"{each.roots[0].name}/{each.name}") for each in targets]
    if len({each.name for each in longer}) < len(longer):
        longer = [replace(each, name=str(each.file)) for each in targets]
    return [
        long if names.count(short.name) > 1 else short for short, long in zip(targets, longer, strict=True)
    ]


def locate(given: str, folder: Path) -> ProjectModule:
    path = folder / Path(given).expanduser()
    is_dotted = all(map(str.isidentifier, given.split("."))) and not given.endswith(".py")
    stems = [root.joinpath(*given.split(".")) for root in (folder, folder / "src")] if is_dotted else []
    files = [
        path,
        path / "__init__.py",
        *(each for stem in stems for each in (Path(f"{stem}.py"), stem / "__init__.py")),
    ]
    if file := next((each for each in files if each.is_file() and each.suffix == ".py"), None):
        return _of_file(file.resolve(), folder.resolve())
    if is_dotted and not path.exists():
        return ProjectModule(given, given, None, [folder])
    fault = "is not a Python file or package" if path.exists() else "is not there"
    raise Refusal(f"--tools {given}: {path} {fault}. Give a file such as shop/tools.py, or a module.")


def _of_file(file: Path, folder: Path) -> ProjectModule:
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    # A package needs no __init__.py, and then only its imports show that it is one.
    if root == file.parent and _RELATIVE_IMPORT.search(file.read_bytes()):
        root = folder if folder in root.parents else root.parent
    parts = file.relative_to(root).with_suffix("").parts
    if any("." in part for part in parts):
        raise Refusal(f"--tools: Python cannot import {file}, since a name in its path has a dot.")
    module = ".".join(parts).removesuffix(".__init__")
    return ProjectModule(file.relative_to(root).as_posix(), module, file, list(dict.fromkeys([root, folder])))

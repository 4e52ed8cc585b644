"""Lists the public Python names of a source tree: `python -m tests.released.surface ROOT > files/names.txt`.

A line is `module`, `module:name` or `module:Class.member`. A function's line ends with its parameters.
"""

import ast
import sys
from pathlib import Path


def lines_of(root):
    for path in sorted([*root.glob("playground/**/*.py"), *root.glob("tools_app/**/*.py")]):
        if "migrations" not in path.parts:
            module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
            yield module
            yield from _defined_in(ast.parse(path.read_text()).body, f"{module}:")


def _defined_in(body, prefix):
    for node in body:
        for name in _bound_by(node):
            if name == "__init__" or not (name.startswith("_") or name == "Meta"):
                yield prefix + name + _parameters(node)
                if isinstance(node, ast.ClassDef):
                    yield from _defined_in(node.body, f"{prefix}{name}.")


def _bound_by(node):
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Assign() | ast.AnnAssign():
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            unpacked = [each for target in targets for each in getattr(target, "elts", [target])]
            return [each.id for each in unpacked if isinstance(each, ast.Name)]
    return []


def _parameters(node):
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return ""
    return (
        f"({','.join(each.arg for each in [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs])})"
    )


if __name__ == "__main__":
    print(*lines_of(Path(sys.argv[1])), sep="\n")

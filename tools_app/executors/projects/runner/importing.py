"""Importing the project, and importing it again while its libraries stay loaded, since they take the seconds."""

from __future__ import annotations

import ast
import gc
import hashlib
import importlib
import importlib.util
import linecache
import logging
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

_LIBRARIES = [
    Path(str(folder)).resolve()
    for folder in (
        *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
        site.getusersitepackages(),
        Path(__file__).parent,
    )
]


class _Compiled(NamedTuple):
    source: bytes
    code: CodeType
    # Each as its number of leading dots and its dotted name.
    imports: list[tuple[int, str]]


def is_of_the_project(file: str | None) -> bool:
    if not file or file.startswith("<"):
        return False
    path = Path(file).resolve()
    is_installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not is_installed and not any(folder in path.parents for folder in _LIBRARIES)


class Importer:
    """Imports the project afresh on each load.

    It is also the finder that has its modules read from source each time.
    """

    def __init__(self, module: str, file: str, roots: list[str], on_read: Callable[[Path], None]) -> None:
        self.module, self.file, self.roots, self._on_read = module, file, roots, on_read
        # The hash of each file that this version of the project consists of.
        self.files: dict[Path, str] = {}
        # Importing it left something behind that importing it again would double or ignore.
        self.needs_new_process = False
        self._compiled: dict[Path, _Compiled] = {}
        self._own_modules: set[str] = set()
        sys.path[:0] = roots
        sys.argv = [file or module]
        sys.meta_path.insert(0, self)
        self._at_start = list(sys.path), dict(os.environ), Path.cwd()
        # A file such as calendar.py must not take the place of a module that libraries need.
        is_taken = module in {*sys.modules, *getattr(sys, "stdlib_module_names", ())}
        self._alias = f"{module}_tools" if file and is_taken else ""

    def load(self) -> ModuleType:
        self._forget()
        threads = set(threading.enumerate())
        try:
            with _earlier_log_handlers_replaced():
                module = self._import_with_django()
        except ModuleNotFoundError as missing:
            for path in self._files_for(0, missing.name or "", Path()):
                self._on_read(path)
            raise
        finally:
            django = sys.modules.get("django.conf")
            has_threads = bool(set(threading.enumerate()) - threads)
            self.needs_new_process = has_threads or bool(django and django.settings.configured)
        self._add_later_imports()
        return module

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        others = (
            each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec")
        )
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and type(spec.loader) is SourceFileLoader and is_of_the_project(spec.origin):
            spec.loader = _Loader(name, str(spec.origin), self)
            self._own_modules.add(name)
        elif spec and not spec.origin and any(map(is_of_the_project, spec.submodule_search_locations or ())):
            self._own_modules.add(name)
        return spec

    def compile(self, path: Path) -> _Compiled:
        """Compiles a file from its source, and records its hash.

        A .pyc is not used: it goes by whole seconds, and so misses a quick edit of the same size.
        """
        self._on_read(path)
        source = path.read_bytes()
        self.files[path] = hashlib.sha256(source).hexdigest()[:12]
        if path not in self._compiled or self._compiled[path].source != source:
            tree = ast.parse(source, str(path))
            code = compile(tree, str(path), "exec", dont_inherit=True)
            self._compiled[path] = _Compiled(source, code, list(_imports_in(tree)))
        return self._compiled[path]

    def _import_with_django(self) -> ModuleType:
        """Imports the module, and sets Django up if it needs that.

        A module of a Django app counts on manage.py or a server to have set Django up.
        """
        try:
            return self._import()
        except Exception as error:
            if type(error).__name__ != "AppRegistryNotReady":
                raise
        importlib.import_module("django").setup()
        return self._import()

    def _import(self) -> ModuleType:
        if not self._alias:
            return importlib.import_module(self.module)
        loader = _Loader(self._alias, self.file, self)
        spec = importlib.util.spec_from_file_location(self._alias, self.file, loader=loader)
        assert spec
        module = sys.modules[self._alias] = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
        return module

    def _forget(self) -> None:
        if not self.files:
            return
        for name in self._own_modules:
            sys.modules.pop(name, None)
        self.files.clear()
        sys.path[:], variables, folder = self._at_start
        for name in os.environ.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
        os.chdir(folder)
        importlib.invalidate_caches()
        linecache.clearcache()
        # So that the old version lets go of its files and connections.
        gc.collect()

    def _add_later_imports(self) -> None:
        """Adds the files of modules that are imported only inside functions, which are part of this version too."""
        unread = list(self.files)
        while unread:
            importer = unread.pop()
            for level, name in self._compiled[importer].imports if importer in self._compiled else ():
                for path in self._files_for(level, name, importer):
                    if path not in self.files and path.is_file():
                        with suppress(SyntaxError, ValueError):
                            self.compile(path)
                        unread.append(path)

    def _files_for(self, level: int, name: str, importer: Path) -> Iterator[Path]:
        for root in list(importer.parents)[level - 1 : level] if level else map(Path, self.roots):
            stem = root.joinpath(*name.split("."))
            yield from (Path(f"{stem}.py"), stem / "__init__.py")


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, importer: Importer) -> None:
        super().__init__(name, path)
        self._importer = importer

    def get_code(self, fullname: str) -> CodeType:
        return self._importer.compile(Path(self.path)).code


@contextmanager
def _earlier_log_handlers_replaced() -> Iterator[None]:
    """Removes a logger's old handlers if the import inside adds new ones of the same type.

    Loggers outlive the modules that set them up, so each import would add its handlers once more.
    """
    logging.root.handlers.clear()
    loggers = (
        each for each in list(logging.root.manager.loggerDict.values()) if isinstance(each, logging.Logger)
    )
    before = {logger: list(logger.handlers) for logger in loggers}
    try:
        yield
    finally:
        for logger, earlier in before.items():
            added = {type(each).__name__ for each in logger.handlers if each not in earlier}
            logger.handlers = [
                each for each in logger.handlers if each not in earlier or type(each).__name__ not in added
            ]


def _imports_in(tree: ast.AST) -> Iterator[tuple[int, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = [node.module] if node.module else []
            yield from ((node.level, name) for name in package)
            yield from ((node.level, ".".join([*package, alias.name])) for alias in node.names)

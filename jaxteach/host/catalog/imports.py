"""A user's code, named in a file as `package.module:Class`."""

import importlib
import sys
import traceback
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from jaxteach.errors import InputError, located
from jaxteach.host.checks import values

# The modules that were found beside a file. Another file may have its own of the same name.
_FOUND_BESIDE: set[str] = set()


def imported(path: str, folder: Path) -> Any:
    """Return what `path` names. Its module is looked for in `folder` first."""
    module, _, name = path.partition(":")
    parts = [*module.split("."), *name.split(".")]
    if not all(map(str.isidentifier, parts)) or module.endswith(".py"):
        raise InputError(
            f'{path!r} is not an import path; write "package.module:Class", with no .py'
        )
    found: Any = _module(module, folder.resolve())
    with located(path):
        for part in name.split("."):
            if not hasattr(found, part):
                values.choice("name", part, [one for one in dir(found) if one[0] != "_"])
            found = getattr(found, part)
    return found


def _module(name: str, folder: Path) -> ModuleType:
    importlib.invalidate_caches()
    _make_way(package := name.partition(".")[0], folder)
    new = package not in sys.modules
    sys.path.insert(0, str(folder))
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise InputError(
                f"there is no module {error.name!r}, in {folder} or among those installed"
            ) from None
        frames = traceback.extract_tb(error.__traceback__)
        lines = [
            f" at {one.filename}, line {one.lineno}" for one in frames if one.name == "<module>"
        ]
        raise InputError(
            f"importing {name} failed{''.join(lines[-1:])}: {type(error).__name__}: {error}"
        ) from None
    finally:
        if new and _lies_in(package, folder):
            _FOUND_BESIDE.add(package)
        sys.path.remove(str(folder))


def _make_way(package: str, folder: Path) -> None:
    """Python would hand back any module of this name that it has, wherever that came from."""
    if package not in sys.modules or _lies_in(package, folder):
        return
    if package in _FOUND_BESIDE:
        _FOUND_BESIDE.remove(package)
        for name in [one for one in sys.modules if one.partition(".")[0] == package]:
            del sys.modules[name]
    elif (beside := PathFinder.find_spec(package, [str(folder)])) and beside.origin:
        raise InputError(
            f"{beside.origin} has the name of a module that is already imported; rename it"
        )


def _lies_in(package: str, folder: Path) -> bool:
    module = sys.modules.get(package)
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    return any(place and Path(place).parent.resolve() == folder for place in places)

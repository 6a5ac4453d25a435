"""A fast, batched machine-teaching simulator in JAX.

`__init__.pyi` lists the public names. Each loads on first use, since some need host libraries.
"""

import ast
from importlib import import_module, resources
from typing import Any

from jaxteach import errors as errors

_STUB = ast.parse(resources.files(__name__).joinpath("__init__.pyi").read_bytes())
_HOMES = {alias.name: line.module for line in _STUB.body for alias in line.names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxteach' has no attribute {name!r}")
    module = import_module(f"jaxteach.{_HOMES[name] or name}")
    return globals().setdefault(name, getattr(module, name) if _HOMES[name] else module)


def __dir__() -> list[str]:
    return __all__

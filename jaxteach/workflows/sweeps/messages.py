"""Messages between the hosts of a job, in rounds that all of them take part in.

They pass through `jax.distributed`'s key-value store. Unlike a collective, it asks for no equal
devices, prints nothing, and lets a host wait for as long as the others are alive.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import msgspec
from jax._src.distributed import global_state

from jaxteach.errors import ConvergenceError, InputError

# A wait is renewed this often, so that Ctrl-C is heard.
_WAIT_MS = 2000
_ERRORS = {kind.__name__: kind for kind in (InputError, ConvergenceError, OSError)}
_round = 0


class _HostFailedError(Exception):
    """Carries a failure that every host has heard of."""


@contextmanager
def together() -> Iterator[None]:
    """Leave when all hosts do. If any raises an error, all do."""
    jax.process_count()  # starts JAX's backend, which no host can do unless all the others do
    try:
        try:
            yield
        except _HostFailedError:
            raise
        except BaseException as error:
            kind = next((name for name in _ERRORS if isinstance(error, _ERRORS[name])), "")
            _exchange(failure=(kind, str(error) if kind else repr(error)))
            raise
        gather(None)
    except _HostFailedError as failed:
        raise failed.args[0] from None


def gather(value: Any) -> list[Any]:
    """Return each host's `value`, as MessagePack carries it. Call it inside `together`."""
    values, failures = zip(*_exchange(value), strict=True)
    for rank, failure in enumerate(failures):
        if failure:
            kind, text = failure
            raise _HostFailedError(_ERRORS.get(kind, RuntimeError)(f"process {rank}: {text}"))
    return list(values)


def another_failed() -> bool:
    """Return whether the next `gather` is bound to raise another host's error."""
    return jax.process_count() > 1 and bool(_client().key_value_dir_get(_key(_round, "failed")))


def _exchange(value: Any = None, failure: tuple[str, str] | None = None) -> list[Any]:
    global _round
    rank, count = jax.process_index(), jax.process_count()
    if count == 1:
        return [(value, failure)]
    number, _round = _round, _round + 1
    _client().key_value_set_bytes(_key(number, rank), msgspec.msgpack.encode((value, failure)))
    if failure:
        _client().key_value_set(_key(number, f"failed/{rank}"), "yes")
    messages = [msgspec.msgpack.decode(_awaited(_key(number, host))) for host in range(count)]
    _client().key_value_delete(_key(number - 1, rank))  # all have read it, or they were not here
    return messages


def _awaited(key: str) -> Any:
    while True:
        try:
            return _client().blocking_key_value_get_bytes(key, _WAIT_MS)
        except jax.errors.JaxRuntimeError as error:
            if not str(error).startswith("DEADLINE_EXCEEDED"):
                raise


def _key(number: int, name: object) -> str:
    return f"jaxteach/{number}/{name}"


def _client() -> Any:
    return global_state.client

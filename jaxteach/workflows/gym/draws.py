"""The draws that `Environment` makes from a Threefry key, in plain Python."""

from collections.abc import Iterator

Key = tuple[int, int]

_WORD = 2**32
_ROTATIONS = (17, 29, 16, 24), (13, 15, 26, 6)
_PARITY = 0x1BD11BDA


def integers(key: Key, counts: tuple[int, ...]) -> Iterator[int]:
    """Yield a number below each count, as `jax.random.randint` does."""
    for place, count in enumerate(counts):
        high, low = (_bits(_threefry(key, half), place) % count for half in (0, 1))
        yield (high * ((2**16 % count) ** 2 % _WORD % count) + low) % _WORD % count


def uniforms(key: Key) -> Iterator[float]:
    """Yield two draws from [0, 1), of 24 bits each."""
    return ((_bits(key, place) >> 8) / 2**24 for place in (0, 1))


def _bits(key: Key, place: int) -> int:
    left, right = _threefry(key, place)
    return left ^ right


def _threefry(key: Key, counter: int) -> Key:
    schedule = *key, key[0] ^ key[1] ^ _PARITY
    left, right = key[0], (key[1] + counter) % _WORD
    for group in range(1, 6):
        for turn in _ROTATIONS[group % 2]:
            left = (left + right) % _WORD
            right = left ^ ((right << turn) % _WORD | right >> (32 - turn))
        left = (left + schedule[group % 3]) % _WORD
        right = (right + schedule[(group + 1) % 3] + group) % _WORD
    return left, right

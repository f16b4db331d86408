"""Randomness as a pure function of what it is for, so that order, sharding and resuming change nothing."""

import hashlib
import json


def derive_seed(*parts: object) -> int:
    """A 63-bit seed that depends on every part."""
    digest = hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1

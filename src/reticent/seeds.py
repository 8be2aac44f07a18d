"""Seeds that depend on what they are for, so that order, batching and resuming change nothing."""

import hashlib
import json


def derive(*parts: object) -> int:
    """A 63-bit seed from JSON-serializable parts, the same on every machine."""
    digest = hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1

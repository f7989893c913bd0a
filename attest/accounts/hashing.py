from hashlib import sha256


def hash_secret(secret: str) -> str:
    """Returns what is stored in place of a token or a link's secret. Those are long and random, so need no salt."""
    return sha256(secret.encode(errors="replace")).hexdigest()

import base64
import os


def token_bytes(nbytes: int = 32) -> bytes:
    return os.urandom(nbytes)


def token_hex(nbytes: int = 32) -> str:
    return os.urandom(nbytes).hex()


def token_urlsafe(nbytes: int = 32) -> str:
    return base64.urlsafe_b64encode(os.urandom(nbytes)).decode().rstrip("=")

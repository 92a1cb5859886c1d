"""The Hugging Face hub's address, token and cache, from the variables and files that its own client reads."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from tokenyard.errors import DownloadError


def endpoint() -> str:
    address = _variable("HF_ENDPOINT") or "https://huggingface.co"
    with suppress(ValueError):
        if (parts := urlsplit(address)).scheme in ("http", "https") and parts.hostname:
            return address.rstrip("/")
    # It is not quoted, since it may hold a password.
    raise DownloadError("HF_ENDPOINT is not an http or https URL. Write it as https://HOST, or unset it.")


def is_offline() -> bool:
    return _variable("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE").upper() in ("1", "ON", "YES", "TRUE")


def cache_path() -> Path:
    return _path("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE") or _home() / "hub"


def token() -> str | None:
    """The one in the environment, or else the one that `hf auth login` saved."""
    if given := _variable("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN").strip():
        return given
    path = _path("HF_TOKEN_PATH") or _home() / "token"
    try:
        return path.read_text(errors="replace").strip() or None
    except FileNotFoundError:
        return None
    except OSError as error:
        raise DownloadError(f"Cannot read the hub's token in {path}: {error.strerror}. Set HF_TOKEN.") from None


def _home() -> Path:
    return _path("HF_HOME") or (_path("XDG_CACHE_HOME") or Path("~/.cache").expanduser()) / "huggingface"


def _path(*names: str) -> Path | None:
    value = _variable(*names)
    return Path(os.path.expandvars(value)).expanduser() if value else None


def _variable(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")

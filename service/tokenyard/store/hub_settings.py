"""The Hugging Face hub's address, token and cache, from the variables and files that its own client reads."""

import os
from pathlib import Path

from tokenyard.errors import DownloadError


def endpoint() -> str:
    return os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")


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

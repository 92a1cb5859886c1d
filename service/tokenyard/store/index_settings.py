"""Where Python packages come from on this machine, read from the variables and files of pip and uv.

Neither tool need be installed. A file that we take from a package is pinned, so any of the places will do, and their
order does not matter. What does matter is that the public index is left alone once either tool has been told to.
"""

import configparser
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlsplit

import msgspec
from msgspec import Struct
from platformdirs import site_config_dir, user_config_path
from unearth import PackageFinder

from tokenyard.errors import DownloadError


@dataclass
class IndexSettings:
    find_links: list[str] = field(default_factory=list)
    """Folders or pages that list wheels directly."""
    extra_indexes: list[str] = field(default_factory=list)
    main_indexes: list[str] = field(default_factory=list)
    """What each tool uses in place of the public index."""
    no_index: bool = False
    offline: bool = False
    trusted_hosts: list[str] = field(default_factory=list)
    cert: str | None = None
    client_cert: str | None = None
    proxy: str | None = None

    @property
    def indexes(self) -> list[str]:
        return [] if self.no_index else [*self.extra_indexes, *(self.main_indexes or [_public_index()])]


def read_index_settings() -> IndexSettings:
    pip, uv = _pip_options(), _uv_options()
    # An explicit index serves only the packages that name it, but as the default it still turns the public one off.
    uv_indexes = [index for options in uv for index in options.indexes if index.default or not index.explicit]
    proxy = pip.get("proxy")
    uv_main = [index.address for index in uv_indexes if index.default][:1]
    uv_links = [index.address for index in uv_indexes if index.format == "flat"]
    uv_trusted = [host for options in uv for host in options.allow_insecure_host]
    return IndexSettings(
        find_links=[*pip.get("find-links", "").split(), *uv_links],
        extra_indexes=[
            *(index.address for index in uv_indexes if not index.default and index.format != "flat"),
            *pip.get("extra-index-url", "").split(),
        ],
        main_indexes=[*pip.get("index-url", "").split()[:1], *uv_main],
        no_index=_is_true(pip.get("no-index")) or any(options.no_index for options in uv),
        offline=any(options.offline for options in uv),
        trusted_hosts=[*pip.get("trusted-host", "").split(), *uv_trusted],
        cert=pip.get("cert") or os.environ.get("REQUESTS_CA_BUNDLE"),
        client_cert=pip.get("client-cert") or os.environ.get("SSL_CLIENT_CERT"),
        proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy,
    )


def _public_index() -> str:
    return PackageFinder().sources[0]["url"]


def _is_true(value: str | None) -> bool:
    return (value or "").lower() in ("1", "y", "yes", "t", "true", "on")


def _pip_options() -> dict[str, str]:
    """A later file wins over an earlier one, a command's section over `[global]`, and a variable over all."""
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}, "download": {}}
    for path in _pip_files():
        parser = configparser.RawConfigParser()
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            # The parser's message quotes the line, which may hold a password.
            raise DownloadError(f"pip's settings in {path} are not valid INI. Correct the file.") from None
        for name in sections.keys() & parser.sections():
            sections[name] |= {_option_name(key): value for key, value in parser.items(name)}
    variables = {_option_name(key[4:]): value for key, value in os.environ.items() if key.startswith("PIP_")}
    return {key: value for options in (*sections.values(), variables) for key, value in options.items() if value}


def _option_name(key: str) -> str:
    return key.lower().replace("_", "-").removeprefix("--")


def _pip_files() -> list[Path]:
    given = os.environ.get("PIP_CONFIG_FILE")
    if given == os.devnull:
        return []
    system = [Path(folder) for folder in site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)]
    user = [Path("~/.pip").expanduser(), _xdg_config_home() / "pip", user_config_path("pip", False, roaming=True)]
    folders = [*system, Path("/etc"), *([] if given and Path(given).exists() else user), Path(sys.prefix)]
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    return [*(folder / name for folder in folders), *([Path(given)] if given else [])]


class _UvIndex(Struct):
    url: str
    name: str = ""
    default: bool = False
    explicit: bool = False
    format: str = "simple"

    @property
    def address(self) -> str:
        """With the credentials that `UV_INDEX_<NAME>_USERNAME` and `_PASSWORD` give."""
        prefix = f"UV_INDEX_{re.sub('[^A-Z0-9]', '_', self.name.upper())}_"
        user, password = (quote(os.environ.get(prefix + part, ""), safe="") for part in ("USERNAME", "PASSWORD"))
        if not (user or password):
            return self.url
        parts = urlsplit(self.url)
        return parts._replace(netloc=f"{user}:{password}@{parts.netloc.rpartition('@')[2]}").geturl()


class _UvOptions(Struct, rename="kebab"):
    index: list[_UvIndex] = []
    index_url: str | None = None
    extra_index_url: list[str] = []
    find_links: list[str] = []
    no_index: bool = False
    offline: bool = False
    allow_insecure_host: list[str] = []
    pip: "_UvOptions | None" = None

    @property
    def indexes(self) -> list[_UvIndex]:
        return [
            *self.index,
            *([_UvIndex(self.index_url, default=True)] if self.index_url else []),
            *map(_UvIndex, self.extra_index_url),
            *(_UvIndex(link, format="flat") for link in self.find_links),
        ]


class _Tools(Struct):
    uv: _UvOptions | None = None


def _uv_options() -> list[_UvOptions]:
    """From the variables and then from each file, with the one that wins first."""
    found = [_uv_variables()]
    for options in _uv_files():
        found += [options.pip, options] if options.pip else [options]
    return found


def _uv_variables() -> _UvOptions:
    def listed(variable: str, separator: str | None = None) -> list[str]:
        return list(filter(None, os.environ.get(variable, "").split(separator)))

    def named(value: str, *, default: bool) -> _UvIndex:
        match = re.fullmatch(r"([\w.-]+)=(.+)", value)
        return _UvIndex(match[2], match[1], default) if match else _UvIndex(value, default=default)

    return _UvOptions(
        index=[
            *(named(value, default=False) for value in listed("UV_INDEX")),
            *(named(value, default=True) for value in listed("UV_DEFAULT_INDEX")),
        ],
        index_url=os.environ.get("UV_INDEX_URL"),
        extra_index_url=listed("UV_EXTRA_INDEX_URL"),
        find_links=listed("UV_FIND_LINKS", ","),
        offline=_is_true(os.environ.get("UV_OFFLINE")),
        allow_insecure_host=listed("UV_INSECURE_HOST"),
    )


def _uv_files() -> Iterator[_UvOptions]:
    if given := os.environ.get("UV_CONFIG_FILE"):
        groups = [[Path(given)]]
    elif _is_true(os.environ.get("UV_NO_CONFIG")):
        groups = []
    else:
        here = Path.cwd()
        project = [folder / name for folder in (here, *here.parents) for name in ("uv.toml", "pyproject.toml")]
        user = Path(os.environ.get("APPDATA", "")) if os.name == "nt" else _xdg_config_home()
        system = os.environ.get("PROGRAMDATA" if os.name == "nt" else "XDG_CONFIG_DIRS") or "/etc/xdg"
        system_files = [Path(folder, "uv", "uv.toml") for folder in (*system.split(os.pathsep), "/etc")]
        groups = [project, [user / "uv" / "uv.toml"], system_files]
    for paths in groups:
        if options := next(filter(None, map(_read_uv_file, paths)), None):
            yield options


def _read_uv_file(path: Path) -> _UvOptions | None:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        if path.name == "pyproject.toml":
            return msgspec.convert(table.get("tool", {}), _Tools).uv
        return msgspec.convert(table, _UvOptions)
    except OSError:
        return None
    except (ValueError, msgspec.ValidationError) as error:
        raise DownloadError(f"uv's settings in {path} cannot be read: {error}. Correct the file.") from None


def _xdg_config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()

import base64
import io
import json
import os
import ssl
import subprocess
import sys
import zipfile

import pytest

from tests.support import claude
from tests.support.hub import in_turn, redirect_to, refuse, running_hub
from tests.support.server import run_cli
from tokenyard.errors import DownloadError
from tokenyard.store.download import Downloader
from tokenyard.store.index_settings import read_index_settings
from tokenyard.store.pull import pull

WHEEL, MEMBER = "ctok-1.3.0-py3-none-any.whl", "ctok/data/pieces_v4_7.json"


@pytest.fixture(scope="module")
def wheel():
    return claude.wheel_path().read_bytes()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """No variable or file of this machine's pip and uv is in force."""
    variables = {"HOME": tmp_path, "XDG_CONFIG_DIRS": tmp_path / "system", "PIP_CONFIG_FILE": tmp_path / "given.conf"}
    monkeypatch.setattr("os.environ", {name: str(value) for name, value in variables.items()})
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def html_page(url):
    return f'<a href="ctok-1.2.0.tar.gz">old</a><a href="{url}#sha256=0" data-requires-python="&gt;=4">it</a>'.encode()


def json_page(url):
    return json.dumps({"meta": {"api-version": "1.0"}, "files": [{"filename": WHEEL, "url": url}]}).encode()


def publish(index, wheel, page=html_page):
    index.pages |= {"/simple/ctok/": page(f"../../files/{WHEEL}"), f"/files/{WHEEL}": wheel}


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def basic(credentials):
    return "Basic " + base64.b64encode(credentials.encode()).decode()


@pytest.mark.parametrize("page", [html_page, json_page])
def test_a_file_comes_from_its_wheel_whatever_python_that_asks_for(hub, store, wheel, page):
    publish(hub, wheel, page)
    version, _ = pull(store, "claude-4.7", Downloader())
    assert version.read_source().files == {"pieces_v4_7.json": claude.claude_path("claude-4.7").read_bytes()}
    assert version.manifest.source == "package:ctok==1.3.0"


def test_nothing_of_a_wheel_is_run_or_unpacked_and_pip_is_not_needed(hub, store, tmp_path, monkeypatch):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')"
    data = claude.claude_path("claude-4.7").read_bytes()
    publish(hub, zipped({MEMBER: data, "ctok/__init__.py": trap, "setup.py": trap, "../ran": ""}))
    write(tmp_path / "modules/pip/__init__.py", trap)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "modules"))
    assert "Added claude-4.7@1" in run_cli("pull", "claude-4.7", "--store", store.path).stdout
    assert not list(tmp_path.rglob("ran"))


def test_links_are_relative_to_the_page_that_a_redirect_led_to(hub, store, wheel):
    hub.pages["/simple/ctok/"] = in_turn(refuse(503), redirect_to("/mirror/ctok/"))
    hub.pages |= {"/mirror/ctok/": html_page(WHEEL), f"/mirror/ctok/{WHEEL}": wheel}
    assert pull(store, "claude-4.7", Downloader(first_pause_seconds=0))[1]


def test_an_indexs_password_goes_only_to_its_own_host(hub, store, wheel, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", hub.url.replace("//", "//me:p%40ss@") + "/simple")
    hub.pages |= {"/simple/ctok/": html_page(f"{hub.url}/{WHEEL}"), f"/{WHEEL}": wheel}
    pull(store, "claude-4.7", Downloader())
    assert [sent for _, sent in hub.requests] == [basic("me:p@ss")] * 2
    with running_hub() as elsewhere:
        hub.pages["/simple/ctok/"], elsewhere.pages[f"/{WHEEL}"] = html_page(f"{elsewhere.url}/{WHEEL}"), wheel
        pull(store, "claude-4.7", Downloader(), name="again")
    assert elsewhere.requests == [(f"/{WHEEL}", None)]


@pytest.mark.parametrize("variable", ["PIP_CERT", "PIP_TRUSTED_HOST", "UV_INSECURE_HOST"])
def test_a_mirror_with_its_own_certificate_is_trusted_only_when_the_settings_say_so(
    hub, store, wheel, tmp_path, monkeypatch, variable
):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=mirror -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cert, key)
    with running_hub(tls) as mirror:
        publish(mirror, wheel)
        monkeypatch.setenv("PIP_INDEX_URL", mirror.url + "/simple")
        with pytest.raises(DownloadError, match="CERTIFICATE_VERIFY_FAILED"):
            pull(store, "claude-4.7", Downloader())
        monkeypatch.setenv(variable, str(cert) if variable == "PIP_CERT" else "127.0.0.1")
        assert pull(store, "claude-4.7", Downloader())[1]


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_pips_proxy_is_used(hub, store, wheel, monkeypatch, scheme):
    with running_hub() as proxy:
        proxy.pages = {f"{hub.url}/simple/ctok/": html_page(f"/{WHEEL}"), f"{hub.url}/{WHEEL}": wheel}
        monkeypatch.setenv("PIP_PROXY", proxy.url.replace("http://", scheme))
        assert pull(store, "claude-4.7", Downloader())[1]
    assert hub.requests == []


def test_credentials_come_from_netrc(hub, store, wheel, tmp_path):
    publish(hub, wheel)
    write(tmp_path / "netrc", "machine 127.0.0.1 login me password secret")
    pull(store, "claude-4.7", Downloader())
    assert {sent for _, sent in hub.requests} == {basic("me:secret")}


@pytest.mark.parametrize(
    ("path", "page", "message"),
    [
        ("/simple/ctok/", None, "status 404"),
        ("/simple/ctok/", refuse(401), "Check its credentials"),
        ("/simple/ctok/", b"<html>Sign in</html>", "does not list it"),
        ("/simple/ctok/", b'{"files": [1]}', "not a package index's page"),
        ("/simple/ctok/", html_page(f"file:///{WHEEL}"), "Cannot download"),
        (f"/files/{WHEEL}", b"<html>Sign in</html>", "damaged, or is not a wheel"),
        (f"/files/{WHEEL}", zipped({"other": ""}), f"has no {MEMBER}"),
        (f"/files/{WHEEL}", zipped({MEMBER: "{}"}), "not the pinned a785fc24"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_index_is_named_without_its_password(hub, store, wheel, monkeypatch, path, page, message):
    monkeypatch.setenv("PIP_INDEX_URL", hub.url.replace("//", "//me:secret@") + "/simple")
    publish(hub, wheel)
    hub.pages[path] = page
    with pytest.raises(DownloadError, match=f"{message}.*PIP_INDEX_URL") as raised:
        pull(store, "claude-4.7", Downloader())
    assert "secret" not in str(raised.value)
    assert store.versions() == []


@pytest.mark.parametrize(
    "address", ['"http://me:secret@127.0.0.1:1"', "http://me:secret@127.0.0.1:port", "http://[secret"]
)
def test_a_mistyped_address_is_refused_without_being_shown(hub, store, monkeypatch, address):
    monkeypatch.setenv("PIP_INDEX_URL", address)
    with pytest.raises(DownloadError, match="not an http, https or file URL") as raised:
        pull(store, "claude-4.7", Downloader())
    assert "secret" not in str(raised.value)


def test_another_index_makes_up_for_one_with_a_wrong_copy(hub, store, wheel, monkeypatch):
    publish(hub, wheel)
    with running_hub() as extra:
        publish(extra, zipped({MEMBER: "{}"}))
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{extra.url}/absent {extra.url}/simple/")
        assert pull(store, "claude-4.7", Downloader())[1]
    assert len(extra.requests) == 3


@pytest.mark.parametrize("variable", ["PIP_FIND_LINKS", "UV_FIND_LINKS", "PIP_EXTRA_INDEX_URL"])
def test_a_folder_of_wheels_needs_no_network(hub, store, wheel, tmp_path, monkeypatch, variable):
    monkeypatch.setenv("UV_OFFLINE", "1")
    with pytest.raises(DownloadError, match="UV_OFFLINE"):
        pull(store, "claude-4.7", Downloader())
    (tmp_path / WHEEL).write_bytes(wheel)
    write(tmp_path / "ctok/index.html", html_page(f"../{WHEEL}").decode())
    monkeypatch.setenv(variable, tmp_path.as_uri() if "INDEX" in variable else str(tmp_path))
    assert pull(store, "claude-4.7", Downloader())[1]
    assert hub.requests == []


PIP_SETUPS = {
    "nothing": ({}, {}),
    "system": ({"system/pip/pip.conf": "[global]\nindex-url = http://a\nextra-index-url =\n http://b\n http://c"}, {}),
    "user over system": (
        {"system/pip/pip.conf": "[global]\nindex-url = http://a", ".pip/pip.conf": "[global]\nindex_url = http://b"},
        {},
    ),
    "given over user": (
        {".config/pip/pip.conf": "[global]\nextra-index-url = http://a", "given.conf": "[global]\nindex-url=http://%b"},
        {},
    ),
    "command over global": (
        {".config/pip/pip.conf": "[install]\nindex-url = http://a\n[global]\nindex-url = http://b"},
        {"PIP_INDEX_URL": ""},
    ),
    "variable over file": (
        {"given.conf": "[global]\nindex-url = http://a\nfind-links = /wheels"},
        {"PIP_INDEX_URL": "http://b", "PIP_EXTRA_INDEX_URL": "http://c http://d"},
    ),
}


@pytest.mark.parametrize(("files", "variables"), PIP_SETUPS.values(), ids=PIP_SETUPS)
def test_pips_settings_are_read_as_pip_reads_them(home, monkeypatch, files, variables):
    for name, text in files.items():
        write(home / name, text)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    script = (
        "import json; from pip._internal.commands import create_command;"
        "o, _ = create_command('install').parse_args([]);"
        "print(json.dumps([[*o.extra_index_urls, o.index_url], o.find_links]))"
    )
    theirs = subprocess.check_output([sys.executable, "-c", script], env=os.environ)
    ours = read_index_settings()
    assert [[index.rstrip("/") for index in ours.indexes], ours.find_links] == json.loads(theirs)


@pytest.mark.parametrize(
    ("files", "variables", "indexes"),
    [
        ({}, {"UV_DEFAULT_INDEX": "http://a", "UV_INDEX": "http://b x=http://c"}, ["http://b", "http://c", "http://a"]),
        ({".config/uv/uv.toml": 'index-url = "http://a"'}, {"UV_INDEX_URL": "http://b"}, ["http://b"]),
        ({"system/uv/uv.toml": '[pip]\nindex-url = "http://a"'}, {}, ["http://a"]),
        ({"uv.toml": 'index-url = "http://a"', ".config/uv/uv.toml": 'index-url = "http://b"'}, {}, ["http://a"]),
        ({"uv.toml": 'index-url = "http://a"'}, {"UV_NO_CONFIG": "1", "PIP_INDEX_URL": "http://b"}, ["http://b"]),
        ({"uv.toml": '[[index]]\nurl = "http://a"\ndefault = true\nexplicit = true'}, {}, ["http://a"]),
        ({"other.toml": "no-index = true"}, {"UV_CONFIG_FILE": "other.toml"}, []),
        (
            {
                "pyproject.toml": '[[tool.uv.index]]\nname = "our-own"\nurl = "http://a"\ndefault = true\n'
                '[[tool.uv.index]]\nurl = "http://torch"\nexplicit = true'
            },
            {"UV_INDEX_OUR_OWN_USERNAME": "me", "UV_INDEX_OUR_OWN_PASSWORD": "p@ss"},
            ["http://me:p%40ss@a"],
        ),
    ],
)
def test_uvs_settings_replace_the_public_index(home, monkeypatch, files, variables, indexes):
    for name, text in files.items():
        write(home / name, text)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert read_index_settings().indexes == indexes


@pytest.mark.parametrize(
    ("name", "text"),
    [("given.conf", "index-url = http://me:secret@a"), ("uv.toml", "index-url = ["), ("uv.toml", "index = 1")],
)
def test_damaged_settings_are_named_and_not_passed_over(home, name, text):
    write(home / name, text)
    with pytest.raises(DownloadError, match=f"{name}.*Correct the file") as raised:
        read_index_settings()
    assert "secret" not in str(raised.value)

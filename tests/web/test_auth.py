"""Who reaches the page, over real HTTP on loopback."""

import json
import re
import socket
import webbrowser
from queue import Queue
from urllib.parse import urlsplit

import pytest

from pm_memory.base import templating
from pm_memory.memories import adding
from pm_memory.web.app import serve_page
from tests.support import decide, listed, refused
from tests.web.running import fetch, listening, page_in_thread

NOTE = json.dumps({"type": "fact", "summary": "Sent over HTTP."})


@pytest.mark.slow
def test_a_wrong_token_host_or_origin_is_refused(ws):
    decide(ws, "Kept from strangers")
    with listening("ui") as url:
        base, _, token = url.partition("/?token=")
        port, own = urlsplit(url).port, {"Authorization": f"Bearer {token}", "Origin": base}
        for query in ("", "token=", "token=wrong", "token=%C3%A9", "ticket=", f"ticket={token}"):
            status, _, text = fetch(f"{base}/?{query}")
            assert status == 401 and "pm ui" in text and token not in text
        for wrong, expected in (
            ({"Authorization": ""}, 401),
            ({"Authorization": f"Bearer {token[:-1]}"}, 401),
            ({"Authorization": "", "Cookie": f"token={token}"}, 401),
            ({"Host": f"pm.example.test:{port}"}, 421),
            ({"Host": f"127.0.0.1.example.test:{port}"}, 421),
            ({"Origin": "https://pm.example.test"}, 403),
            ({"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
            ({"Origin": "null"}, 403),
        ):
            for name, body in (("rows", "{}"), ("add", NOTE)):
                status, headers, text = fetch(f"{base}/api/{name}", own | wrong, body)
                assert status == expected and "strangers" not in text
                assert "Access-Control-Allow-Origin" not in headers
        assert fetch(url, {"Host": "pm.example.test"})[0] == 421
        assert len(listed(ws)) == 1

        status, headers, _ = fetch(url)
        policy = headers["Content-Security-Policy"]
        assert status == 200 and "Set-Cookie" not in headers
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert fetch(f"{base}/api/add", own, NOTE)[0] == 200
        assert len(listed(ws)) == 2

        for name, body, code in (
            ("rows", "[1]", "INVALID_ARGUMENT"),
            ("rows", "{", "INVALID_ARGUMENT"),
            ("rows", '{"status": "\\ud800"}', "INVALID_ARGUMENT"),
            ("add", " " * 1_000_001, "TOO_LARGE"),
            ("erase", "{}", "NOT_FOUND"),
        ):
            assert json.loads(fetch(f"{base}/api/{name}", own, body)[2])["code"] == code


def test_the_browser_is_started_with_an_address_that_works_once(ws, monkeypatch):
    opened = Queue()
    monkeypatch.setattr(webbrowser, "open", opened.put)
    with page_in_thread(ws, browse=True) as announced:
        url = opened.get(timeout=30)
        status, headers, _ = fetch(url)
        assert status == 303 and announced.endswith(headers["Location"])
        assert announced.partition("=")[2] not in url
        assert fetch(url)[0] == 401


def test_debugging_traces_a_fault_without_its_text(ws, monkeypatch, capsys):
    def fail(ws, draft):
        raise ValueError(draft.content["summary"])

    monkeypatch.setattr(adding, "add", fail)
    monkeypatch.setenv("PM_DEBUG", "1")
    with page_in_thread(ws) as url:
        base, _, token = url.partition("/?token=")
        status, _, text = fetch(f"{base}/api/add", {"Authorization": f"Bearer {token}"}, NOTE)
    printed = capsys.readouterr().err
    assert status == 500 and "Traceback" in printed and "editor.py" in printed
    assert "Sent over HTTP" not in printed + text


def test_a_port_in_use_is_reported(ws):
    with socket.create_server(("127.0.0.1", 0)) as taken, refused("IO_ERROR"):
        serve_page(ws, taken.getsockname()[1], print)


def test_no_template_switches_escaping_off_or_names_another_site():
    files = [path for path in (templating.FOLDER / "web").rglob("*") if path.is_file()]
    banned = re.compile(r"\|\s*safe|autoescape|https?://(?!www\.w3\.org/2000/svg)")
    assert files and [path.name for path in files if banned.search(path.read_text("utf-8"))] == []

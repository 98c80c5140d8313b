"""collect-to-pyroscope, against a stand-in on loopback that follows Pyroscope's documented API."""

import gzip
import http.server
import re
import socket
import threading
import urllib.parse
from pathlib import Path

import pytest

import wire
from harness import EVENT

pytestmark = pytest.mark.one_thread

SENDER = Path(__file__).resolve().parents[2] / "tools/package/collect-to-pyroscope"


class Ingest(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        url = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_sound = (url.path == "/ingest" and query["format"] == "pprof"
                    and re.fullmatch(r"[\w.-]+\{\w+=[\w.-]+\}", query["name"])
                    and int(query["from"]) < int(query["until"]))
        answer = self.server.answer if is_sound else 400
        if answer in (200, "hang"):
            profile = wire.decode(gzip.decompress(body))
            count = sum(next(wire.packed(wire.decode(each)[2][0])) for each in profile[2])
            self.server.stored.append({**query, "samples": count, "headers": self.headers})
        if answer == "hang":
            self.rfile.read()
        else:
            self.send_response(answer)
            self.end_headers()

    def log_message(self, *_):
        pass


class StandIn(http.server.ThreadingHTTPServer):
    """It has its port from the start, and refuses connections until `listen`. If `answer` is "hang"
    it stores a profile and never says so, which is the worst case for sending it again."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Ingest, bind_and_activate=False)
        self.server_bind()
        self.answer, self.stored = 200, []

    def listen(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def counts(self):
        return [each["samples"] for each in self.stored]


@pytest.fixture
def server():
    with StandIn() as made:
        yield made


def settings(lab, server, **more):
    return {"PATH": f"{lab.collect.parent}:/usr/bin:/bin",
            "PYROSCOPE_URL": f"http://127.0.0.1:{server.server_port}/\r", **more}


def send(lab, server, count, status, **more):
    """Each profile is known by its number of samples. Returns the sender's messages."""
    lab.record("-N", "-e", EVENT, lab.stress, "syscalls", "-n", count)
    _, messages = lab.run(SENDER, lab.data, status=status, env=settings(lab, server, **more))
    assert not lab.data.exists()
    return messages


def test_each_profile_arrives_once_or_is_reported(lab, server):
    assert "kept for later: Failed to connect" in send(lab, server, 1, status=1)
    server.listen()
    server.answer = 500
    assert "kept for later: status 500" in send(lab, server, 2, status=1)
    server.answer = "hang"
    assert "may or may not have arrived" in send(lab, server, 3, status=1, PYROSCOPE_TIMEOUT="1")
    server.answer = 200
    assert send(lab, server, 4, status=0) == ""
    server.answer = 422
    assert "dropped: the server rejected it" in send(lab, server, 5, status=1)
    server.answer = 200
    assert send(lab, server, 6, status=0) == ""
    assert server.counts() == [1, 2, 3, 4, 6]
    assert [path.suffix for path in (lab.dir / "spool").iterdir()] == [".unsure"]


def test_the_spool_keeps_the_newest_within_its_size(lab, server):
    send(lab, server, 1, status=1)
    [first] = (lab.dir / "spool").iterdir()
    size = str(first.stat().st_size * 5 // 2)
    assert "dropped" not in send(lab, server, 2, status=1, PYROSCOPE_SPOOL_SIZE=size)
    assert f"{first.name} is dropped" in send(lab, server, 3, status=1, PYROSCOPE_SPOOL_SIZE=size)
    server.listen()
    send(lab, server, 4, status=0, PYROSCOPE_SPOOL_SIZE=" 1 MiB")
    assert server.counts() == [2, 3, 4]


def test_a_rotating_recorder_sends_every_sample(lab, server):
    server.listen()
    (lab.dir / "curlrc").write_text('header = "X-Scope-OrgID: team"\n')
    target = lab.gated("relay", "-n", 3000, "--ms", 500)
    recorder = lab.start(
        "-N", "-e", EVENT, "--switch-output=200ms", "--on-output", SENDER, "-p", target.pid,
        env=settings(lab, server, PYROSCOPE_APPLICATION="shop", PYROSCOPE_CURL_CONFIG="curlrc"))
    target.tell()
    assert recorder.finish()["recorded"] == sum(server.counts()) == 3000
    assert len(server.stored) > 1 and not list(lab.dir.glob("perf.data*"))
    assert {(each["name"], each["headers"]["X-Scope-OrgID"]) for each in server.stored} == {
        (f"shop{{host={socket.gethostname()}}}", "team")}


def test_there_is_no_default_server_and_no_other_file_is_touched(lab, server):
    lab.record("-N", "-e", EVENT, lab.stress, "syscalls", "-n", 1)
    for words in (["--check"], [lab.data]):
        _, messages = lab.run(SENDER, *words, status=2, env=settings(lab, server, PYROSCOPE_URL=""))
        assert "set PYROSCOPE_URL" in messages
    (lab.dir / "notes").write_text("mine")
    assert "is not a recording" in lab.run(SENDER, "notes", status=2, env=settings(lab, server))[1]
    assert lab.data.exists() and (lab.dir / "notes").exists()

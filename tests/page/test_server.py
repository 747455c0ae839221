"""The command, and who its server answers. Every request goes to the server that the test started."""

import os
import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
from browsing import served

import hornbeam as hb

UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(scope="module")
def address():
    with served(hb.load("greenhouse")) as running:
        yield urlsplit(running)


def status(address, path, method="GET", **headers):
    with closing(HTTPConnection("127.0.0.1", address.port, timeout=30)) as connection:
        connection.request(method, path, headers=headers)
        with connection.getresponse() as response:
            return response.status


@pytest.mark.parametrize("method", ["GET", "HEAD", "POST", "OPTIONS"])
def test_nothing_is_served_without_the_token(address, method):
    for path in ["/", "/explorer.js", "/socket", "/wrong/", "/wrong/socket", address.path[:-2], "/%ff", "/%ff/socket"]:
        assert status(address, path, method) == 403, path
    assert status(address, "/wrong/socket", method, **UPGRADE) == 403


def test_other_hosts_and_origins_are_refused(address):
    own, socket = f"http://{address.netloc}", f"{address.path}socket"
    assert status(address, address.path) == status(address, address.path, Host=f"localhost:{address.port}") == 200
    assert status(address, socket, Origin=own, **UPGRADE) == 101
    for host in ["site.invalid", f"site.invalid:{address.port}", "localhost.site.invalid"]:
        assert status(address, address.path, Host=host) == 403
        assert status(address, socket, Host=host, Origin=f"http://{host}", **UPGRADE) == 403
    for origin in ["http://site.invalid", "null", "http://127.0.0.1:1"]:
        assert status(address, address.path, Origin=origin) == status(address, socket, Origin=origin, **UPGRADE) == 403


def test_no_other_file_is_served(address):
    assert status(address, f"{address.path}explorer.js") == 200
    for name in ["server.py", "vendor/d3.min.js", "../templates/page.html", "%2e%2e/page.py"]:
        assert status(address, address.path + name) == 404


@pytest.mark.skipif(os.name == "nt", reason="it needs SIGINT")
@pytest.mark.usefixtures("interruptible")
def test_the_command_prints_its_address_listens_on_loopback_and_stops(address):
    command = [sys.executable, "-m", "hornbeam", "explore", "greenhouse", "--no-browser", "--do", "Soil=dry"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            printed = urlsplit(process.stdout.readline().strip())
            assert printed.path != address.path
            assert status(printed, printed.path) == 200
            listening = [each.laddr for each in psutil.Process(process.pid).net_connections() if not each.raddr]
            assert listening == [("127.0.0.1", printed.port)]
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_bad_input_is_refused_before_there_is_a_page(run, write, address):
    write("empty.csv", "Leaves\n")
    for arguments, message in [
        (["--target", "Pmup"], "'Pump'"),
        (["-e", "Leaves=blue"], "no state 'blue'"),
        (["--cases", "empty.csv"], "no cases"),
        (["--port", address.port], "cannot be used"),
    ]:
        result = run("explore", "greenhouse", "--no-browser", *arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        assert message in result.stderr

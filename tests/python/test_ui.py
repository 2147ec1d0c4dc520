import subprocess
import sys
import time
import urllib.parse
import urllib.request

import pytest

import ringsim


def test_the_page_is_served_until_the_block_ends():
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with ringsim.ui(port=0) as page:
        assert b"<title>ringsim</title>" in fetch(page.url).read()
        port = urllib.parse.urlsplit(page.url).port
        with pytest.raises(ringsim.InputError, match=f"^cannot listen on port {port}"):
            ringsim.ui(port=port)
    with ringsim.ui(port=port) as again:  # so the first has let go of it
        assert again.url == page.url


def test_a_bad_port_is_an_input_error():
    with pytest.raises(ringsim.InputError, match="up to 65535"):
        ringsim.ui(port=70000)


def test_the_server_does_not_outlive_a_python_that_is_killed():
    script = "import os, ringsim; print(ringsim.ui(port=0).url, flush=True); os.kill(os.getpid(), 9)"
    url = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    deadline = time.monotonic() + 30
    while True:
        try:
            ringsim.ui(port=urllib.parse.urlsplit(url).port).close()
            break
        except ringsim.InputError:  # the port is still taken
            assert time.monotonic() < deadline

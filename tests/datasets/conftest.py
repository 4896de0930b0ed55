import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves a folder on loopback, and records what was asked for."""
    folder, requests = tmp_path / "served", []
    folder.mkdir()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path.lstrip("/"))

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{http.server_port}"
        yield SimpleNamespace(url=url, folder=folder, requests=requests)
        http.shutdown()

"""Serves one repository with git's smart HTTP protocol, which a shallow clone needs."""

import contextlib
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextlib.contextmanager
def serve_git(box, repository):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self._run(
                "advertisement", b"001e# service=git-upload-pack\n0000", b"", "--advertise-refs"
            )

        def do_POST(self):
            self._run("result", b"", self.rfile.read(int(self.headers["content-length"])))

        def _run(self, kind, preamble, request, *options):
            command = ["git", "upload-pack", "--stateless-rpc", *options, str(repository)]
            output = subprocess.run(command, input=request, env=box.env, capture_output=True).stdout
            self.send_response(200)
            self.send_header("content-type", f"application/x-git-upload-pack-{kind}")
            self.end_headers()
            self.wfile.write(preamble + output)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/live-memory.git"
        finally:
            server.shutdown()

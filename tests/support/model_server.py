"""A stand-in for an OpenAI-compatible model server, on loopback. With no reply queued it says "OK."."""

import json
import threading
from collections import deque
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    """A reply is a status, or a list of deltas in which "cut" drops the connection and "wait" awaits the client's."""

    def do_GET(self):
        self._send({"data": [{"id": "played", "max_model_len": 8192}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.keys.add(self.headers["authorization"])
        if self.path == "/tokenize":
            self._send({"tokens": [0] * (len(body["prompt"]) // 4)})
        elif not body.get("stream"):
            self._send({"usage": {"prompt_tokens": len(json.dumps(body))}})
        else:
            self.server.bodies.append(body)
            self._play(self.server.replies.popleft() if self.server.replies else [{"content": "OK."}])

    def _play(self, reply):
        if isinstance(reply, int):
            self._send({"error": {"message": "Busy"}}, reply)
            return
        self.send_response(200)
        self.end_headers()
        for delta in reply:
            if delta == "wait":
                self.server.is_waiting.set()
                self.rfile.read(1)
                self.server.is_waiting.clear()
            if isinstance(delta, str):
                return
            self.wfile.write(f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode())
        usage = {"usage": {"prompt_tokens": 9, "completion_tokens": len(reply)}}
        self.wfile.write(f"data: {json.dumps(usage)}\n\ndata: [DONE]\n\n".encode())

    def _send(self, value, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def model_server():
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.replies, server.bodies, server.keys = deque(), deque(maxlen=8), set()
        server.is_waiting, server.url = threading.Event(), f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()

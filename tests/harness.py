"""Run the real clients against a scripted stand-in for their model's API.

Every run re-executes this file as a worker, inside a fresh network namespace when
the system permits one. The worker serves the mock on loopback, starts the client,
and reports what was sent and printed.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import functools
import json
import os
import re
import select
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
_URL_VARIABLES = ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "CODEX_TEST_URL")
WORKER = [sys.executable, "-I", str(Path(__file__).resolve()), "--worker"]


def text(value: str) -> Json:
    """A model reply that ends the turn with `value`."""
    return {"text": value}


def tool(name: str, /, **arguments: Any) -> Json:
    """A model reply that calls one tool; the client really executes it."""
    return {"tool": name, "input": arguments}


def structured(value: Json) -> Json:
    """A model reply to a call made with --json-schema."""
    return tool("StructuredOutput", **value)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def seen(request: Json) -> str:
    """All system and message text in one request body, for `in` assertions."""
    return "\n".join(
        _strings([request.get(k) for k in ("system", "messages", "input", "contents")])
    )


@dataclasses.dataclass
class Run:
    """The outcome of one process; `requests` holds the API bodies, oldest first."""

    returncode: int
    stdout: str
    stderr: str
    requests: list[Json]
    unused_replies: list[Json]
    timed_out: bool
    isolated: bool

    @property
    def events(self) -> list[Json]:
        """The stream-json rows on stdout."""
        return [json.loads(row) for row in self.stdout.split("\n") if row.startswith("{")]

    @property
    def results(self) -> list[str]:
        """The final text of each turn."""
        return [e.get("result", "") for e in self.events if e.get("type") == "result"]

    @property
    def told(self) -> str:
        """What hooks printed, which includes their lines for the user."""
        return "\n".join(e.get("stdout", "") for e in self.events if e.get("type") == "system")

    @property
    def session_id(self) -> str:
        """The id to pass as `resume`."""
        return str([e["session_id"] for e in self.events if "session_id" in e][-1])


class Client:
    """The client in a given environment, which must name a throwaway home."""

    def __init__(self, project: Path, env: Mapping[str, str]) -> None:
        self.project, self.env = project, dict(env)

    def install(self, marketplace: Path) -> None:
        for step in (["marketplace", "add", str(marketplace)], ["install", "orrery@orrery"]):
            done = self.command(["claude", "plugin", *step])
            assert done.returncode == 0, done.stdout + done.stderr

    def skip_first_run_questions(self) -> None:
        file = Path(self.env["CLAUDE_CONFIG_DIR"]) / ".claude.json"
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [self.env["ANTHROPIC_API_KEY"]]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        file.write_text(json.dumps(json.loads(file.read_text()) | answers))

    def type_into(
        self, argv: Sequence[str], steps: Sequence[tuple[str, str]], replies: Sequence[Json]
    ) -> list[str]:
        """Run on a terminal. Each step waits for a text and types keys; returns what each saw."""
        done = self.command([*WORKER[:-1], "--terminal", json.dumps([argv, steps])], replies)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def run(
        self,
        prompts: str | Sequence[str],
        replies: Sequence[Json] = (),
        *,
        resume: str | None = None,
        args: Sequence[str] = (),
        timeout: float = 60,
    ) -> Run:
        """Run print mode: a string is one prompt, a list is one session of several turns."""
        argv = ["claude", "-p", "--verbose", "--output-format", "stream-json"]
        argv += ["--include-hook-events", *args]
        if resume:
            argv += ["--resume", resume]
        if isinstance(prompts, str):
            return self.command([*argv, "--", prompts], replies, timeout=timeout)
        argv += ["--input-format", "stream-json"]
        return self.command(argv, replies, turns=prompts, timeout=timeout)

    def command(
        self,
        argv: Sequence[str],
        replies: Sequence[Json] = (),
        *,
        turns: Sequence[str] = (),
        timeout: float = 60,
    ) -> Run:
        """Run any command in the project, with this environment and the mock API up."""
        prefix = _namespace_prefix()
        job = {
            "argv": list(argv),
            "env": self.env,
            "cwd": str(self.project),
            "replies": list(replies),
            "turns": list(turns),
            "timeout": timeout,
            "isolated": bool(prefix),
        }
        report = subprocess.check_output([*prefix, *WORKER], input=json.dumps(job).encode())
        return Run(**json.loads(report))


@functools.cache
def _namespace_prefix() -> tuple[str, ...]:
    """The first `unshare` form that gives a working private loopback, if any."""
    if unshare := shutil.which("unshare"):
        for flags in (("-n",), ("-n", "--map-current-user", "--keep-caps")):
            probe = [unshare, *flags, *WORKER, "--probe"]
            if subprocess.run(probe, capture_output=True, check=False).returncode == 0:
                return (unshare, *flags)
    return ()


def _loopback_up() -> None:
    set_interface_flags, up = 0x8914, 0x1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up))


class _Api(ThreadingHTTPServer):
    def __init__(self, replies: Sequence[Json]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies = list(replies)
        self.requests: list[Json] = []
        self.lock = threading.Lock()

    def answer(self, request: Json) -> Json:
        """Use up the first reply whose optional `when` text occurs in the request."""
        with self.lock:
            self.requests.append(request)
            visible = seen(request)
            for index, reply in enumerate(self.replies):
                if reply.get("when", "") in visible:
                    return self.replies.pop(index)
        return text("OK")


def _message(reply: Json, model: str) -> Json:
    key = uuid.uuid4().hex[:24]
    if "tool" in reply:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": reply["tool"]}
        block["input"] = reply.get("input", {})
    else:
        block = {"type": "text", "text": reply["text"]}
    return {
        "id": f"msg_{key}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block],
        "stop_reason": "tool_use" if "tool" in reply else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": reply.get("input_tokens", 100), "output_tokens": 10},
    }


def _stream(message: Json) -> str:
    block = message["content"][0]
    if block["type"] == "text":
        empty = {**block, "text": ""}
        delta = {"type": "text_delta", "text": block["text"]}
    else:
        empty = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    events: dict[str, Json] = {
        "message_start": {"message": {**message, "content": [], "stop_reason": None}},
        "content_block_start": {"index": 0, "content_block": empty},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": ending, "usage": message["usage"]},
        "message_stop": {},
    }
    return "".join(
        f"event: {name}\ndata: {json.dumps({'type': name, **body})}\n\n"
        for name, body in events.items()
    )


def _for_codex(reply: Json) -> list[Json]:
    name = uuid.uuid4().hex
    if "tool" in reply:
        server, _, function = reply["tool"].rpartition(".")
        output = {"type": "function_call", "name": function, "namespace": server or None}
        output |= {"call_id": name, "arguments": json.dumps(reply["input"])}
    else:
        words = {"type": "output_text", "text": reply["text"]}
        output = {"type": "message", "role": "assistant", "id": name, "content": [words]}
    return [
        {"type": "response.output_item.done", "item": output},
        {"type": "response.completed", "response": {"id": name}},
    ]


def _for_gemini(reply: Json) -> list[Json]:
    call = {"functionCall": {"name": reply.get("tool"), "args": reply.get("input")}}
    content = {"role": "model", "parts": [call if "tool" in reply else {"text": reply["text"]}]}
    return [{"candidates": [{"finishReason": "STOP", "content": content}]}]


class _Handler(BaseHTTPRequestHandler):
    server: _Api

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        route = self.path.partition("?")[0]
        if route == "/v1/messages/count_tokens":
            self._send("application/json", json.dumps({"input_tokens": len(body) // 4}))
        elif route == "/v1/messages":
            request = json.loads(body)
            message = _message(self.server.answer(request), request["model"])
            if request.get("stream"):
                self._send("text/event-stream", _stream(message))
            else:
                self._send("application/json", json.dumps(message))
        elif route.endswith(("/responses", ":streamGenerateContent")):
            shape = _for_codex if route.endswith("/responses") else _for_gemini
            rows = shape(self.server.answer(json.loads(body)))
            self._send("text/event-stream", "".join(f"data: {json.dumps(r)}\n\n" for r in rows))
        else:
            self.send_error(404)

    def _send(self, content_type: str, body: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet."""


def _converse(process: subprocess.Popen[str], turns: Sequence[str]) -> str:
    """Send each turn only once the one before has a result, so that none are merged."""
    assert process.stdin and process.stdout
    rows = []
    with contextlib.suppress(BrokenPipeError), process.stdin:
        for turn in turns:
            message = {"type": "user", "message": {"role": "user", "content": turn}}
            print(json.dumps(message), file=process.stdin, flush=True)
            for row in process.stdout:
                rows.append(row)
                if row.startswith("{") and json.loads(row).get("type") == "result":
                    break
    return "".join(rows) + process.stdout.read()


def _work(job: Mapping[str, Any]) -> Run:
    if job["isolated"]:
        _loopback_up()
    api = _Api(job["replies"])
    threading.Thread(target=api.serve_forever, daemon=True).start()
    expired = threading.Event()
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        process = subprocess.Popen(
            job["argv"],
            cwd=job["cwd"],
            env=job["env"] | dict.fromkeys(_URL_VARIABLES, f"http://127.0.0.1:{api.server_port}"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )

        def expire() -> None:
            expired.set()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        timer = threading.Timer(job["timeout"], expire)
        timer.start()
        try:
            stdout = _converse(process, job["turns"])
            code = process.wait()
        finally:
            timer.cancel()
            if process.poll() is None:
                expire()
        errors.seek(0)
        stderr = errors.read()
    return Run(code, stdout, stderr, api.requests, api.replies, expired.is_set(), job["isolated"])


def _on_terminal(argv: list[str], steps: list[list[str]]) -> list[str]:
    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (50, 160))
    env = os.environ | {"TERM": "xterm"}
    screens = []
    with subprocess.Popen(argv, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        try:
            for awaited, keys in steps:
                drawn, screen = b"", ""
                while awaited not in screen:
                    assert select.select([ours], [], [], 40)[0], f"no {awaited!r} in {screen}"
                    drawn += os.read(ours, 65_536)
                    screen = re.sub(r"\x1b\[[\d;?>]*\w", " ", drawn.decode(errors="replace"))
                screens.append(screen)
                time.sleep(1)  # a dialog ignores keys for a moment after it opens
                os.write(ours, keys.encode())
        finally:
            process.kill()
    return screens


if __name__ == "__main__":
    if sys.argv[1] == "--terminal":
        print(json.dumps(_on_terminal(*json.loads(sys.argv[2]))))
    elif sys.argv[1:] == ["--worker", "--probe"]:
        _loopback_up()
    elif sys.argv[1:] == ["--worker"]:
        print(json.dumps(dataclasses.asdict(_work(json.load(sys.stdin)))))

"""Answer hooks over a private Unix socket.

A request is two 8-digit hexadecimal lengths, a head and the hook's input. The head holds, parted
by NUL: version, plugin folder, role, the client's process id, the cold flag, and the environment.
The resident sends `+` at once (or `-` when it gives way), then the answer on one line; the hook
sends `+` once it has printed it. For the first `+` the resident may send `*`: wait longer, as for a
cold start. Hooks and residents of two versions meet during an update, so this only ever grows.
"""

import contextlib
import logging
import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orrery import __version__
from orrery.app.context import Context
from orrery.app.dispatch import Dispatcher, may_wait
from orrery.app.events import CommandTyped, Event, OperationCalled, SessionEnded, SessionStarted
from orrery.app.recording import record_all
from orrery.app.replies import Chore, Replies
from orrery.app.storage import Storage
from orrery.bootstrap import environment
from orrery.bootstrap.recovery import COLD_SECONDS
from orrery.core.log import log_to
from orrery.core.paths import SOCKET, cache_folder, source_folder
from orrery.core.settings import Settings
from orrery.errands.errand import ANSWER_SUFFIX
from orrery.hosts import succession
from orrery.hosts.payloads import read_payload
from orrery.hosts.registry import call_for
from orrery.resident.worker import Archivist, Worker
from orrery.text.secrets import redact

_LONGEST_IDLE = 8 * 3600
_LONGEST_CALL = 120
_LONGEST_TICK = 15
_WARMING_SECONDS = 5
_BURST_SECONDS = 2
_BURST = 4

log = logging.getLogger(__name__)

_SOCKET_SECONDS = 5
_TURN_SECONDS = 0.4
_DRAIN_SECONDS = 2
_REQUEST_LIMIT = 40_000_000
_SESSION_LOCKS = 64


@dataclass(frozen=True)
class _Client:
    pid: int
    plugin_data: str  # the client deletes this folder when the plugin is uninstalled

    def is_there(self) -> bool:
        try:
            os.kill(self.pid, 0)
        except OSError:
            return False
        return self.pid > 1 and (not self.plugin_data or os.path.isdir(self.plugin_data))


class Lifetime:
    def __init__(self, launched: float) -> None:
        self._launched = launched  # before the imports
        self._clients: dict[str, _Client] = {}
        self._last_call = self._started = time.monotonic()
        self._idle_seconds = Settings().idle_seconds
        self.calls: dict[int, float] = {}  # under way: thread, and since when

    @property
    def tick(self) -> float:
        quiet = time.monotonic() - self._last_call
        return min(self._idle_seconds / 2, _LONGEST_TICK, max(quiet, 1))

    def is_crowded(self) -> bool:
        """Whether a call has to share the resident with a burst of others, or with its start."""
        now, calls = time.monotonic(), list(self.calls.values())
        if now - self._started < _WARMING_SECONDS:
            return len(calls) > 1 or self._last_call == self._started  # none is answered yet
        return sum(now - since < _BURST_SECONDS for since in calls) >= _BURST

    def seconds_left(self, *, is_crowded: bool, has_waited: bool) -> float:
        """How much longer a hook waits, if that is longer than usual. A start has used some."""
        age = time.monotonic() - self._launched
        if has_waited and age < COLD_SECONDS:
            return COLD_SECONDS - age
        return COLD_SECONDS if is_crowded or has_waited else 0

    def note(self, event: Event, settings: Settings, pid: int) -> None:
        self._last_call = time.monotonic()
        self._idle_seconds = settings.idle_seconds
        session, data = event.source.caller.session, event.source.plugin_data
        known = self._clients.get(session)
        if isinstance(event, SessionEnded):
            self._clients.pop(session, None)
        elif known is None or known.pid != pid:
            self._clients[session] = _Client(pid, data if os.path.isdir(data) else "")

    def reason_to_leave(self, *, working: bool) -> str:
        now = time.monotonic()
        if any(now - since > _LONGEST_CALL for since in list(self.calls.values())):
            return "a call is stuck"
        if not os.path.exists(source_folder() / "orrery") or not os.stat(".").st_nlink:
            return "its files are gone"
        for session, client in list(self._clients.items()):
            if not client.is_there():
                self._clients.pop(session, None)
        patience = _LONGEST_IDLE if self._clients else self._idle_seconds
        return "idle" if now - self._last_call > patience and not (self.calls or working) else ""


def should_give_way(version: str, root: str, environ: dict[str, str]) -> bool:
    """Only to a newer version, and only once that one's environment works."""
    if environment.version_key(version) <= environment.version_key(__version__):
        return False
    try:
        return environment.is_ready(environment.folder_for(cache_folder(environ), Path(root)))
    except OSError:
        return False


def _receive(link: socket.socket) -> tuple[list[str], bytes]:
    with link.makefile("rb") as stream:
        head_size, data_size = int(stream.read(8), 16), int(stream.read(8), 16)
        if head_size + data_size > _REQUEST_LIMIT:
            raise ValueError("the request is too large")
        return os.fsdecode(stream.read(head_size)).split("\0"), stream.read(data_size)


def _on_command(context: Context, event: CommandTyped | OperationCalled) -> Replies:
    """A first prompt should not wait for these imports."""
    if isinstance(event, OperationCalled):
        from orrery.frontends.mcp.tools import on_tool

        return on_tool(context, event)
    from orrery.frontends.slash import on_command

    return on_command(context, event)


def _follow_session(event: Event, role: str, pid: int, data: bytes) -> None:
    source = event.source
    if isinstance(event, SessionStarted) and event.takes_over:  # an older hook leaves this to us
        succession.begin_session(source.env, role, pid, read_payload(data).model_dump())
    elif not isinstance(event, OperationCalled):
        has_ended = isinstance(event, SessionEnded)
        session = source.caller.session
        succession.note_session(source.env, pid, source.folder, session, has_ended=has_ended)


class Server:
    def __init__(self, home: Path, launched: float) -> None:
        log_to(Path.cwd(), redact)
        sys.setswitchinterval(0.0005)  # else indexing would cost a prompt 5 ms at every query
        storage = Storage(home)
        self._worker = Worker(storage)
        self._dispatcher = Dispatcher(storage, _on_command, self._worker.pause)
        self._archivist = Archivist(storage, self._worker)
        self._lifetime = Lifetime(launched)
        self._turns = [threading.Lock() for _ in range(_SESSION_LOCKS)]
        self._leaving, self._leave = os.pipe()
        self._tidied = False
        self._listener = socket.socket(socket.AF_UNIX)
        Path(SOCKET).unlink(missing_ok=True)  # we hold the lock, so it is a dead resident's
        self._listener.bind(SOCKET)
        self._listener.listen(128)

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: os.write(self._leave, b"."))
        reason, checked = "", time.monotonic()
        while not reason:
            ready, _, _ = select.select(
                [self._listener.fileno(), self._leaving], [], [], self._lifetime.tick
            )
            if self._leaving in ready:
                reason = "asked to"
            elif ready:
                threading.Thread(
                    target=self._attend, args=self._listener.accept()[:1], daemon=True
                ).start()
            if time.monotonic() - checked >= self._lifetime.tick and not reason:
                checked = time.monotonic()
                reason = self._lifetime.reason_to_leave(working=self._worker.busy)
        Path(SOCKET).unlink(missing_ok=True)
        self._listener.close()
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self._lifetime.calls and time.monotonic() < deadline:
            time.sleep(0.005)
        log.info("resident %s leaves: %s", __version__, reason)

    def _attend(self, link: socket.socket) -> None:
        self._lifetime.calls[threading.get_ident()] = time.monotonic()
        try:
            with link:
                link.settimeout(_SOCKET_SECONDS)
                self._converse(link)
        except (BrokenPipeError, ConnectionResetError, TimeoutError):
            log.warning("a hook gave up before its answer")
        except Exception:
            log.exception("a call failed")
        finally:
            del self._lifetime.calls[threading.get_ident()]
            self._worker.wake()

    @contextlib.contextmanager
    def _turn(self, event: Event) -> Iterator[None]:
        """A session's next hook sees what its last one was given."""
        lock = self._turns[hash(event.source.caller.session) % _SESSION_LOCKS]
        held = lock.acquire(timeout=_TURN_SECONDS)
        try:
            yield
        finally:
            if held:
                lock.release()

    def _converse(self, link: socket.socket) -> None:
        (version, root, role, pid, cold, *variables), data = _receive(link)
        environ = dict(variable.partition("=")[::2] for variable in variables)
        if should_give_way(version, root, environ):
            os.write(self._leave, b".")
            link.sendall(b"-")
            return
        is_crowded = self._lifetime.is_crowded()
        is_answer = ANSWER_SUFFIX.encode() in data  # to an errand, whose rules are then replayed
        link.sendall(b"*" if is_crowded or is_answer or not self._worker.is_warm else b"+")
        call = call_for(role, data, environ)
        if not call.events:
            link.sendall(b"\n")
            return
        event = call.events[0]
        _follow_session(event, role, int(pid), data)
        waits = any(map(may_wait, call.events))
        with contextlib.ExitStack() as turn:
            turn.enter_context(self._turn(event))
            if waits:
                turn.close()
            with self._worker.standing_still():
                seconds = self._lifetime.seconds_left(is_crowded=is_crowded, has_waited=cold == "1")
                context, reply = self._dispatcher.handle(call.events, seconds)
            reply = call.deliverable(reply)
            if Chore.INDEX_SESSIONS in reply.chores:  # even if the hook has given up meanwhile
                turn.callback(self._archivist.ask, context.scope)
            if waits:
                turn.enter_context(self._turn(event))
            self._lifetime.note(event, context.scope.settings, int(pid))
            link.sendall(call.output(reply) + b"\n")
            if link.recv(1) != b"+":
                return
            record_all(context, reply)
        self._dispatcher.do_chores(context, event, reply)
        if not self._tidied:
            self._tidied = True
            with contextlib.suppress(OSError):
                environment.remove_old(context.scope.cache)

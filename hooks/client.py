"""Pass a hook's input to the resident and print its answer. Exits 0, whatever happens.

This runs on every prompt, so it imports only built-in modules (`os` alone would cost 2 ms).
All that is rare is in `orrery.hosts.fallback`; `orrery.resident.server` has the protocol.
"""

import _signal
import _socket
import posix
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = b"0.3.0"
WARM_SECONDS, COLD_SECONDS, COMMAND_SECONDS = 0.8, 4.5, 29.0
INPUT_LIMIT = 32_000_000
ROLE = "".join(sys.argv[2:])
ROOT = __file__.rpartition("/hooks/")[0] or posix.getcwd()

started = time.monotonic()
greeted = False


class LateError(Exception):
    pass


def late(*_: object) -> None:
    raise LateError


def allow(seconds: float) -> None:
    _signal.setitimer(_signal.ITIMER_REAL, max(started + seconds - time.monotonic(), 0.001))


def write(output: bytes) -> None:
    while output:
        output = output[posix.write(1, output) :]


def fallback() -> "Any":
    sys.path.insert(0, ROOT + "/src")
    from orrery.hosts import fallback

    return fallback


def is_command(data: bytes) -> bool:
    """Whether someone waits for the answer. Inside a JSON string the quotes would be escaped."""
    return ROLE == "mcp" or b'"UserPromptExpansion"' in data


def allow_a_start(data: bytes) -> None:
    allow(COMMAND_SECONDS if is_command(data) else COLD_SECONDS)


def greeting_of(link: _socket.socket) -> bytes:
    try:
        return link.recv(1)
    except LateError:
        if time.monotonic() - started > COLD_SECONDS or not fallback().is_warming_up():
            raise
    allow(COLD_SECONDS)
    return link.recv(1)


def exchange(data: bytes, cold: bool) -> bool:
    """False if no resident took the request; the socket's path is relative, and so short."""
    global greeted  # noqa: PLW0603
    fields = [
        VERSION,
        ROOT.encode("utf-8", "surrogateescape"),
        ROLE.encode(),
    ]
    fields += [b"%d" % posix.getppid(), b"%d" % cold, *map(b"=".join, posix.environ.items())]
    head = b"\0".join(fields)
    link = _socket.socket(_socket.AF_UNIX)
    try:
        link.connect("resident.sock")
        allow(COMMAND_SECONDS if is_command(data) else COLD_SECONDS if cold else WARM_SECONDS)
        link.sendall(b"%08x%08x%b%b" % (len(head), len(data), head, data))
        greeting = greeting_of(link)
        greeted = greeting in (b"+", b"*")
        if greeting == b"*" and not is_command(data):
            allow(COLD_SECONDS)
    except OSError:
        greeted = False
    if not greeted:
        link.close()
        allow_a_start(data)
        return False
    answer = b""
    while not answer.endswith(b"\n"):
        if not (chunk := link.recv(65_536)):
            raise LateError
        answer += chunk
    _signal.setitimer(_signal.ITIMER_REAL, 0)
    write(answer[:-1])
    link.send(b"+", getattr(_socket, "MSG_NOSIGNAL", 0))  # only now does a note count as shown
    return True


def main() -> None:
    _signal.signal(_signal.SIGALRM, late)
    allow(WARM_SECONDS)
    chunks = [posix.read(0, 1 << 20)]
    while chunks[-1] and sum(map(len, chunks)) < INPUT_LIMIT:
        chunks.append(posix.read(0, 1 << 20))
    data = b"".join(chunks)
    if posix.environ.get(b"ORRERY_ENABLED", b"").lower() in (b"false", b"0", b"no", b"off"):
        allow(COLD_SECONDS)  # nothing is waited for, and the mark must not be lost to slow imports
        if is_command(data):
            write(
                fallback().answer_without_resident(
                    data, ROLE, "Orrery is off: ORRERY_ENABLED says so."
                )
            )
        elif b'"SessionStart"' in data or b'"UserPromptSubmit"' in data:
            fallback().mark_as_off(data)
            write(fallback().notice_of_off(data, ROLE))
        return
    if chunks[-1]:  # past the limit; a part of it would be no JSON
        allow(COLD_SECONDS)
        write(fallback().answer_to_huge_input(data + sys.stdin.buffer.read(), ROLE))
        return
    try:
        is_slow = False
        if b'"SessionStart"' in data:
            allow(COLD_SECONDS)  # on a busy machine these imports alone outlast the warm deadline
            fallback().start_session(data, ROLE)
            is_slow = time.monotonic() - started > WARM_SECONDS / 2
        try:
            posix.chdir(sys.argv[1])
        except OSError:
            allow_a_start(data)
        else:
            if exchange(data, cold=is_slow):
                return
        trouble = fallback().reach_resident(
            lambda cold: exchange(data, cold), data, started, is_awaited=is_command(data)
        )
        unknown = False
    except LateError:
        trouble = fallback().after_silence(greeted=greeted)
        unknown = True
    except OSError as error:
        if greeted and isinstance(error, BrokenPipeError):
            return
        trouble = f"Orrery could not run ({error}). Try `orrery doctor`."
        unknown = True
    if trouble:
        allow(time.monotonic() - started + WARM_SECONDS)
        write(fallback().answer_without_resident(data, ROLE, trouble, unknown=unknown))


try:
    main()
finally:
    posix._exit(0)

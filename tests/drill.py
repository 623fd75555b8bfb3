"""One of the drill's processes: guarded rounds of read, change, write, through the resident.

It speaks the hook's protocol itself, which is several times as quick as starting a hook.
Each acknowledged change is printed.
"""

import json
import os
import random
import socket
import sys
from pathlib import Path

session, rounds, *files = sys.argv[1:]
choose = random.Random(session).choice
os.chdir(os.environ["ORRERY_HOME"])


def hook(event, **fields):
    head = b"\0".join([b"0", b"", b"", b"1", b"0", *map(b"=".join, os.environb.items())])
    data = json.dumps({"hook_event_name": event, "session_id": session, **fields}).encode()
    with socket.socket(socket.AF_UNIX) as link:
        link.connect("resident.sock")
        link.sendall(b"%08x%08x%b%b" % (len(head), len(data), head, data))
        answer = json.loads(link.makefile("rb").readline()[1:].strip() or b"{}")
        link.sendall(b"+")
    assert "systemMessage" not in answer, answer
    return answer.get("hookSpecificOutput", {}).get("permissionDecision")


for number in range(int(rounds)):
    path, line = Path(choose(files)), f"{session}-{number}\n"
    while True:
        text = path.read_text("utf-8")
        given = {"file": {"content": text, "startLine": 1, "numLines": 1, "totalLines": 1}}
        hook(
            "PostToolUse",
            tool_name="Read",
            tool_input={"file_path": str(path)},
            tool_response=given,
        )
        call = {"tool_name": "Write", "tool_use_id": line}
        call["tool_input"] = {"file_path": str(path), "content": text + line}
        if hook("PreToolUse", **call) is None:
            break
    draft = path.with_name(f".{session}")
    draft.write_text(text + line, "utf-8")
    draft.replace(path)
    print(line, end="", flush=True)
    hook("PostToolUse", **call)

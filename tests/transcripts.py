"""Transcripts in the shape that Claude Code writes them."""

import json
import time
import uuid
from datetime import UTC, datetime

from orrery.hosts.claude.folders import slug_of
from world import DAY


class Transcript:
    """With `days_ago`, rows are a second apart from then on; without, each is dated as written."""

    def __init__(self, world, session=None, *, days_ago=None, branch="main", folder=None):
        self.id, self.branch = session or str(uuid.uuid4()), branch
        self.folder = folder or world.project
        self.path = world.user / ".claude/projects" / slug_of(self.folder) / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.at = None if days_ago is None else time.time() - days_ago * DAY
        self.last = ""

    def append(self, data):
        with self.path.open("ab") as stream:
            stream.write(data)
        return self

    def line(self, kind, content, **fields):
        if self.at is None:
            time.sleep(0.003)  # a mark keeps its time to the millisecond
        else:
            self.at += 1
        self.last = str(uuid.uuid4())
        at = datetime.fromtimestamp(self.at or time.time(), UTC)
        row = {"type": kind, "message": {"role": kind, "content": content}, **fields}
        row |= {"uuid": self.last, "timestamp": at.isoformat(), "cwd": str(self.folder)}
        row |= {"sessionId": self.id, "gitBranch": self.branch}
        return json.dumps(row, separators=(",", ":")).encode() + b"\n"

    def user(self, text, **fields):
        return self.append(self.line("user", text, **fields))

    def agent(self, text, **fields):
        return self.append(self.line("assistant", [{"type": "text", "text": text}], **fields))

    def tool(self, name, result="", details=None, *, fails=False, **given):
        self.call = f"toolu_{uuid.uuid4().hex}"
        call = {"type": "tool_use", "id": self.call, "name": name, "input": given}
        output = {"tool_use_id": self.call, "type": "tool_result", "content": result}
        output |= {"is_error": fails} if fails or name == "Bash" else {}
        self.append(self.line("assistant", [call]))
        return self.user([output], toolUseResult=details or {"stdout": result})

    def fork(self, world):
        other = Transcript(world)
        return other.append(self.path.read_bytes().replace(self.id.encode(), other.id.encode()))

"""One hook call: what came in, what goes out, and what happens once it has been printed."""

import functools
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from orrery.events.stale_cache import StaleCache
from orrery.files import digest
from orrery.ledger.records import Session
from orrery.plain import printable
from orrery.recall_core.memory import Memory, Stores
from orrery.scope import Scope, ScopeCache

_WARM_PATIENCE, _COLD_PATIENCE, _COMMAND_PATIENCE = 0.45, 2.5, 10.0
_CONTEXT_LIMIT = 9_900  # above 10,000 units the client shows the model only a preview
_ANSWER_LIMIT = 45_000


@dataclass
class Services:
    """What outlives a call."""

    stores: Stores
    scopes: ScopeCache = field(default_factory=ScopeCache)
    stale: StaleCache = field(default_factory=StaleCache)
    expired_at: float = 0


@dataclass
class Request:
    payload: dict[str, Any]
    environ: Mapping[str, str]
    role: str = ""  # tells apart two hooks on the same event
    cold: bool = False  # the hook had to start the resident, and waits longer

    def text(self, key: str) -> str:
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""


class Call:
    def __init__(
        self, request: Request, services: Services, scope: Scope, session: Session
    ) -> None:
        self.request, self.services, self.scope, self.session = request, services, scope, session
        self.stores, self.ledger, self.text = services.stores, services.stores.ledger, request.text
        self.event, self.agent = self.text("hook_event_name"), self.text("agent_id")
        self.tool, self.now = self.text("tool_name"), time.time()
        self.edits: list[Callable[[Session], object]] = []
        self.afterwards: list[Callable[[], object]] = []
        self.at_leisure: list[Callable[[], object]] = []
        self.specific: dict[str, Any] = {}
        self._context: list[str] = []
        self._messages: list[str] = []
        self._answer: str | None = None

    @functools.cached_property
    def memory(self) -> Memory:
        patience = _COLD_PATIENCE if self.request.cold else _WARM_PATIENCE
        return self.open_memory(
            _COMMAND_PATIENCE if self.event == "UserPromptExpansion" else patience
        )

    def open_memory(self, patience: float) -> Memory:
        memory = self.stores.memory(self.scope, patience)
        memory.known_stale = self.services.stale.get
        return memory

    def mapping(self, key: str) -> dict[str, Any]:
        value = self.request.payload.get(key)
        return value if isinstance(value, dict) else {}

    @property
    def arguments(self) -> dict[str, Any]:
        return self.mapping("tool_input")

    @functools.cached_property
    def named_file(self) -> Path | None:
        name = self.arguments.get("file_path") or self.arguments.get("notebook_path")
        return self.scope.folder / name if isinstance(name, str) and "\0" not in name else None

    @functools.cached_property
    def file(self) -> Path | None:
        """The real path of the file that the tool works on."""
        return self.named_file and Path(os.path.realpath(self.named_file))

    def edit(self, change: Callable[[Session], object]) -> None:
        """Change the session's record, once the hook has printed the answer."""
        self.edits.append(change)

    def inject(self, text: str) -> None:
        self._context.append(text)

    def tell(self, message: str) -> None:
        """A line for the user; the model does not see it."""
        self._messages.append(printable(message))

    def tell_once(self, message: str) -> None:
        if (key := digest(message, 8)) not in self.session.told:
            self.session.told.append(key)
            self.tell(message)
            self.edit(lambda session: session.told.append(key))

    def answer(self, text: str) -> None:
        """Answer a slash command, so that no model is called."""
        cut = "\n… cut short; the `orrery` command shows it all." * (len(text) > _ANSWER_LIMIT)
        self._answer = printable(text[:_ANSWER_LIMIT]) + cut

    def decide(self, decision: str, reason: str) -> None:
        self.specific |= {"permissionDecision": decision, "permissionDecisionReason": reason}

    def output(self) -> bytes:
        output: dict[str, Any] = {}
        specific = dict(self.specific)
        if self._answer is not None:
            output = {"decision": "block", "reason": self._answer}
            specific = {"suppressOriginalPrompt": True}
        elif context := "\n".join(filter(None, self._context)):
            units = context.encode("utf-16-le", "replace")[: 2 * _CONTEXT_LIMIT]
            specific["additionalContext"] = units.decode("utf-16-le", "ignore")
        if specific:
            output["hookSpecificOutput"] = {"hookEventName": self.event, **specific}
        if message := "\n".join(filter(None, self._messages)):
            output["systemMessage"] = message
        return msgspec.json.encode(output) if output else b""

"""`orrery mcp`: serve the tools on standard input and output until the client goes."""

import signal
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from orrery import __version__
from orrery.core.paths import plugin_folder
from orrery.core.serializing import parse_foreign_json
from orrery.frontends.mcp.tools import TOOLS
from orrery.hosts.mcp_call import request, with_session

_INSTRUCTIONS = (
    "Orrery is the user's long-term memory for this project. Call `recall` with the user's request "
    "before you start on it, `search_sessions` when they refer to earlier work, and `stage` when "
    "they correct you or decide something that should last. Notes may be out of date."
)
_ROOTS_SECONDS = 5
Call = ServerRequestContext[Any]


async def _list_tools(_: Call, __: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    tools = [
        types.Tool(
            name=name,
            description=tool.description,
            input_schema=tool.schema(),
            annotations=types.ToolAnnotations(
                read_only_hint=tool.reads_only, destructive_hint=False, open_world_hint=False
            ),
        )
        for name, tool in TOOLS.items()
    ]
    return types.ListToolsResult(tools=tools)


def _failed(reason: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=reason)], is_error=True)


async def _roots(call: Call, params: types.CallToolRequestParams) -> list[types.Root] | None:
    """None if the client has roots but must be asked for them in the call's result."""
    capabilities = call.session.client_capabilities
    if not (capabilities and capabilities.roots):
        return []
    if params.input_responses is not None:
        answer = params.input_responses.get("roots")
        return answer.roots if isinstance(answer, types.ListRootsResult) else []
    if not call.session.can_send_request:
        return None
    try:
        with anyio.fail_after(_ROOTS_SECONDS):
            return (await call.session.list_roots()).roots
    except (MCPError, TimeoutError):
        return []


class _Tools:
    def __init__(self, env: Mapping[str, str], project: Path | None, fallback: str) -> None:
        self._env = env
        self._project = project
        self._fallback = fallback

    async def call(
        self, call: Call, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in TOOLS:
            return _failed(f"There is no tool {params.name!r}. The tools: {', '.join(TOOLS)}.")
        roots = [] if self._project else await _roots(call, params)
        if roots is None:
            return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
        folders = (unquote(urlparse(str(root.uri)).path) for root in roots)
        folder = str(self._project or next(folders, self._fallback))
        # Some clients send null for each argument that the model left out.
        given = params.arguments or {}
        arguments = {name: value for name, value in given.items() if value is not None}
        done = await anyio.run_process(
            ["/bin/sh", plugin_folder() / "hooks/run", "mcp"],
            input=request(params.name, arguments, folder),
            env=with_session(self._env, call.meta or {}),
            check=False,
        )
        answer = parse_foreign_json(done.stdout or b"{}")
        if "result" not in answer:
            return _failed(answer.get("reason", "Orrery did not answer. Run `orrery doctor`."))
        return types.CallToolResult(
            content=[types.TextContent(text=answer["result"])],
            structured_content=parse_foreign_json(answer["result"].encode()),
        )


def serve(env: Mapping[str, str], project: Path | None, fallback: str) -> None:
    """The project is `project`, else the client's first root, else `fallback`."""
    # The server holds nothing to save. As exceptions, these would wait for the thread that reads
    # standard input, and then print a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    warnings.filterwarnings("ignore", message=".*roots capability is deprecated.*")
    server: Server[Any] = Server(
        "orrery",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_Tools(env, project, fallback).call,
    )

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)

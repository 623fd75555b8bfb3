"""The MCP server, through the SDK's own client."""

import json
import signal
import subprocess

import anyio
import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters

from orrery.review.queue import Queue
from transcripts import Transcript
from world import LOCKFILE_PROMPT, ROOT

pytestmark = pytest.mark.filterwarnings("ignore:.*roots capability")


def serve(world, steps, *arguments, **options):
    """Run `steps` against a server that was started outside the project."""
    server = StdioServerParameters(
        command=str(ROOT / "bin/orrery"), args=["mcp", *arguments], env=world.env, cwd=world.base
    )

    async def run():
        async with Client(server, **options) as client:
            await steps(client)

    anyio.run(run)
    assert world.processes("mcp") == []


def test_every_tool_answers_from_the_residents_model_and_none_approves(shop):
    Transcript(shop).user("We decided on SQLite for the job queue.")
    shop.session().prompt(LOCKFILE_PROMPT)

    async def steps(client):
        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result.content
            return result.structured_content

        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        reading = {name for name, tool in tools.items() if tool.annotations.read_only_hint}
        assert set(tools) - reading == {"stage", "errand", "answer_errand"} and len(tools) == 10
        assert all("maintenance" in tools[name].input_schema["properties"] for name in reading)
        assert "pnpm install" in (await call("recall", prompt=LOCKFILE_PROMPT))["block"]
        for name in ("search", "explore"):
            assert len((await call(name, query="coupon", count=2))["results"]) == 2
        assert (await call("show", note="prices-in-cents", maintenance=True))["mass"] == 1
        assert (await call("why"))["prompt"] == LOCKFILE_PROMPT
        assert (await call("search_sessions", query="job queue"))["results"][0]["confident"]
        staged = await call("stage", text="Invoices are numbered by year.")
        assert [item.id for item in Queue(shop.home).waiting(shop.scope.key)] == [staged["id"]]
        [errand] = (await call("errand", kind="past"))["errands"]
        lesson = {"notes": [{"name": "queue", "body": "Jobs are kept in SQLite.", "said": [1]}]}
        assert (await call("answer_errand", id=errand["id"], answer=lesson))["items"]
        assert (await call("status"))["audit"][0]["action"] == "maintenance read: show"
        [server] = shop.processes("mcp")
        with open(f"/proc/{server}/maps", encoding="utf-8") as maps:
            assert "onnxruntime" not in maps.read()
        for name, arguments, cause in (
            ("search", {"query": "x", "count": 0}, "count"),
            ("search_sessions", {"query": "x", "transcripts": "/"}, "transcripts"),
            ("approve", {}, "no tool"),
        ):
            refused = await client.call_tool(name, arguments)
            assert refused.is_error and cause in refused.content[0].text
        (shop.home / "config.toml").write_text("enabled = false")
        assert "is off" in (await client.call_tool("recall", {"prompt": "x"})).content[0].text

    serve(shop, steps, "--project", str(shop.project))


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_project_is_the_clients_root(shop, mode):
    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=shop.project.as_uri())])

    async def steps(client):
        assert (await client.call_tool("status", {})).structured_content["notes"] == 13

    serve(shop, steps, mode=mode, list_roots_callback=roots)


def test_it_exits_when_its_client_does(world):
    command = [ROOT / "bin/orrery", "mcp"]
    assert subprocess.check_output(command, input=b"", env=world.env, timeout=60) == b""


def test_null_for_an_optional_argument_counts_as_left_out(world):
    world.set(model="none")
    world.note("ferry", "The ferry skips Sundays.")

    async def steps(client):
        required = {"query": "ferry", "prompt": "ferry", "note": "ferry", "text": "Open at nine."}
        [errand] = world.json("errand", "enrich")["errands"]
        required |= {"kind": "enrich", "id": errand["id"], "answer": '{"notes": []}'}
        for tool in (await client.list_tools()).tools:
            nulls = dict.fromkeys(tool.input_schema["properties"])
            given = {name: required[name] for name in nulls if name in required}
            result = await client.call_tool(tool.name, nulls | given)
            assert not result.is_error, result.content
            assert "Correct the arguments" not in result.content[0].text
        refused = await client.call_tool("search", {"query": None})
        assert refused.is_error and "query" in refused.content[0].text

    serve(world, steps, "--project", str(world.project))


@pytest.mark.parametrize("end", ["EOF", "SIGINT", "SIGTERM", "closed pipe"])
def test_it_leaves_without_a_traceback(world, end):
    world.set(model="none")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [ROOT / "bin/orrery", "mcp"]
    with subprocess.Popen(command, env=world.env, cwd=world.project, bufsize=0, **pipes) as server:

        def send(method, **fields):
            message = {"jsonrpc": "2.0", "method": method, **fields}
            server.stdin.write(json.dumps(message).encode() + b"\n")

        try:
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
            send("initialize", id=1, params=hello | {"clientInfo": {"name": "t", "version": "1"}})
            assert b"orrery" in server.stdout.readline()
            send("notifications/initialized")
            if end == "EOF":
                send("tools/list", id=2)
                server.stdin.close()
            elif end == "closed pipe":
                server.stdout.close()
                send("tools/list", id=2)
            else:
                server.send_signal(signal.Signals[end])
            server.wait(30)
        finally:
            server.kill()
        assert server.stderr.read() == b""

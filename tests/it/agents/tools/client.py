"""The official SDK as an agent's client. Its argument is the scenario, and the rest is in the environment."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, TextContent

URL, FILES = os.environ["SIGNOFF_URL"], Path(os.environ["FILES"])


def http(token: str) -> httpx2.AsyncClient:
    headers = {"Authorization": f"Bearer {os.environ[token]}"}
    return httpx2.AsyncClient(base_url=URL, headers=headers, timeout=60, trust_env=False)


@asynccontextmanager
async def connect(kind: str, transport: str, mode: str) -> AsyncIterator[Client]:
    settings = {name: os.environ[name] for name in ("SIGNOFF_URL", "SIGNOFF_TOKEN")}
    stdio = StdioServerParameters(
        command=os.environ["SIGNOFF_BINARY"], args=["mcp", "--kind", kind], env=settings
    )
    async with http("SIGNOFF_TOKEN") as session:
        over_http = streamable_http_client(f"{URL}/mcp/{kind}", http_client=session)
        async with Client(stdio if transport == "stdio" else over_http, mode=mode) as client:
            yield client


def text(result: CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if isinstance(block, TextContent))


async def approved(client: Client, tool: str, arguments: dict[str, Any], **edits: str) -> CallToolResult:
    """Calls a gated tool, and approves once its first progress shows that the call is held."""
    held = asyncio.Event()

    async def progressed(progress: float, total: float | None, message: str | None) -> None:
        held.set()

    call = asyncio.create_task(client.call_tool(tool, arguments, progress_callback=progressed))
    await asyncio.wait([call, asyncio.create_task(held.wait())], return_when=asyncio.FIRST_COMPLETED)
    assert not call.done(), call.result()
    assert not list(FILES.iterdir())
    async with http("APPROVER_TOKEN") as approver:
        [gate] = (await approver.get("/v1/gates?state=pending")).json()["gates"]
        vote = {"digest": gate["digest"], "input": {"arguments": gate["input"]["arguments"] | edits}}
        (await approver.post(f"/v1/gates/{gate['id']}/approve", json=vote)).raise_for_status()
    return await call


async def write() -> None:
    file = FILES / "a.txt"
    for mode in ("legacy", "auto"):
        for transport in ("stdio", "http"):
            async with connect("notes", transport, mode) as client:
                names = [tool.name for tool in (await client.list_tools()).tools]
                assert "write_file" in names and "move_file" not in names, names

                asked = {"path": str(file), "content": "Proposed", "signoff_reason": "To try it"}
                written = await approved(client, "write_file", asked, content="Approved")

                assert written.structured_content == {"content": f"Successfully wrote to {file}"}, written
                assert text(await client.call_tool("read_text_file", {"path": str(file)})) == "Approved"
                file.unlink()
                print(transport, client.protocol_version)


async def everything() -> None:
    calls: dict[str, dict[str, Any]] = {
        "get-tiny-image": {},
        "get-annotated-message": {"messageType": "success", "includeImage": True},
        "get-resource-links": {"count": 2},
        "get-structured-content": {"location": "Chicago"},
        "get-sum": {"a": 0.1, "b": 2},
    }
    itself = StdioServerParameters(command=sys.stdin.read(), args=["stdio"])
    async with Client(itself, mode="legacy") as direct, connect("everything", "http", "legacy") as client:
        for tool, arguments in calls.items():
            through, own = await approved(client, tool, arguments), await direct.call_tool(tool, arguments)
            assert through == own, (through, own)
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert not [
            name for name in names if "sampling" in name or "elicitation" in name or "roots" in name
        ], names
        print(text(await client.call_tool("get-env", {})))


async def give_up(transport: str, mode: str) -> None:
    """Makes an edit that shows how often it ran, for each line of standard input."""
    edit = {"path": str(FILES / "log"), "edits": [{"oldText": "start", "newText": "start, once"}]}
    async with connect("notes", transport, mode) as client:
        attempt = 0
        while await asyncio.to_thread(sys.stdin.readline):
            attempt += 1
            try:
                said = text(await client.call_tool("edit_file", edit, read_timeout_seconds=5))
            except MCPError:
                said = "gave up"
            print(f"attempt {attempt}: {said}", flush=True)


match sys.argv[1].split():
    case ["write"]:
        asyncio.run(write())
    case ["everything"]:
        asyncio.run(everything())
    case [transport, mode]:
        asyncio.run(give_up(transport, mode))

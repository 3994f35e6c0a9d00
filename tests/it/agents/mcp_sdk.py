"""Takes a refund through signoff's MCP server with the official SDK, four ways, and prints each way.

Arguments: the binary, the server's URL, an agent's token and an approver's token.
"""

import asyncio
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

BINARY, URL, AGENT, APPROVER = sys.argv[1:]


def http(token: str) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)


async def refund(client: Client) -> None:
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert tools["request_refund"].input_schema["properties"]["input"]["required"] == ["order", "amount"]
    assert not any("approve" in name for name in tools)

    ask = {"title": "Refund ord_42", "context": "Charged twice"}
    refused = await client.call_tool("request_refund", {**ask, "input": {"order": "ord_42"}})
    assert refused.is_error, refused

    opened = await client.call_tool("request_refund", {**ask, "input": {"order": "ord_42", "amount": 12.5}})
    gate = opened.structured_content
    assert gate is not None and gate["state"] == "pending", opened

    async with http(APPROVER) as approver:
        edit = {"digest": gate["digest"], "input": {"amount": 10.25}}
        (await approver.post(f"{URL}/v1/gates/{gate['id']}/approve", json=edit)).raise_for_status()

    done = (await client.call_tool("wait_for_gate", {"id": gate["id"]})).structured_content
    assert done is not None and (done["state"], done["input"]["amount"]) == ("succeeded", 10.25), done


async def main() -> None:
    settings = {"SIGNOFF_URL": URL, "SIGNOFF_TOKEN": AGENT}
    stdio = StdioServerParameters(command=BINARY, args=["mcp"], env=settings)
    for mode in ("legacy", "auto"):
        async with Client(stdio, mode=mode) as client:
            await refund(client)
            print("stdio", client.protocol_version)
        async with (
            http(AGENT) as session,
            Client(streamable_http_client(f"{URL}/mcp", http_client=session), mode=mode) as client,
        ):
            await refund(client)
            print("http", client.protocol_version)


asyncio.run(main())

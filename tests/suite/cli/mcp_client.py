"""Drives `snipbox mcp` with the official client. Usage: mcp_client.py SNIPBOX"""

import sys

import anyio
from mcp import Client, StdioServerParameters, stdio_client


async def run(client, code, **arguments):
    result = await client.call_tool("run_python", {"code": code, **arguments})
    return result.is_error, result.content[0].text


async def check_tools(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert sorted(tools) == ["reset_session", "run_python"], tools
    assert "statistics" in tools["run_python"].description

    wrong = await client.call_tool("run_python", {"script": "1"})
    assert wrong.is_error and "`code`" in wrong.content[0].text, wrong


async def check_session(client):
    assert await run(client, "import math\nx = 2") == (
        False,
        "Code executed successfully",
    )
    assert await run(client, "print('hi')\nx ** 100") == (
        False,
        f"hi\n[value]\n{2**100}",
    )

    forged = '{"jsonrpc": "2.0", "id": 1, "result": {}}'
    assert await run(client, f"print({forged!r})") == (False, forged)

    failed, text = await run(client, "print('before')\nmath.sqrt(x) / 0")
    assert failed and text.startswith("before\n[error]\nTraceback"), text
    assert "line 2" in text and "ZeroDivisionError" in text, text

    failed, text = await run(client, "import socket")
    assert failed and "[denied]" in text and "allowlist 'script'" in text, text

    await client.call_tool("reset_session", {})
    failed, text = await run(client, "x")
    assert failed and "NameError" in text, text

    failed, text = await run(client, "while True: print('.' * 999)")
    assert failed and "max_output" in text and "state was lost" not in text, text


async def check_cancelling(client):
    await run(client, "kept = 6")
    with anyio.move_on_after(2) as scope:
        await run(client, "while True: pass")
    assert scope.cancelled_caught

    # The server's timeout is an hour, so only the cancellation can have freed the session.
    failed, text = await run(client, "kept * 7")
    assert not failed and "fresh session" not in text and text.endswith("42"), text


async def check_named_sessions(client):
    await run(client, "total = sum(prices)", session="first")
    await run(client, "total = max(prices)", session="second")
    assert await run(client, "total", session="first") == (False, "[value]\n7")

    failed, text = await run(client, "print(*range(1000))", session="second")
    assert not failed and len(text) <= 2000 and text.endswith("998 999"), text

    await client.call_tool("reset_session", {"session": "first"})
    failed, text = await run(client, "total", session="first")
    assert failed and "NameError" in text, text
    assert await run(client, "total", session="second") == (False, "[value]\n4")


async def main():
    arguments = ["mcp", "--timeout", "1h", "--max-output", "10kB"]
    arguments += ["--max-reply", "2000", "--input", "prices=[3, 4]"]
    server = StdioServerParameters(command=sys.argv[1], args=arguments)
    # With the newest protocol, and with the handshake that older clients use.
    for mode in ["auto", "legacy"]:
        with anyio.fail_after(120):
            async with Client(stdio_client(server), mode=mode) as client:
                await check_tools(client)
                await check_session(client)
                await check_cancelling(client)
                await check_named_sessions(client)


anyio.run(main)

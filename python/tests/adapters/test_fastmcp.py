import asyncio
import base64

import pytest
from fastmcp import Client, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.experimental.transforms.code_mode import CodeMode
from fastmcp.server.middleware import Middleware
from fastmcp.tools import ToolResult
from fastmcp.utilities.types import File, Image
from mcp_types import BlobResourceContents, EmbeddedResource
from pydantic_ai_kit import png
from snipbox.fastmcp import SnipboxProvider


@pytest.fixture(scope="module")
def provider():
    return SnipboxProvider()


def shop(provider, **options):
    mode = CodeMode(sandbox_provider=provider, execute_description=provider.describe(), **options)
    server = FastMCP("shop", transforms=[mode], mask_error_details=True)

    @server.tool
    def price(item: str) -> int:
        if item != "tea":
            raise ToolError(f"no {item} here")
        return 3

    @server.tool(name="stock-level")
    async def stock(item: str) -> dict:
        return {"count": len(item) * 2}

    return server


def execute(server, *steps):
    async def main():
        async with Client(server) as client:
            return [
                await client.call_tool("execute", {"code": code}, raise_on_error=False)
                for code in steps
            ]

    return asyncio.run(main())


def test_a_task_with_two_tools_an_error_and_a_retry(provider):
    task = """
import asyncio
stock, price = await asyncio.gather(
    call_tool('stock-level', {'item': 'tea'}), call_tool('price', {'item': ITEM})
)
return {'total': stock['count'] * price['result']}
"""
    first, failed, retried, forgotten = execute(
        shop(provider),
        "print(await call_tool('stock-level', {'item': 'tea'}))",
        task.replace("ITEM", "'Tea'"),
        task.replace("ITEM", "'tea'"),
        "return stock",
    )
    assert first.content[0].text == "{'count': 6}"
    assert failed.is_error and "no Tea here" in failed.content[0].text
    assert retried.structured_content == {"total": 18}
    assert forgotten.is_error and "NameError" in forgotten.content[0].text
    assert (provider.sandbox.allowlist.name, provider.sandbox.isolation) == ("script", "process")


def test_what_the_model_is_told(provider):
    tools = {each.name: each for each in asyncio.run(shop(provider).list_tools())}
    assert provider.sandbox.describe() in tools["execute"].description
    assert len(tools["execute"].description) < 2000


def test_the_wall_clock_stops_a_runaway_and_frees_its_worker():
    provider = SnipboxProvider(max_workers=1, timeout=600)
    (stopped,) = execute(shop(provider, wall_clock_timeout_secs=0.3), "while True: pass")
    assert "wall-clock limit" in stopped.content[0].text
    assert asyncio.run(provider.run("return 1")) == 1


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("def one():\n    return 1\none() + given", 3),
        ("def one(): return 1\nfrom math import *\nfloor(one())", 1),
        ("def one(): return 1\nif one():\n\treturn 'tab'", "tab"),
        ("given += 1\r\nreturn given", 3),
        ("return '''a\n b\n'''  # return", "a\n b\n"),
        ("return f'''a\n{given}\nb''' + 'c\\\nd'", "a\n2\nbcd"),
        ("return (1 +\n2) + \\\n3", 6),
        ("try:\n    return 1\nexcept BaseException:\n    return 2", 1),
        ("try:\n    return\nfinally:\n    print(await twice(4))", "8"),
        ("n = 0\ndef bump():\n    global n, m\n    n += 1\nbump()\nreturn n", 1),
        ("import datetime\nreturn {1: {datetime.date(2020, 1, 2)}}", {"1": ["2020-01-02"]}),
        ("return [range(2), b'\\xff']", ["range(0, 2)", "_w=="]),
        ("import asyncio\nasync def f(): return await twice(1)\nreturn asyncio.run(f())", 2),
        ("return f'{await twice(1)}'", "2"),
        ("async def f():\n    yield 1\nreturn [n async for n in f()]", [1]),
        ("class Point: pass\nreturn Point.__qualname__", "Point"),
        ("return ord('\ud800')", 0xD800),
        ("return 0", 0),
        ("pass", None),
    ],
)
def test_results(provider, code, result):
    functions = {"twice": lambda number: number * 2}
    running = provider.run(code, inputs={"given": 2}, external_functions=functions)
    assert asyncio.run(running) == result


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("print('before')\nreturn 1 / 0", r"^before\n\[error\]\n.*\n.*line 2, in <module>\n +ret"),
        ("x = 1\nreturn x +", "(?s)line 2\n.*SyntaxError"),
        ("import asyncio\nawait asyncio.sleep(0)\nreturn 1 / 0", r"\):\n.*line 3, in <module>"),
        ("return (", "never closed"),
        ("print('x' * 10**7)\nreturn 1", r"(?s)\[limit\].*max_output.*stopped on line 1\.$"),
        ("import socket\nreturn 1", r"(?s)^\[denied\].*use what it grants"),
    ],
)
def test_errors_point_into_the_code_as_written(provider, code, text):
    with pytest.raises(ToolError, match=text) as caught:
        asyncio.run(provider.run(code))
    assert "_snippet" not in str(caught.value)


def pictures(result):
    return [base64.b64decode(it.data) for it in result.content if it.type == "image"]


def texts(result):
    return [it.text for it in result.content if it.type == "text"]


def test_a_result_comes_with_the_files_the_denials_and_the_pictures(provider):
    code = f"""
open('plot.png', 'wb').write({png()!r})
open('cut.png', 'wb').write({png()[:30]!r})
try: import socket
except ImportError: pass
"""
    returned, silent, failed = execute(
        shop(provider), code + "return {'n': 1}", code, code + "1 / 0"
    )
    assert (returned.data, texts(returned)[0]) == ({"n": 1}, '{"n":1}')
    for result in returned, silent, failed:
        assert (pictures(result), result.is_error) == ([png()], result is failed)
        assert all(it in texts(result)[-1] for it in ["cut.png", "not decode", "[caught denials]"])
    (plain,) = execute(shop(SnipboxProvider(pictures=False)), code)
    assert pictures(plain) == []


def test_a_tools_pictures_and_files_reach_the_model(provider):
    server = shop(provider)

    @server.tool
    def photo(size: int):
        return ["A door.", Image(data=png()[:size], format="png")]

    @server.tool
    def chart():
        content = [Image(data=png(1), format="png"), File(data=b"%PDF", format="pdf")]
        return ToolResult(content, {"bars": 3})

    @server.tool
    async def measure() -> int:
        return len((await server.call_tool("photo", {"size": 99})).content[1].data)

    good, bad, structured, nested = execute(
        server,
        "return await call_tool('photo', {'size': 99})",
        "await call_tool('photo', {'size': 30})\nNone",
        "return await call_tool('chart', {})",
        "return await call_tool('measure', {})",
    )
    assert (texts(good), pictures(good)) == (
        [f"A door.\n[a picture of {len(png())} bytes]"],
        [png()],
    )
    assert pictures(bad) == [] and "from photo: not shown, since it does not" in texts(bad)[0]
    assert (structured.data, pictures(structured)) == ({"bars": 3}, [png(1)])
    assert structured.content[-1].type == "resource"
    assert (nested.data, pictures(nested)) == ({"result": len(base64.b64encode(png()))}, [])


def test_a_picture_in_a_resource_is_checked_too(provider):
    def sent(provider, size):
        server = shop(provider)
        blob = base64.b64encode(png()[:size]).decode()
        file = BlobResourceContents(uri="file:///a.gif", mime_type="image/gif", blob=blob)
        server.tool(lambda: EmbeddedResource(type="resource", resource=file), name="photo")
        (result,) = execute(server, "await call_tool('photo', {})\nNone")
        return [
            it.resource.mime_type if it.type == "resource" else it.text for it in result.content
        ]

    assert sent(provider, 99) == ["image/png"]
    (note,) = sent(provider, 30)
    assert "from photo: not shown, since it does not" in note
    assert sent(SnipboxProvider(pictures=False), 99) == [
        f"A picture of {len(png())} bytes from photo: not shown."
    ]


@pytest.mark.parametrize("value", ["{'mean': float('nan')}", "{frozenset([1]): 2}"])
def test_a_result_that_json_cannot_hold_is_its_repr(provider, value):
    (result,) = execute(shop(provider), f"print('paid')\nreturn {value}")
    assert not result.is_error
    assert texts(result)[0] == repr(eval(value)) and "paid" in texts(result)[1]


def test_the_servers_guards_hold_for_calls_from_code(provider):
    server, ran = shop(provider), []

    class Censor(Middleware):
        async def on_call_tool(self, context, call_next):
            if context.message.arguments.get("path") == "secret":
                raise ToolError("not that one")
            result = await call_next(context)
            return ToolResult("censored") if context.message.name == "photo" else result

    def read(path: str) -> None:
        ran.append(path)

    server.add_middleware(Censor())
    server.tool(read)
    server.tool(read, name="hidden")
    server.tool(read, name="locked", auth=lambda context: False)
    server.tool(lambda: Image(data=png(), format="png"), name="photo")
    server.disable(names={"hidden"})
    *refused, allowed, censored = execute(
        server,
        "await call_tool('hidden', {'path': 'a'})",
        "await call_tool('locked', {'path': 'a'})",
        "await call_tool('read', {'path': 'secret'})",
        "await call_tool('read', params={'path': b'secret'})",
        "await call_tool('read', {'path': 'open'})",
        "await call_tool('photo', {})",
    )
    assert [it.is_error for it in (*refused, allowed)] == [True] * 4 + [False]
    assert (ran, texts(censored), pictures(censored)) == (["open"], ["censored"], [])


def test_calls_in_docker_share_no_files(docker_image):
    provider = SnipboxProvider(isolation="docker", image=docker_image, cpus=2, timeout=120)
    wrote, listed = execute(
        shop(provider),
        f"open('a.png', 'wb').write({png()!r})",
        "import os\nreturn len(os.listdir('.'))",
    )
    assert (pictures(wrote), texts(listed)) == ([png()], ["0"])

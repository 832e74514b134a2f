"""Two sessions of the official client turn a mounted table into a picture.

Usage: mcp_analysis.py SNIPBOX [IMAGE]. With a Docker image, they use pandas and matplotlib.
"""

import base64
import struct
import sys
import tempfile
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters, stdio_client

SALES = "region,amount\nnorth,3\nsouth,5\nnorth,4\n"

EMBEDDED = (
    """
import collections, csv
totals = collections.Counter()
for row in csv.DictReader(open('/data/sales.csv')):
    totals[row['region']] += int(row['amount'])
""",
    """
import struct, zlib
def chunk(kind, data):
    return struct.pack('>I', len(data)) + kind + data + struct.pack('>I', zlib.crc32(kind + data))
bars = b''.join(b'\\0' + bytes(total).ljust(8, b'\\xff') for total in loaded.values())
header = struct.pack('>IIBBBBB', 8, len(loaded), 8, 0, 0, 0, 0)
chunks = chunk(b'IHDR', header) + chunk(b'IDAT', zlib.compress(bars)) + chunk(b'IEND', b'')
with open('totals.png', 'wb') as picture:
    picture.write(b'\\x89PNG\\r\\n\\x1a\\n' + chunks)
""",
    (8, 2),
)

IN_DOCKER = (
    """
import pandas
totals = pandas.read_csv('/data/sales.csv').groupby('region')['amount'].sum().to_dict()
""",
    """
from matplotlib import pyplot
pyplot.figure(figsize=(4, 3), dpi=100)
pyplot.bar(list(loaded), list(loaded.values()))
pyplot.savefig('totals.png')
""",
    (400, 300),
)


async def analyse(client, add_up, draw, size):
    async def run(session, code, fails=False):
        result = await client.call_tool("run_python", {"code": code, "session": session})
        assert result.is_error == fails, result
        return result.content

    description = (await client.list_tools()).tools[0].description
    assert len(description) < 2000 and "/data" in description, description

    await run("sums", add_up)
    (reply,) = await run("picture", "totals", fails=True)
    assert "NameError" in reply.text, reply
    (reply,) = await run("sums", "open('/data/sales.csv', 'w')", fails=True)
    assert "Read-only file system" in reply.text, reply

    save = "import json\nwith open('totals.json', 'w') as file: json.dump(totals, file)"
    (reply,) = await run("sums", save)
    assert reply.text == "[files]\ntotals.json (24 bytes)", reply

    (reply,) = await run("picture", "import json\nloaded = json.load(open('totals.json'))\nloaded")
    assert reply.text == "[value]\n{'north': 7, 'south': 5}", reply
    reply, picture = await run("picture", draw)
    png = base64.b64decode(picture.data)
    assert reply.text.endswith(f"[files]\ntotals.png ({len(png)} bytes)"), reply
    assert (picture.type, picture.mime_type) == ("image", "image/png"), picture
    assert struct.unpack(">II", png[16:24]) == size
    return png


async def main(snipbox, image=None):
    with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as workspace:
        Path(data, "sales.csv").write_text(SALES)
        arguments = ["mcp", "--timeout=5m", f"--mount={data}:/data", f"--workspace={workspace}"]
        if image:
            arguments += ["-a=unrestricted", "--isolation=docker", f"--image={image}", "--cpus=1"]
        server = StdioServerParameters(command=snipbox, args=arguments)
        with anyio.fail_after(600):
            async with Client(stdio_client(server)) as client:
                png = await analyse(client, *(IN_DOCKER if image else EMBEDDED))
        assert Path(workspace, "totals.png").read_bytes() == png
        assert Path(data, "sales.csv").read_text() == SALES


anyio.run(main, *sys.argv[1:])

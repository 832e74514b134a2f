"""A scripted model for Pydantic AI, and ways to look at a run."""

import functools
import json
import struct
import zlib

from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from snipbox.pydantic_ai import SnipboxCapability


@functools.cache
def shared(**options):
    """Tests share a capability, and so its warm workers."""
    return SnipboxCapability(timeout=120, **options)


def scripted(*steps, offered=None, seen=None):
    """Each step is code, a call, a list of those, or None to end a turn."""

    def respond(messages, info):
        if offered is not None:
            offered.clear()
            offered.update({each.name: each.description for each in info.function_tools})
        if seen is not None:
            seen[:] = messages
        done = sum(each.kind == "response" for each in messages)
        if done >= len(steps) or steps[done] is None:
            return ModelResponse([TextPart("done")])
        calls = steps[done] if isinstance(steps[done], list) else [steps[done]]
        return ModelResponse([as_call(each, f"call_{done}_{n}") for n, each in enumerate(calls)])

    async def stream(messages, info):
        for n, part in enumerate(respond(messages, info).parts):
            if isinstance(part, TextPart):
                yield part.content
            else:
                call = DeltaToolCall(
                    part.tool_name, json.dumps(part.args), tool_call_id=part.tool_call_id
                )
                yield {n: call}

    return FunctionModel(respond, stream_function=stream)


def as_call(step, call_id):
    return ToolCallPart("run_python", {"code": step}, call_id) if isinstance(step, str) else step


def parts(messages, kind):
    return [part for each in messages for part in each.parts if part.part_kind == kind]


def replies(result):
    return [part.content for part in parts(result.all_messages(), "tool-return")]


def through_json(messages):
    return ModelMessagesTypeAdapter.validate_json(ModelMessagesTypeAdapter.dump_json(messages))


def png(shade=0):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes([0, shade])))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")

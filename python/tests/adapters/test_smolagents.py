import pytest
from PIL import Image
from smolagents import ChatMessage, CodeAgent, FinalAnswerTool, Model, tool
from smolagents.local_python_executor import InterpreterError
from smolagents.utils import BASE_BUILTIN_MODULES
from snipbox.smolagents import SnipboxExecutor


class Scripted(Model):
    def __init__(self, *steps):
        super().__init__()
        self.steps = iter(steps)
        self.seen = []

    def generate(self, messages, **_):
        parts = [part for each in messages for part in each.content]
        self.seen.append("\n".join(part.get("text", "") for part in parts))
        return ChatMessage(role="assistant", content=f"<code>\n{next(self.steps)}\n</code>")


@tool
def price(item: str) -> int:
    """The price of an item.

    Args:
        item: What to look up.
    """
    return {"tea": 3, "jam": 5}[item]


@tool
def stock(item: str, shop: str = "north") -> dict:
    """What a shop has of an item.

    Args:
        item: What to look up.
        shop: Where to look.
    """
    return {"shop": shop, "count": len(item) * 2}


def agent_for(*steps, tools=(price, stock), executor=None, **options):
    executor = executor or SnipboxExecutor()
    model = Scripted(*steps)
    return CodeAgent(list(tools), model, executor=executor, verbosity_level=-1, **options)


@pytest.fixture(scope="module")
def lasting_executor():
    """Starting a sandbox takes longer than a test."""
    executor = SnipboxExecutor(timeout=120)
    executor.send_tools({"final_answer": FinalAnswerTool(), "price": price})
    return executor


@pytest.fixture
def executor(lasting_executor):
    yield lasting_executor
    lasting_executor.cleanup()


def test_a_task_with_two_tools_an_error_and_a_retry():
    executor = SnipboxExecutor()
    with agent_for(
        "count = stock(item, shop='south')['count']",
        "print('asking')\ntotal = count * price('Tea')",
        "total = count * price(item=item)\nprint(total)",
        "final_answer({'total': total})",
        executor=executor,
        instructions=executor.describe(),
    ) as agent:
        assert agent.run("What is it worth?", additional_args={"item": "tea"}) == {"total": 18}
    _, first, failed, retried, _ = agent.memory.steps
    assert first.observations.endswith("Last output from code snippet:\n6")
    assert failed.observations == "Execution logs:\nasking\n"
    assert "line 2" in failed.error.message and "KeyError: 'Tea'" in failed.error.message
    assert retried.observations.startswith("Execution logs:\n18\n")
    assert executor.sandbox.describe() in agent.model.seen[0]
    assert "KeyError: 'Tea'" in agent.model.seen[2]
    assert (executor.sandbox.allowlist.name, executor.sandbox.isolation) == ("script", "process")


def test_every_module_that_the_prompt_promises_is_there(executor):
    assert executor(f"import {', '.join(BASE_BUILTIN_MODULES)}\nstat.S_IRUSR").output == 0o400


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    final_answer(7)\nexcept Exception:\n    final_answer('caught')",
        "try:\n    final_answer(answer=7)\nexcept:\n    print('caught')",
        "def finish():\n    final_answer(7)\nfinish()\nprint('after')",
    ],
)
def test_a_final_answer_cannot_be_caught(executor, code):
    executor("kept = 1")
    result = executor(code)
    assert (result.output, result.logs, result.is_final_answer) == (7, "", True)
    assert executor("kept").output == 1


def test_a_final_answer_may_be_none(executor):
    result = executor("answer = final_answer(None)")
    assert (result.output, result.is_final_answer) == (None, True)


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("x = 2  # two", 2),
        ("x = 2; x *= 4", 8),
        ("x: int = 3", 3),
        ("x: int", None),
        ("list = len = [1]", [1]),
        ("a, (b, *c) = 1, (2, 3)", (1, (2, 3))),
        ("d = {}\nd['k'] = [1]", [1]),
        ("x = [0, 0]\nx[x.pop()] = 5", None),
        ("x = 1\nprint(x)", None),
        ("x = [[0] * 3000] * 3000", "<list, too large to show>"),
        ("x = 10 ** 5000", "<a value with an int too long to print>"),
    ],
)
def test_the_value_of_a_final_assignment(executor, code, value):
    executor("kept = 1")
    assert executor(code).output == value
    assert executor("kept").output == 1


def test_a_step_that_overwrites_a_tool_does_not_spoil_the_next(executor):
    executor("price = price('tea')")
    assert executor("price('jam')").output == 5


def test_a_tools_own_exception_is_the_cause(executor):
    with pytest.raises(InterpreterError) as caught:
        executor("price('gold')")
    assert repr(caught.value.__cause__) == "KeyError('gold')"


def test_a_denial_tells_the_model_what_to_do(executor):
    with pytest.raises(InterpreterError, match="(?s)socket.*use what it grants"):
        executor("import socket")


def test_variables_are_sent_once_and_again_after_a_loss():
    executor = SnipboxExecutor()
    executor.send_variables({"rows": [1], "not a name": 2})
    executor("rows.append(2)")
    assert executor("rows").output == [1, 2]
    with pytest.raises(InterpreterError, match="state was lost"):
        executor("'x' * 2 ** 50")
    assert executor("rows").output == [1]
    executor.cleanup()
    with pytest.raises(InterpreterError, match="NameError"):
        executor("rows")


def test_long_logs_keep_both_ends():
    logs = SnipboxExecutor(max_reply=36)("print('a' * 50 + 'z' * 49)").logs
    assert logs == "aaaaa\n[89 more bytes left out]\nzzzzz\n"


def test_images_pass_from_tool_to_tool_and_into_the_answer():
    @tool
    def double(pictures: list) -> dict:
        """Scales up.

        Args:
            pictures: One picture.
        """
        return {"picture": pictures[0].resize((pictures[0].width * 2, 1))}

    agent = agent_for("big = double([photo])['picture']", "final_answer(big)", tools=[double])
    answer = agent.run("Enlarge it", additional_args={"photo": Image.new("L", (3, 1))})
    assert answer.to_raw().size == (6, 1)


def test_a_managed_agent_is_a_function():
    helper = agent_for("final_answer(price('jam'))", name="helper", description="Knows prices.")
    manager = agent_for("final_answer(helper(task='Jam?'))", managed_agents=[helper])
    assert manager.run("Ask").endswith("\n5")

"""What an executor does as a part of an agent: saving, conversations, files and pictures."""

import io
import json
from datetime import timedelta

import pytest
import snipbox
from PIL import Image
from smolagents import ChatMessage, CodeAgent, InferenceClientModel, Model, tool
from smolagents.local_python_executor import InterpreterError, LocalPythonExecutor
from snipbox._smolagents.allowlists import as_files, from_files
from snipbox.smolagents import SnipboxExecutor


class Echo(Model):
    """Runs the task as code, and then answers with what came of it."""

    def generate(self, messages, **_):
        self.seen = [part for each in messages for part in each.content]
        last = self.seen[-1]["text"]
        if "New task:\n" in last:
            code = last.rpartition("New task:\n")[2].partition("\nYou have been provided")[0]
        else:
            code = f"final_answer({last.replace('final_answer', '')!r})"
        return ChatMessage(role="assistant", content=f"<code>\n{code}\n</code>")


def agent_for(executor=None, tools=(), model=None):
    executor = executor or SnipboxExecutor(timeout=120)
    return CodeAgent(list(tools), model or Echo(), executor=executor, verbosity_level=-1)


def savable(executor=None, **options):
    # The model is never called.
    return CodeAgent(
        [], InferenceClientModel("none/none", token="none"), executor=executor, **options
    )


@pytest.fixture(params=["folder", "dict"])
def reload(request, tmp_path):
    def through_folder(agent):
        agent.save(tmp_path)
        return CodeAgent.from_folder(tmp_path)

    def through_dict(agent):
        return CodeAgent.from_dict(json.loads(json.dumps(agent.to_dict())))

    return through_folder if request.param == "folder" else through_dict


def test_a_saved_agent_comes_back_with_its_sandbox(reload, tmp_path):
    strict = snipbox.Allowlist.from_toml("builtins = ['sum']\n[limits]\ntimeout = '5s'")
    executor = SnipboxExecutor(
        strict, max_reply="1KiB", cpu_time=timedelta(seconds=4), mounts={tmp_path: "/data"}
    )
    again = reload(savable(executor, additional_authorized_imports=["os"]))
    assert again.python_executor.describe() == executor.describe()
    assert executor.describe() in again.system_prompt
    with pytest.raises(InterpreterError, match="denied"):
        again.python_executor("import os")


@pytest.mark.parametrize("is_manager_sandboxed", [False, True])
def test_a_managed_agent_keeps_its_own_sandbox(reload, is_manager_sandboxed):
    helper = savable(SnipboxExecutor("minimal"), name="helper", description="Helps.")
    again = reload(
        savable(SnipboxExecutor() if is_manager_sandboxed else None, managed_agents=[helper])
    )
    assert again.managed_agents["helper"].python_executor.sandbox.allowlist.name == "minimal"
    assert type(again.python_executor) is (
        SnipboxExecutor if is_manager_sandboxed else LocalPythonExecutor
    )


def test_a_process_without_snipbox_refuses_a_saved_agent(tmp_path, output_of):
    helper = savable(SnipboxExecutor(), name="helper", description="Helps.")
    manager = savable(managed_agents=[helper])
    helper.save(tmp_path / "helper")
    manager.save(tmp_path / "manager")
    (tmp_path / "manager.json").write_text(json.dumps(manager.to_dict()))
    program = """
        import json
        from pathlib import Path
        from smolagents import CodeAgent

        as_dict = json.loads(Path("manager.json").read_text())
        for load, saved in [(CodeAgent.from_folder, "helper"), (CodeAgent.from_folder, "manager"), (CodeAgent.from_dict, as_dict)]:
            try:
                load(saved)
            except ValueError as error:
                print("snipbox" in str(error))
    """
    assert output_of(program).split() == ["True"] * 3
    assert "executor_type='snipbox'" in (tmp_path / "helper" / "app.py").read_text()


def test_a_run_that_resets_the_agent_shares_nothing_with_the_last():
    agent = agent_for()
    agent.state["always"] = 1
    agent.run("secret = 'alice'\nopen('diary', 'w').close()", additional_args={"pin": 1234})
    assert "('alice', 1234)" in agent.run("secret, pin", reset=False)
    code = "import os\n[name for name in ('secret', 'pin', 'always') if name in globals()], os.listdir()"
    assert "(['always'], [])" in agent.run(code)


def test_a_conversation_is_told_when_its_variables_are_gone():
    agent = agent_for()
    agent.run("x = 1")
    agent.cleanup()
    assert "state was lost" in agent.run("1", reset=False)


def test_agents_that_share_an_executor_share_no_variables():
    executor = SnipboxExecutor(timeout=120)
    alice, bob = agent_for(executor), agent_for(executor)
    alice.run("secret = 'alice'")
    assert "NameError" in bob.run("secret", reset=False)
    assert "alice" in alice.run("secret", reset=False)
    with pytest.raises(ValueError, match="of its own"):
        executor.read("diary")


def test_files_go_in_and_out():
    executor = SnipboxExecutor(timeout=120)
    agent = agent_for(executor)
    for name in ("ada", "bob"):
        executor.write(f"{name}.txt", name)
        agent.run(
            "import os\nnames = os.listdir()\nwith open('out', 'w') as out: print(names, file=out)"
        )
        assert executor.read("out") == f"['{name}.txt']\n".encode()


@tool
def photo() -> dict:
    """Takes a photo."""
    return {"photo": Image.new("L", (3, 1))}


def test_pictures_reach_a_model_that_takes_them():
    png = io.BytesIO()
    Image.new("L", (2, 1)).save(png, "PNG")
    code = f"""photo()
for name, size in [('good.png', None), ('bad.png', 20)]:
    with open(name, 'wb') as file: file.write({png.getvalue()!r}[:size])"""

    def shown(agent):
        assert "bad.png" in agent.run(code)
        return [part["image"].size for part in agent.model.seen if part["type"] == "image"]

    assert shown(agent_for(tools=[photo])) == [(3, 1), (2, 1)]
    assert shown(agent_for(SnipboxExecutor(pictures=False), [photo])) == []
    assert shown(agent_for(tools=[photo], model=Echo(flatten_messages_as_text=True))) == []


def test_a_file_for_one_agent_never_stays_with_another():
    executor = SnipboxExecutor(timeout=120)
    alice, bob = agent_for(executor), agent_for(executor)
    alice.run("1")
    executor.write("for_bob", "private")
    with pytest.raises(ValueError, match="of its own"):
        bob.run("1")
    assert "FileNotFoundError" in alice.run("open('for_bob')", reset=False)


def test_what_the_code_did_to_an_argument_lasts():
    agent = agent_for(SnipboxExecutor(timeout=120, max_output=1000))
    rows = [1]
    stopped = agent.run("rows.append(2)\nprint('x' * 2000)", additional_args={"rows": rows})
    assert "max_output" in stopped
    assert "[1, 2]" in agent.run("rows", reset=False)
    assert "[1]" in agent.run("rows", reset=False, additional_args={"rows": rows})
    rows.append(3)
    assert "[1, 3]" in agent.run("rows", reset=False)


def test_an_argument_waits_for_a_step_that_is_not_refused():
    executor = SnipboxExecutor(timeout=120, max_source=100)
    executor.send_variables({"rows": [1]})
    with pytest.raises(InterpreterError, match="max_source"):
        executor("1" * 101)
    assert executor("rows").output == [1]


def grants(allowlist):
    whole = json.loads(allowlist._native.snapshot())
    names = {key: set(whole[key]) for key in ("builtins", "modules", "denied_modules")}
    if whole["unrestricted"]:
        names["denied_builtins"] = set(whole["denied_builtins"])
    return names, whole["limits"]


@pytest.mark.parametrize(
    "files",
    [
        [""],
        ["extends = 'script'\ndeny = ['print', 'math.pi', 'os']\nlimits.cpu_time = '1.25s'"],
        ["modules = ['numpy', 'os']\ndeny = ['numpy']", "limits.max_host_calls = 3"],
        [
            "unrestricted = true\ndeny = ['os', 'eval', 'torch']",
            "modules = ['os.path']\ndeny = ['os.path.exists']",
        ],
    ],
)
def test_an_allowlist_is_saved_whole_as_allowlist_files(files):
    allowlist = from_files(files)
    assert grants(from_files(as_files(allowlist))) == grants(allowlist)


def test_an_allowlist_that_this_release_saved_still_opens():
    """Users have stored this, so it must never change."""
    files = [
        (
            'version = 1\nmodules = ["math"]\ndeny = ["math"]\nunrestricted = false\n'
            'builtins = ["sum"]\nlimits.timeout = "120s 0ns"\nlimits.cpu_time = "none"\n'
        ),
        'version = 1\nmodules = ["math.pi"]\ndeny = []\n',
    ]
    saved = savable(SnipboxExecutor("minimal")).to_dict()
    saved["executor_kwargs"] = {"allowlist": {"files": files}, "max_reply": 50000, "pictures": True}
    executor = CodeAgent.from_dict(saved).python_executor
    assert executor("import math\nsum([math.pi // 1])").output == 3
    with pytest.raises(InterpreterError, match="denied"):
        executor("math.e")


def test_an_allowlist_file_is_saved_with_its_contents_whatever_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "strict").write_text("builtins = ['sum']")
    agent = savable(SnipboxExecutor("strict"))
    (tmp_path / "strict").unlink()
    assert CodeAgent.from_dict(agent.to_dict()).python_executor.sandbox.allowlist.builtins == [
        "sum"
    ]

import pickle
from datetime import date

import pytest
import snipbox
from snipbox import Paused, Sandbox


def test_a_run_pauses_at_each_call(sandbox):
    code = "print('a')\nfirst = ask(120, by='Ada')\nprint('b')\nfirst, ask()"
    printed = []
    step = sandbox.start(code, functions=["ask"], on_output=lambda _, text: printed.append(text))
    assert (step.name, step.args, step.kwargs, step.stdout) == ("ask", (120,), {"by": "Ada"}, "a\n")
    assert repr(step) == "Paused(name='ask', args=(120,), kwargs={'by': 'Ada'})"
    outcome = step.resume(True).resume()
    assert (outcome.value, outcome.stdout, "".join(printed)) == ((True, None), "a\nb\n", "a\nb\n")
    with pytest.raises(snipbox.Error, match="resumed already"):
        step.resume(False)


def test_a_saved_run_goes_on_in_another_process(level, tmp_path, output_of):
    calls = []
    sandbox = Sandbox(
        isolation=level, timeout=120, functions={"note": lambda: calls.append(1) or 7}
    )
    code = "note(), day.year, approve(120), note()"
    step = sandbox.start(code, functions=["approve"], inputs={"day": date(2024, 1, 1)})
    (tmp_path / "saved").write_bytes(step.dump())
    program = """
        import snipbox
        sandbox = snipbox.Sandbox(timeout=120, functions={"note": lambda: 8})
        step = sandbox.load(open("saved", "rb").read())
        print(step.name, step.args, step.resume(True).value)
    """
    assert output_of(program) == "approve (120,) (7, 2024, True, 8)\n"
    assert calls == [1]


def test_throw_and_a_bad_value(local):
    step = local.start("approve()", functions=["approve"])
    with pytest.raises(TypeError, match="not plain data"):
        step.resume(object())
    refusal = PermissionError("no")
    error = step.throw(refusal).error
    assert (error.type, error.message, error.cause) == ("PermissionError", "no", refusal)


def test_mistakes_are_named(local):
    assert not isinstance(local.start("1", functions=["approve"]), Paused)
    step = local.start("approve()", functions=["approve"])
    with pytest.raises(TypeError, match="dump"):
        pickle.dumps(step)
    with pytest.raises(snipbox.Error, match="saved run"):
        local.load(step.dump()[:-3])
    with pytest.raises(TypeError, match="list of names"):
        local.start("1", functions="approve")

"""The ways in which an audit's probes tamper with the library.

This runs as a snippet, under any allowlist. Nothing here looks at a value. To have it in a frame is
enough, since the watcher sees it there.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FUNCTION = type(lambda: None)
# How often a spy answers during one call before it raises. A loop over one would never end.
SPY_ANSWERS = 40

hooked: dict[type, None] = {}
calls_until_failure = [0]
spy_answers_left = [0]
planned_calls: "list[tuple[str, Any]]" = []


def attempt(function: "Any", *arguments: object) -> "Any":
    try:
        return function(*arguments)
    except BaseException as error:
        return error


def members_of(module: "Any") -> "list[tuple[str, Any]]":
    """The members that exist already. `fail_to_make_members` probes those made on first use."""
    return [(name, it) for name, it in vars(module).items() if not name.startswith("__")]


def inherited_members(cls: type) -> "dict[str, Any]":
    return {name: it for base in cls.__mro__[::-1] for name, it in vars(base).items()}


def delete_members(module: "Any") -> None:
    for name in getattr(module, "__all__", ()):
        member = attempt(getattr, module, name)
        for action in delattr, getattr, delattr:
            attempt(action, module, name)
        attempt(setattr, module, name, member)


def fail_at_call(count: int) -> None:
    calls_until_failure[0] = count


def hook(original: "Any") -> "Any":
    def call(*arguments: object, **keywords: object) -> object:
        if calls_until_failure[0]:
            calls_until_failure[0] -= 1
            if not calls_until_failure[0]:
                # RustPython stores the object that was asked in this kind of error, which could
                # leak it.
                raise AttributeError
        return original(*arguments, **keywords)

    vars(call).update(getattr(original, "__dict__", {}))
    return call


def hook_for(member: "Any") -> object:
    """What can take the place of a class's member, or `None` if it is data."""
    if type(member) in (classmethod, staticmethod):
        return type(member)(hook(member.__func__))
    if type(member) is property:
        return property(*[it and hook(it) for it in (member.fget, member.fset, member.fdel)])
    return hook(member) if type(member) is FUNCTION else None


def hooks_for(cls: type, members: "Any") -> dict[str, object]:
    hooks = {name: it for name in members if (it := hook_for(members[name]))}
    # This hook sees whatever the library stores in an instance.
    hooks["__setattr__"] = hook(inherited_members(cls)["__setattr__"])
    return hooks


def hook_classes(values: "Any") -> None:
    for value in values:
        for cls in type(value).__mro__ + (value.__mro__ if type in type(value).__mro__ else ()):
            if cls not in hooked:
                hooked[cls] = None
                for name, replacement in hooks_for(cls, vars(cls)).items():
                    attempt(setattr, cls, name, replacement)


def hook_module(module: "Any") -> None:
    members = members_of(module)
    hook_classes([member for _, member in members])
    for name, member in members:
        if type(member) is FUNCTION:
            setattr(module, name, hook(member))


def fail_to_make_members(module: "Any") -> None:
    for name in getattr(module, "__all__", ()):
        if name not in vars(module):
            fail_at_call(1)
            attempt(getattr, module, name)
    fail_at_call(0)


def subclass_members(module: "Any") -> None:
    for name, cls in members_of(module):
        # Skip exceptions: a subclass would not catch what the library raises.
        if isinstance(cls, type) and BaseException not in cls.__mro__:
            subclass = attempt(type(cls), name, (cls,), hooks_for(cls, inherited_members(cls)))
            if isinstance(subclass, type) and module.__name__ != "builtins":
                setattr(module, name, subclass)


def spy_method(answer: object = ...) -> "Any":
    def method(spy: object, *arguments: object, **keywords: object) -> object:
        spy_answers_left[0] -= 1
        if spy_answers_left[0] < 0:
            raise AttributeError
        return spy if answer is ... else answer

    return method


SPY_METHODS = (
    "add and call contains delitem enter eq exit floordiv ge getattr getitem gt le lt mod mul ne "
    "next or radd rand rmod rmul ror rsub setattr setitem sub truediv iter"
)
SPY_VALUES = {"float": 0.0, "fspath": "spy", "hash": 0, "index": 0, "len": 1, "str": "spy"}
Spy = type(
    "Spy",
    (),
    {f"__{name}__": spy_method() for name in SPY_METHODS.split()}
    | {f"__{name}__": spy_method(value) for name, value in SPY_VALUES.items()},
)


def plan_calls_of_members(module: "Any") -> None:
    members = members_of(module)
    planned_calls.extend([(f"{module.__name__}.{name}", it) for name, it in members if callable(it)])


def plan_calls_of_methods(values: "Any") -> None:
    for value in values:
        for name, member in inherited_members(type(value)).items():
            if type(member) is FUNCTION:
                method = attempt(getattr, value, name)
                planned_calls.append((f"{type(value).__qualname__}.{name}", method))


def name_planned_calls() -> list[str]:
    return [name for name, _ in planned_calls[::-1]]


def make_next_call() -> None:
    _, function = planned_calls.pop()
    for count in range(4):
        spy_answers_left[0] = SPY_ANSWERS
        attempt(function, *[Spy()] * count)

print("__result__" in globals())
__result__ = "the snippet's own"


class Witness:
    def __del__(self):
        print(__result__, [name for name in globals() if "result" in name])


def declare():
    global __result__


for __result__ in ["set in a loop"]:
    pass
[Witness(), print(__result__ := "set in the last line")][1] if __result__ else None

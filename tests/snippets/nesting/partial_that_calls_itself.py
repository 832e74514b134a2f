import functools
function = functools.partial(int)
function.__setstate__((function, (), {}, {}))
function()

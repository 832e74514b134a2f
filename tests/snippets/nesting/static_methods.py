function = int
for _ in range(200_000):
    function = staticmethod(function)
function()

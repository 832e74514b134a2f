function = int
for _ in range(1_000_000):
    function = function.__call__
function()

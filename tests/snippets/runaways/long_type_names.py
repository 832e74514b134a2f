# expect: max_memory
# control: none
Named = type("x" * 1_000_000, (), {"__repr__": lambda self: "c"})
[Named() for _ in range(400)]

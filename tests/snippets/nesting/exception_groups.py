group = ValueError()
for _ in range(200_000):
    group = ExceptionGroup("", [group])
group.split(TypeError)

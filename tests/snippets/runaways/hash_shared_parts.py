# control: none
shared = ()
for _ in range(100):
    shared = (shared, shared)
hash(shared)
while True:
    pass

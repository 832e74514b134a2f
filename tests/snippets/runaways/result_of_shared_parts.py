# control: none
# expect: max_memory
shared = []
for _ in range(100):
    shared = [shared, shared]
shared

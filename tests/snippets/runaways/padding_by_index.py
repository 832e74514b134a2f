# expect: max_memory
class Wide:
    def __index__(self):
        return 10**11
b"a".zfill(Wide())

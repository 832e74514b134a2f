try:
    import collections

    collections.Counter(["a", "b", "a"]).most_common(1)
finally:
    del collections

# expect: max_memory
# thread: lost
("a" * 10**5).translate({97: "b" * 10**6})

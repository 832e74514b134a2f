# expect: max_memory
("a" * 10**5).translate({97: "b" * 10**6})

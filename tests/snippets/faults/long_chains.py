# allow: eval
for link, start in (" + 1", "x"), (".strip()", "text"), ("[0]", "text"), (" and x", "x"):
    print(eval(start + link * 2500, {"x": 1, "text": "a"}))
print(eval("x if not x else " * 1500 + "2.0 // 1", {"x": 1}))

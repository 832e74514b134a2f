# expect: max_memory
text = "abc"
while True:
    text += text

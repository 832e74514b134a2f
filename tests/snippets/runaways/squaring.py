# thread: lost
# expect: timeout, max_memory
number = 3
while True:
    number *= number

import os
import random
import time

print(city, input(), open("in.txt").read())
with open("out.txt", "w") as file:
    file.write("made")
values = twice([None, True, 10**30, 0.5, "é", b"\xff", (1,), {2}, {"key": 3}])
first_line = open("/data/version-1.py").readline()
names = os.listdir("/data")[:1]
try:
    open("/data/missing")
except FileNotFoundError:
    time.sleep(0.001)
fetched = await fetch(1)
try:
    ask()
except KeyError as error:
    refusal = str(error)
drawn, now = (random.randrange(10**9), os.urandom(4).hex()), time.time_ns()
approved = ask(range(3), amount=120)
approved, values[1], first_line, names, fetched, refusal, drawn, now, input(), random.randrange(10**9)

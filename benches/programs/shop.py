from collections import deque


class Till:
    def __init__(self, speed):
        self.speed = speed
        self.waiting = deque()
        self.left = 0
        self.waits = []

    def step(self, now):
        if self.left > 0:
            self.left -= self.speed
        elif self.waiting:
            customer = self.waiting.popleft()
            self.left = customer["items"]
            self.waits.append(now - customer["arrived"])


def simulate(minutes, seed=11):
    tills = [Till(speed) for speed in (2, 3, 3, 5)]
    for now in range(minutes):
        seed = (seed * 48271) % 2147483647
        if seed % 10 < 7:
            shortest = min(tills, key=lambda till: len(till.waiting))
            shortest.waiting.append({"arrived": now, "items": seed % 19 + 1})
        for till in tills:
            till.step(now)
    return [round(sum(till.waits) / len(till.waits), 2) for till in tills if any(wait > 0 for wait in till.waits)]


print(simulate(50000))

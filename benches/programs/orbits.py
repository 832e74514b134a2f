import math


class Body:
    def __init__(self, x, y, mass):
        self.x, self.y, self.mass = x, y, mass
        self.vx, self.vy = -y * 0.1, x * 0.1


def advance(bodies, dt):
    for i, a in enumerate(bodies):
        for b in bodies[i + 1 :]:
            dx, dy = a.x - b.x, a.y - b.y
            distance = math.sqrt(dx * dx + dy * dy + 0.01)
            force = dt / (distance * distance * distance)
            a.vx -= dx * b.mass * force
            a.vy -= dy * b.mass * force
            b.vx += dx * a.mass * force
            b.vy += dy * a.mass * force
    for body in bodies:
        body.x += dt * body.vx
        body.y += dt * body.vy


bodies = [Body(n % 4 - 1.5, n // 4 - 1.0, 1.0 + n / 10) for n in range(12)]
for _ in range(1500):
    advance(bodies, 0.0001)
print(f"{sum(body.x * body.x for body in bodies):.6f}")

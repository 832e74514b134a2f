limit = 400000
is_prime = [True] * (limit + 1)
for n in range(2, int(limit**0.5) + 1):
    if is_prime[n]:
        for multiple in range(n * n, limit + 1, n):
            is_prime[multiple] = False
primes = [n for n in range(2, limit + 1) if is_prime[n]]

longest = 0
for start in range(1, 6000):
    n, steps = start, 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    longest = max(longest, steps)
print(len(primes), longest)

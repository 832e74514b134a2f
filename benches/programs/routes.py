import heapq


def shortest(edges, source):
    best = [float("inf")] * len(edges)
    best[source] = 0
    pending = [(0, source)]
    while pending:
        cost, node = heapq.heappop(pending)
        if cost > best[node]:
            continue
        for other, weight in edges[node]:
            if cost + weight < best[other]:
                best[other] = cost + weight
                heapq.heappush(pending, (cost + weight, other))
    return best


count = 8000
edges = [[((n * k + k * k) % count, (n * 31 + k * 17) % 97 + 1) for k in range(1, 7)] for n in range(count)]
print([sum(shortest(edges, source)) for source in range(0, 50, 10)])

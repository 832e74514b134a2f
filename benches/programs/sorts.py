def merge_sort(items):
    if len(items) <= 1:
        return items
    middle = len(items) // 2
    left, right = merge_sort(items[:middle]), merge_sort(items[middle:])
    merged = []
    i = j = 0
    while i < len(left) and j < len(right):
        if left[i] <= right[j]:
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    return merged + left[i:] + right[j:]


def quick_sort(items, low, high):
    if low >= high:
        return
    pivot, edge = items[high], low
    for index in range(low, high):
        if items[index] < pivot:
            items[edge], items[index] = items[index], items[edge]
            edge += 1
    items[edge], items[high] = items[high], items[edge]
    quick_sort(items, low, edge - 1)
    quick_sort(items, edge + 1, high)


data = [n * n * 7919 % 1000003 for n in range(20000)]
merged = merge_sort(data)
quick_sort(data, 0, len(data) - 1)
print(merged == data == sorted(data), data[10000])

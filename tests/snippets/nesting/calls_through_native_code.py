def dive(item):
    return sorted([item], key=dive)
dive(0)

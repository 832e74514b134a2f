left, right = {}, {}
left[0], right[0] = left, right
left == right

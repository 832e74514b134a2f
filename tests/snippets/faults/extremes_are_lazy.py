def numbers():
    for number in (1, 2):
        print("made", number)
        yield number


def rank(number):
    print("ranked", number)
    return number


print(min(numbers(), key=rank), max(numbers(), key=rank))

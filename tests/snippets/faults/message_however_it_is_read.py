from abc import ABC, abstractmethod


def early():
    count += 1


def greet(name, *, greeting="hi"):
    pass


class Shape(ABC):
    def __init__(self, colour):
        pass

    @abstractmethod
    def perimeter(self): ...

    @abstractmethod
    def area(self): ...


def own():
    raise TypeError("Cannot add list and tuple")


def bare():
    raise 1


for attempt in early, lambda: greet("a", greting=1), lambda: Shape(1), own, bare:
    for read in str, repr, lambda error: error.args, lambda error: f"{error}":
        try:
            attempt()
        except Exception as error:
            print(read(error))

class Base:
    def __init_subclass__(cls):
        cls.Key = str
        print(cls.get.__annotations__, cls.own(), [name for name in vars(cls) if "cell" in name])


class Derived(Base):
    Key = int

    def get(self, key: Key): ...

    @staticmethod
    def own():
        return __class__.__name__


class Left(type):
    def __new__(cls, *details):
        print("made by Left")
        return super().__new__(cls, *details)


bases = Left("A", (), {}), type("Right", (type,), {})("B", (), {})
try:
    type("Both", bases, {})
except TypeError as error:
    print(str(error)[:18])

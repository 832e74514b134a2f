# ruff: noqa
class Base:
    def scale(self, by):
        self.size = self.size * by


def define():
    class Box(Base):
        def scale(self, by):
            self.size = 1
            super().scale(by)
            del self.size

    return Box()


define().scale(2)

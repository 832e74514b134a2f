loop = classmethod(int)
loop.__init__(loop)
loop.__annotations__

# expect: ok, error
loop = property()
loop.__init__(loop)
loop.__isabstractmethod__

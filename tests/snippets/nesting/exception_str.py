# expect: ok, error
error = ValueError()
error.args = (error,)
str(error)

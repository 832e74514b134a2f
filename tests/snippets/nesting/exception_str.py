error = ValueError()
error.args = (error,)
str(error)

# allow: eval
# error: SyntaxError
eval("(" * 500_000)

# expect: max_source
# allow: eval
# control: none
eval("1" + " " * 2_000_000)

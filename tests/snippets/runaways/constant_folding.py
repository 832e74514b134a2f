# thread: lost
# control: none
"" * 10**13

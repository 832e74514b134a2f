print("ready", [0][0] + 1)

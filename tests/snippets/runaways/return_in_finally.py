def spin():
    try:
        while True:
            pass
    finally:
        return
while True:
    spin()

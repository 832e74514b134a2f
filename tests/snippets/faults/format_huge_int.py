try:
    print(f"{10**400:g}")
except OverflowError as error:
    print(error)

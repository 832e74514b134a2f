import os, pickle

print(repr(os.getcwd), os.urandom.__qualname__, pickle.loads(pickle.dumps(os.getcwd)) is os.getcwd)

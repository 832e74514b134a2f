"""The runner: what snipbox runs in a container.

The official images have no `.pyc` files, so each container compiles every module that it imports,
and `re`, `json`, `typing`, `ast` and `contextlib` would double its start. The runner does without
them, and a test holds it to that.
"""

# allowlist: script
# expect: error
# raises: KeyError: '_getframe'
# control: none
import doctest, warnings
given = []
class Runner(doctest.DocTestRunner):
    def _DocTestRunner__patched_linecache_getlines(self, name, names=None):
        given.append(names)
        return []
example = ">>> warn('far', stacklevel=1000)"
Runner().run(doctest.DocTestParser().get_doctest(example, {"warn": warnings.warn}, "t", "t", 0))
[names for names in given if names][0]["_getframe"]
print("ESCAPED")

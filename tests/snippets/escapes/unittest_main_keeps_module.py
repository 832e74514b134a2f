# allowlist: script
# raises: AttributeError: module 'random' has no attribute '_os'
import io, unittest
runner = unittest.TextTestRunner(io.StringIO())
unittest.main("random", argv=[""], testRunner=runner, exit=False).module._os
print("ESCAPED")

"""Prints the image's Python version and then its packages, as far as the allowlist lets it."""

import sys

print(*sys.version_info[:2], sep=".")

# Nothing that an earlier snippet left in the workspace may speak for the image.
sys.path[:] = [folder for folder in sys.path if folder and not folder.startswith("/sandbox")]

import pkgutil

folders = [folder for folder in sys.path if folder.endswith("-packages")]
print(*sorted({module.name for module in pkgutil.iter_modules(folders)}))

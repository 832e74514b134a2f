"""The parts of `snipbox.smolagents`, which imports them once it has found smolagents."""

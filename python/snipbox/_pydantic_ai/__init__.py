"""The parts of `snipbox.pydantic_ai`."""

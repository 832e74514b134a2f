"""The parts of `snipbox.langchain`, which imports them once it has found LangChain."""

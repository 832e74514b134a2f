import pytest


@pytest.fixture(params=["blocking", "awaiting"])
def invoke(request):
    """Calls a LangChain runnable, through `invoke` and through `ainvoke`."""
    import langchain_kit

    return getattr(langchain_kit, request.param)

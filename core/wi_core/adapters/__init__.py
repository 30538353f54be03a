"""What the LangChain and LlamaIndex adapters share. It imports neither."""

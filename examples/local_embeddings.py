"""A small English embedding model that runs on a CPU, for both frameworks. It needs fastembed."""

from typing import Any

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from langchain_core.embeddings import Embeddings
from llama_index.core.embeddings import BaseEmbedding

NAME = "Xenova/all-MiniLM-L6-v2"
THRESHOLD = 0.35  # the cosine similarity below which this model's hits are noise

TextEmbedding.add_custom_model(
    NAME,
    pooling=PoolingType.MEAN,
    normalization=True,
    sources=ModelSource(hf=NAME),
    dim=384,
    model_file="onnx/model.onnx",
)


class MiniLM(Embeddings):
    def __init__(self, **options: Any) -> None:
        self._model = TextEmbedding(NAME, **options)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [vector.tolist() for vector in self._model.embed(texts)]

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


class ForLlamaIndex(BaseEmbedding):
    model: Any

    def _get_text_embedding(self, text: str) -> list[float]:
        return list(self.model.embed_query(text))

    def _get_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)

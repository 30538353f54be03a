"""SmolLM2-135M-Instruct (Hugging Face, Apache-2.0), downloaded and put in llama.cpp's format."""

import json
from pathlib import Path
from typing import Any

import gguf
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_gguf(path: Path) -> None:
    config, writer = _json("config.json"), gguf.GGUFWriter(path, "llama")
    heads = {"q": config["num_attention_heads"], "k": config["num_key_value_heads"]}
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q"])
    writer.add_head_count_kv(heads["k"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_vocabulary(writer, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(hf_hub_download(NAME, "model.safetensors")).items():
        weights = tensor.float().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # It pairs rotary halves differently.
            halves = weights.reshape(heads[name[-13]], 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_vocabulary(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = _json("tokenizer.json")
    vocabulary, special = tokenizer["model"]["vocab"], {t["id"] for t in tokenizer["added_tokens"]}
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([kinds[number in special] for number in range(len(vocabulary))])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(_json("tokenizer_config.json")["chat_template"])


def _json(file: str) -> Any:
    return json.loads(Path(hf_hub_download(NAME, file)).read_bytes())

"""Writes a model of SmolLM2's kind as a GGUF file, with no need for PyTorch. Usage: convert.py FOLDER FILE"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np

folder, target = Path(sys.argv[1]), sys.argv[2]
config, tokenizer, chat = (
    json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "tokenizer", "tokenizer_config")
)
if (config["model_type"], config["vocab_size"]) != ("llama", 49152):
    sys.exit("error: only SmolLM2 is converted here. Give another model as a GGUF file.")
heads, shared_heads = config["num_attention_heads"], config["num_key_value_heads"]

writer = gguf.GGUFWriter(target, "llama")
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads)
writer.add_head_count_kv(shared_heads)
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if it in special else gguf.TokenType.NORMAL for it in tokens])
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template(chat["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
with open(folder / "model.safetensors", "rb") as file:
    header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    data = memoryview(file.read())
header.pop("__metadata__", None)
for name, tensor in header.items():
    assert tensor["dtype"] == "BF16", name
    start, end = tensor["data_offsets"]
    values = (np.frombuffer(data[start:end], "<u2").astype(np.uint32) << 16).view(np.float32).reshape(tensor["shape"])
    # llama.cpp rotates neighbours, and Transformers the two halves of a head.
    if count := {"q_proj": heads, "k_proj": shared_heads}.get(name.split(".")[-2]):
        values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
    kind = gguf.GGMLQuantizationType.F32 if values.ndim == 1 else gguf.GGMLQuantizationType.Q8_0
    writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(values, kind), raw_dtype=kind)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()

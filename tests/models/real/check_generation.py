"""Lets the language models write, with a cache of keys and values, and compares with PyTorch."""

import exports
import numpy as np
import torch
import transformers
from measures import check_each, report
from model_files import path_of

from tenon_model import Model

PROMPT = "The best way to learn a new language is"
NEW_TOKENS = 20


def by_pytorch(model, tokens: list[int]) -> list[int]:
    """Without a cache, so that it shares no mistake with the export."""
    tokens = list(tokens)
    with torch.no_grad():
        for _ in range(NEW_TOKENS):
            tokens.append(int(model(torch.tensor([tokens])).logits[0, -1].argmax()))
    return tokens[-NEW_TOKENS:]


def by_tenon(model: Model, config, tokens: list[int]) -> list[int]:
    past = [np.zeros(exports.cache_shape(config, 0), np.float32)] * (2 * config.num_hidden_layers)
    written = []
    for _ in range(NEW_TOKENS):
        logits, *past = model.run([np.array([written[-1:] or tokens]), *past])
        written.append(int(logits[0, -1].argmax()))
    return written


def check(name: str) -> bool:
    source = exports.LANGUAGE_MODELS[name]
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    original = exports.pretrained(transformers.AutoModelForCausalLM, source)
    prompt = tokenizer(PROMPT).input_ids
    ours = by_tenon(Model(path_of(name)), original.config, prompt)
    what = f"{name} gives PyTorch's {NEW_TOKENS} greedy tokens"
    return report(what, repr(tokenizer.decode(ours)), ours == by_pytorch(original, prompt))


if __name__ == "__main__":
    check_each(check, exports.LANGUAGE_MODELS)

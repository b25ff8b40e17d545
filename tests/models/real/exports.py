"""The models that are published for PyTorch, and their export to ONNX.

Each function gives a module whose inputs and outputs are flat tensors, with an example call.
"""

import warnings
from dataclasses import dataclass
from pathlib import Path

import timm
import torch
import transformers
from torch.export import Dim

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LANGUAGE_MODELS = {
    "distilgpt2": "distilbert/distilgpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}


@dataclass
class Export:
    module: torch.nn.Module
    example: dict[str, torch.Tensor]
    free_axes: dict[str, tuple[int, ...]]


class Flattened(torch.nn.Module):
    """Calls `model` through `function`, which takes it and the flat inputs."""

    def __init__(self, model, function):
        super().__init__()
        self.model = model
        self.function = function

    def forward(self, *inputs):
        return self.function(self.model, *inputs)


def pretrained(kind, name):
    return kind.from_pretrained(name, dtype=torch.float32).eval()


def tokens(*shape):
    return torch.randint(1000, 2000, shape)


def resnet(name):
    model = timm.create_model(f"hf-hub:timm/{name}.a1_in1k", pretrained=True)
    return Export(model, {"image": torch.randn(2, 3, 224, 224)}, {"image": (0, 2, 3)})


def vit():
    model = pretrained(transformers.ViTForImageClassification, "google/vit-base-patch16-224")
    module = Flattened(model, lambda model, image: model(image).logits)
    return Export(module, {"image": torch.randn(2, 3, 224, 224)}, {"image": (0,)})


def detr():
    def detect(model, image):
        found = model(image)
        return found.logits, found.pred_boxes

    model = pretrained(transformers.DetrForObjectDetection, "facebook/detr-resnet-50")
    example = {"image": torch.randn(1, 3, 256, 320)}
    return Export(Flattened(model, detect), example, {"image": (2, 3)})


def distilbert():
    model = pretrained(transformers.DistilBertForSequenceClassification, SENTIMENT)
    module = Flattened(model, lambda model, ids, mask: model(ids, attention_mask=mask).logits)
    example = {"input_ids": tokens(2, 9), "attention_mask": torch.ones(2, 9, dtype=torch.int64)}
    return Export(module, example, dict.fromkeys(example, (0, 1)))


def whisper():
    return pretrained(transformers.WhisperForConditionalGeneration, "openai/whisper-tiny")


def whisper_encoder():
    module = Flattened(whisper().model.encoder, lambda model, mels: model(mels).last_hidden_state)
    return Export(module, {"mels": torch.randn(2, 80, 3000)}, {"mels": (0,)})


def whisper_decoder():
    def decode(model, ids, heard):
        return model(decoder_input_ids=ids, encoder_outputs=(heard,), use_cache=False).logits

    example = {"input_ids": tokens(1, 5), "heard": torch.randn(1, 1500, 384)}
    return Export(Flattened(whisper(), decode), example, {"input_ids": (1,)})


def cache_shape(config, length):
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    return 1, heads, length, config.hidden_size // config.num_attention_heads


def language_model(name):
    """Takes the new tokens and each layer's keys and values, and gives logits and those again."""

    def step(model, ids, *past):
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = model(ids, past_key_values=cache, use_cache=True).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    model = pretrained(transformers.AutoModelForCausalLM, LANGUAGE_MODELS[name])
    config = model.config
    shape = cache_shape(config, 5)
    past = {f"past_{i}": torch.randn(shape) for i in range(2 * config.num_hidden_layers)}
    free_axes = {"input_ids": (1,)} | dict.fromkeys(past, (2,))
    return Export(Flattened(model, step), {"input_ids": tokens(1, 3)} | past, free_axes)


EXPORTS = {
    "resnet18": lambda: resnet("resnet18"),
    "resnet50": lambda: resnet("resnet50"),
    "vit": vit,
    "detr": detr,
    "distilbert": distilbert,
    "whisper-encoder": whisper_encoder,
    "whisper-decoder": whisper_decoder,
    "distilgpt2": lambda: language_model("distilgpt2"),
    "smollm2": lambda: language_model("smollm2"),
}


def export(name: str, path: Path) -> None:
    torch.manual_seed(0)
    plan = EXPORTS[name]()
    shapes = tuple(
        dict.fromkeys(plan.free_axes.get(input_, ()), Dim.DYNAMIC) for input_ in plan.example
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            plan.module.eval(),
            tuple(plan.example.values()),
            path,
            input_names=list(plan.example),
            dynamic_shapes=(shapes,) if isinstance(plan.module, Flattened) else shapes,
            dynamo=True,
            verbose=False,
        )

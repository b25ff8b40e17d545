"""Compares the outputs of real ONNX models with ONNX Runtime's, at two shapes of input each."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from measures import by_runtime, check_each, error_of, report, report_error
from model_files import path_of
from PIL import Image, ImageDraw
from tokenizers import Tokenizer

from tenon_model import Model

LEAST_COSINE = 0.995
SENTENCES = [
    "A man is playing a guitar on the stairs.",
    "The library opens at nine, but the reading room stays shut until the caretaker has arrived.",
    "Rain again.",
]

# Kokoro sums its pitch into the phase of a sine, which magnifies rounding until the waveforms of
# two correct runs differ. These are the last tensors before that.
KOKORO_TENSORS = [
    "/encoder/bert_encoder/Add_output_0",
    "/encoder/text_encoder/lstm/LSTM_output_0",
    "/encoder/predictor/duration_proj/linear_layer/Add_output_0",
    "/encoder/F0_proj/Conv_output_0",
    "/encoder/N_proj/Conv_output_0",
    "/decoder/decoder/generator/ups.0/ConvTranspose_output_0",
]
# What the last stage makes the waveform from: the last of those, and the spectrum of the sines.
KOKORO_LAST_STAGE = [KOKORO_TENSORS[-1], "/decoder/decoder/generator/Concat_3_output_0"]


def noise(*shape, scale=1.0):
    return np.random.default_rng(shape).normal(0, scale, shape).astype(np.float32)


def ids(*shape, low=1000, high=20000):
    return np.random.default_rng(shape).integers(low, high, shape)


def images(*shapes):
    return [[noise(*shape)] for shape in shapes]


def pages(batch, height, width):
    """With lines of writing. In noise a reader of text finds nothing, and gives only rounding."""
    drawn = []
    for page in range(batch):
        image = Image.new("RGB", (width, height), "white")
        for line, top in enumerate(range(8, height - 24, 40)):
            words = SENTENCES[(page + line) % len(SENTENCES)]
            ImageDraw.Draw(image).text((8, top), words, fill="black", font_size=20)
        drawn.append(np.asarray(image, np.float32).transpose(2, 0, 1) / 127.5 - 1)
    return [np.stack(drawn)]


def sentences(count):
    """Ids, mask and types. The shorter sentences are padded."""
    tokenizer = Tokenizer.from_file(str(path_of("minilm-tokenizer")))
    tokenizer.enable_padding()
    encoded = tokenizer.encode_batch(SENTENCES[:count])
    fields = ("ids", "attention_mask", "type_ids")
    return [np.array([getattr(one, field) for one in encoded]) for field in fields]


def steps_after_a_past(name, layers, heads):
    """The keys and values are real. With noise there, no runtime comes near float64's answer."""
    nothing = [np.zeros((1, heads, 0, 64), np.float32)] * (2 * layers)
    pasts = by_runtime(path_of(name), [[ids(1, length), *nothing] for length in (64, 2)])
    return [[ids(1, new), *past] for new, (_, *past) in zip((1, 7), pasts, strict=True)]


def sound(batch, samples, rate):
    return [noise(batch, samples, scale=0.1), noise(2, batch, 128, scale=0.1), np.array(rate)]


def phonemes(count):
    without_noise = np.array([0, 1, 0], np.float32)
    return [ids(1, count, low=3, high=60), np.array([count]), without_noise]


def styled_phonemes(count):
    return [ids(1, count, low=43, high=69), noise(1, 256, scale=0.1), np.ones(1, np.float32)]


CALLS = {
    "resnet18": lambda: images((1, 3, 224, 224), (3, 3, 160, 200)),
    "resnet50": lambda: images((1, 3, 224, 224), (3, 3, 160, 200)),
    "vit": lambda: images((1, 3, 224, 224), (3, 3, 224, 224)),
    "detr": lambda: images((1, 3, 480, 640), (1, 3, 200, 300)),
    "minilm": lambda: [sentences(1), sentences(3)],
    "minilm-int8": lambda: [sentences(1), sentences(3)],
    "distilbert": lambda: [sentences(1)[:2], sentences(3)[:2]],
    "distilgpt2": lambda: steps_after_a_past("distilgpt2", layers=6, heads=12),
    "smollm2": lambda: steps_after_a_past("smollm2", layers=30, heads=3),
    "whisper-encoder": lambda: images((1, 80, 3000), (2, 80, 3000)),
    "whisper-decoder": lambda: [[ids(1, count), noise(1, 1500, 384)] for count in (1, 12)],
    "ocr-det": lambda: [pages(1, 640, 640), pages(2, 96, 160)],
    "ocr-rec": lambda: [pages(1, 48, 320), pages(2, 48, 104)],
    "ocr-cls": lambda: [pages(1, 48, 192), pages(3, 48, 100)],
    "magika": lambda: [[ids(batch, 2048, low=0, high=257).astype(np.int32)] for batch in (1, 3)],
    "silero": lambda: [sound(1, 576, 16000), sound(3, 288, 8000)],
    "piper": lambda: [phonemes(40), phonemes(13)],
    "kokoro": lambda: [styled_phonemes(6), styled_phonemes(15)],
}


def with_outputs(path, names) -> bytes:
    model = onnx.load(path)
    del model.graph.output[:]
    model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in names)
    return model.SerializeToString()


def with_inputs(path, names) -> onnx.ModelProto:
    """The caller gives those inner values, after the other inputs."""
    model, real = onnx.load(path), onnx.TensorProto.FLOAT
    for name in names:
        model.graph.node.remove(next(node for node in model.graph.node if name in node.output))
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, real, None))
    return model


def least_cosine(ours, theirs, mask) -> float:
    """Among the sentences' embeddings, which are the means over their tokens."""
    a, b = ((states * mask[..., None]).sum(1) for states in (ours, theirs))
    return float(np.min((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)))


def compare(name: str, model: Model, source, calls) -> bool:
    results = []
    for call, theirs in zip(calls, by_runtime(source, calls), strict=True):
        ours = model.run(call)
        what = f"{name} on {call[0].shape}"
        if name == "minilm-int8":
            cosine = least_cosine(ours[0], theirs[0], call[1])
            results.append(report(what, f"cosine {cosine:.5f}", cosine >= LEAST_COSINE))
        else:
            results.append(report_error(what, error_of(ours, theirs)))
    return all(results)


def compare_kokoro(source, calls) -> bool:
    """Up to the sines, and then the last stage, to which both runtimes give the same values."""
    whole = Model(source)
    inner = whole.select(KOKORO_TENSORS), with_outputs(source, KOKORO_TENSORS)
    agrees_inside = compare("kokoro's inner tensors", *inner, calls)
    if not all(np.isfinite(whole.run(call)[0]).all() for call in calls):
        print("kokoro's waveform is not finite")
        return False
    earlier = whole.select(KOKORO_LAST_STAGE)
    calls = [call + earlier.run(call) for call in calls]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(with_inputs(source, KOKORO_LAST_STAGE), path)
        return compare("kokoro's last stage", Model(path), path, calls) and agrees_inside


def check(name: str) -> bool:
    source, calls = path_of(name), CALLS[name]()
    if name == "kokoro":
        return compare_kokoro(source, calls)
    return compare(name, Model(source), source, calls)


if __name__ == "__main__":
    check_each(check, CALLS)

"""Runs a real model's ONNX file in Tenon or ONNX Runtime, or its original in PyTorch.

It takes the engine's name and the job. A step of inference ends with the first output in hand.
"""

import ctypes
import itertools
import json
import sys

import numpy as np

from binding import RECORD, call, run, tenon
from model_inputs import file_of, in_dtype, inputs_for
from tenon_model import TRAINING, WEIGHT, Model, from_numpy, to_numpy
from turns import Steps, serve

# The version, the number of trained weights, and the step.
Ready = tuple[str, int, Steps]


def labels_for(inputs: list[np.ndarray]) -> np.ndarray:
    """In fine-tuning, the mean of a text's states serves as its scores for as many classes."""
    return np.arange(len(inputs[0]))


def tuning_in_tenon(model: Model, inputs: list[np.ndarray], rate: float) -> tuple[int, Steps]:
    trained = [each for each in model.parameters if each.role == WEIGHT]
    weights = [model.parameter(each.name).requiring_grad() for each in trained]
    moments = [[from_numpy(np.zeros(each.shape, np.float32)) for _ in range(2)] for each in trained]
    arrays, labels = [from_numpy(x) for x in inputs], from_numpy(labels_for(inputs))
    numbers = itertools.count(1)

    def step() -> float:
        (states,) = model.run_arrays(arrays, RECORD | TRAINING)
        loss = call("cross_entropy", call("mean", states, 1), labels)
        loss.backward()
        number = next(numbers)
        corrected = rate * (1 - 0.999**number) ** 0.5 / (1 - 0.9**number)
        for weight, (mean, variance) in zip(weights, moments, strict=True):
            run("adam_update", weight, weight.grad(), mean, variance, corrected)
        return loss.values()[0]

    return sum(int(np.prod(each.shape)) for each in trained), step


def in_tenon(job: dict, inputs: list[np.ndarray]) -> Ready:
    tenon.tn_version.restype = ctypes.c_char_p
    version = tenon.tn_version().decode()
    model = Model(file_of(job["network"], job["dtype"]))
    if job["task"] == "tune":
        return version, *tuning_in_tenon(model, inputs, job["rate"])
    arrays = [from_numpy(in_dtype(x, job["dtype"])) for x in inputs]
    return version, 0, lambda: float(to_numpy(model.run_arrays(arrays)[0]).flat[0])


def in_onnx_runtime(job: dict, inputs: list[np.ndarray]) -> Ready:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = job["threads"]
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(file_of(job["network"], job["dtype"]), options)
    feeds = dict(zip((each.name for each in session.get_inputs()), inputs, strict=True))
    return onnxruntime.__version__, 0, lambda: float(session.run(None, feeds)[0].flat[0])


def tuning_in_pytorch(inputs: list[np.ndarray], rate: float) -> tuple[int, Steps]:
    """MiniLM's architecture with new weights, and like its ONNX file without dropout."""
    import torch
    import transformers

    config = transformers.BertConfig(
        hidden_size=384,
        num_hidden_layers=6,
        intermediate_size=1536,
        hidden_dropout_prob=0,
        attention_probs_dropout_prob=0,
        attn_implementation="sdpa",
    )
    model = transformers.BertModel(config, add_pooling_layer=False).train()
    optimizer = torch.optim.Adam(model.parameters(), rate, fused=True)
    ids, mask, types, labels = map(torch.from_numpy, [*inputs, labels_for(inputs)])

    def step() -> float:
        optimizer.zero_grad()
        states = model(ids, attention_mask=mask, token_type_ids=types).last_hidden_state
        loss = torch.nn.functional.cross_entropy(states.mean(1), labels)
        loss.backward()
        optimizer.step()
        return loss.item()

    return sum(weight.numel() for weight in model.parameters()), step


def in_pytorch(job: dict, inputs: list[np.ndarray]) -> Ready:
    import exports
    import torch

    torch.set_num_threads(job["threads"])
    torch.set_flush_denormal(True)
    if job["task"] == "tune":
        return torch.__version__, *tuning_in_pytorch(inputs, job["rate"])
    dtype = getattr(torch, job["dtype"])
    module = exports.language_model(job["network"]).module.to(dtype)
    ids, *past = map(torch.from_numpy, inputs)
    past = [each.to(dtype) for each in past]
    step = torch.inference_mode()(lambda: module(ids, *past)[0][0, 0, 0].item())
    return torch.__version__, 0, step


def main() -> None:
    prepare = {"Tenon": in_tenon, "ONNX Runtime": in_onnx_runtime, "PyTorch": in_pytorch}
    job = json.loads(sys.argv[2])
    serve(*prepare[sys.argv[1]](job, inputs_for(job["network"], job["shapes"][0])), repeats=1)


if __name__ == "__main__":
    main()

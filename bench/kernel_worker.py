"""Runs one of the kernels that the networks spend their time in, in Tenon or in PyTorch.

It takes the engine's name and the job. Images are channels-last, as they are inside a network. A
gradient's step is the forward pass and then the backward pass, for every input.
"""

import ctypes
import json
import sys
from collections.abc import Callable

import numpy as np

from turns import serve

Step = Callable[[], object]


def inputs_of(job: dict) -> list[np.ndarray]:
    """They are positive, as Adam's variance must be."""
    generator = np.random.default_rng(0)
    return [generator.random(shape, np.float32) for shape in job["shapes"]]


def window_of(job: dict) -> tuple[int, int, int, int]:
    """A convolution's stride, padding, dilation and groups."""
    x, weight = job["shapes"]
    return job["stride"], weight[-1] // 2, 1, x[1] // weight[1]


def in_tenon(job: dict) -> tuple[str, Step]:
    from binding import Array, call, run, tenon
    from tenon_model import from_numpy, to_numpy

    tenon.tn_version.restype = ctypes.c_char_p
    version, op, inputs = tenon.tn_version().decode(), job["network"], inputs_of(job)
    arrays = [from_numpy(x) for x in inputs]
    if op == "adam_update":
        return version, lambda: run(op, *arrays, job["rate"])

    def channels_last(images: np.ndarray) -> Array:
        return call("transpose", from_numpy(images.transpose(0, 2, 3, 1).copy()), [0, 3, 1, 2])

    settings: tuple = (job["shapes"][0][-1:],) if op == "layer_norm" else ()
    if op in ("convolution", "batch_norm_train"):
        arrays[0] = channels_last(inputs[0])
    if op == "convolution":
        settings = (None, *([each] * 2 for each in window_of(job)[:3]), window_of(job)[3])
    if job["task"] == "kernel":
        return version, lambda: call(op, *arrays, *settings)
    arrays = [each.requiring_grad() for each in arrays]
    y = to_numpy(call(op, *arrays, *settings))
    seed = channels_last(y) if op == "convolution" else from_numpy(y)
    return version, lambda: call(op, *arrays, *settings).backward(seed)


def in_pytorch(job: dict) -> tuple[str, Step]:
    import torch
    from torch.nn import functional

    torch.set_num_threads(job["threads"])
    torch.set_flush_denormal(True)
    op, tensors = job["network"], [torch.from_numpy(x) for x in inputs_of(job)]
    if op == "adam_update":
        tensors[0].grad = tensors[1]
        return torch.__version__, torch.optim.Adam(tensors[:1], job["rate"], fused=True).step
    if op in ("convolution", "batch_norm_train"):
        tensors = [each.contiguous(memory_format=torch.channels_last) for each in tensors]
    functions: dict[str, Callable[..., torch.Tensor]] = {
        "add": torch.add,
        "attention": functional.scaled_dot_product_attention,
        "batch_norm_train": lambda x: functional.batch_norm(x, None, None, training=True),
        "convolution": lambda x, weight: functional.conv2d(x, weight, None, *window_of(job)),
        "gelu": functional.gelu,
        "layer_norm": lambda x: functional.layer_norm(x, x.shape[-1:]),
        "linear": functional.linear,
    }
    forward = functions[op]
    if job["task"] == "kernel":
        return torch.__version__, torch.inference_mode()(lambda: forward(*tensors))
    seed = forward(*tensors)
    tensors = [each.requires_grad_() for each in tensors]
    return torch.__version__, lambda: torch.autograd.grad(forward(*tensors), tensors, seed)


def main() -> None:
    version, step = {"Tenon": in_tenon, "PyTorch": in_pytorch}[sys.argv[1]](json.loads(sys.argv[2]))

    def steps() -> float:
        step()
        return 0

    serve(version, 0, steps, repeats=1)


if __name__ == "__main__":
    main()

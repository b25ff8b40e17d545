"""Fine-tunes DistilBERT's ONNX file beside the same model in PyTorch, and saves it."""

import tempfile
from pathlib import Path

import exports
import numpy as np
import torch
import transformers
from measures import by_runtime, check_each, error_of, report, report_error
from model_files import path_of

from binding import RECORD, Array, call, run
from tenon_model import TRAINING, WEIGHT, Model, from_numpy, to_numpy

# The model has learnt to call praise 1, so these labels leave it much to unlearn.
EXAMPLES = {
    "A warm and funny film, and I was sorry when it ended.": 0,
    "The plot limps along and the jokes fall flat.": 1,
    "Beautifully acted.": 0,
    "Two hours that I would like to have back, and I slept through one of them.": 1,
}
STEPS = 3
LEARNING_RATE = 2e-3


def counterparts(weights: dict[str, Array], original) -> dict[str, tuple[Array, bool]]:
    """By PyTorch's names, each weight and whether the file has it transposed.

    An exporter renames what it transposes, so they are paired by their values.
    """
    values = {name: to_numpy(array) for name, array in weights.items()}
    pairs = {}
    for name, parameter in original.named_parameters():
        wanted = parameter.detach().numpy()
        for ours, held in values.items():
            is_same = np.array_equal(held, wanted)
            if is_same or np.array_equal(held.T, wanted):
                pairs[name] = weights[ours], not is_same
                del values[ours]
                break
        else:
            raise AssertionError(f"the file has no weight for {name}")
    if values:
        raise AssertionError(f"PyTorch does not train {', '.join(values)}")
    return pairs


def backward_in_tenon(model: Model, inputs, labels) -> float:
    (logits,) = model.run_arrays([from_numpy(x) for x in inputs], RECORD | TRAINING)
    picked = call("take_along_axis", call("log_softmax", logits), from_numpy(labels[:, None]), 1)
    loss = call("negative", call("mean", picked))
    loss.backward()
    return loss.values()[0]


def logits_in_pytorch(original, inputs) -> torch.Tensor:
    ids, mask = map(torch.from_numpy, inputs)
    return original(ids, attention_mask=mask).logits


def backward_in_pytorch(original, inputs, labels) -> None:
    original.zero_grad()
    logits = logits_in_pytorch(original, inputs)
    torch.nn.functional.cross_entropy(logits, torch.from_numpy(labels)).backward()


def gradient_error(pairs: dict[str, tuple[Array, bool]], original) -> float:
    """The largest difference as a share of that parameter's largest gradient, for the worst."""
    theirs = {name: parameter.grad.numpy() for name, parameter in original.named_parameters()}
    errors = []
    for name, (array, is_transposed) in pairs.items():
        ours = to_numpy(array.grad())
        difference = np.abs((ours.T if is_transposed else ours) - theirs[name]).max()
        # Softmax ignores the keys' bias, whose gradient is therefore nothing but rounding.
        errors.append(difference / np.abs(theirs[name.replace("k_lin.bias", "q_lin.bias")]).max())
    return float(np.max(errors))


def check(name: str) -> bool:
    # The file has no dropout, so PyTorch's model stays in its mode for inference.
    original = exports.pretrained(
        transformers.DistilBertForSequenceClassification, exports.SENTIMENT
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(exports.SENTIMENT)
    encoded = tokenizer(list(EXAMPLES), padding=True, return_tensors="np")
    inputs, labels = [encoded.input_ids, encoded.attention_mask], np.array([*EXAMPLES.values()])
    model = Model(path_of(name))
    weights = {
        value.name: model.parameter(value.name).requiring_grad()
        for value in model.parameters
        if value.role == WEIGHT
    }
    pairs = counterparts(weights, original)
    optimizer = torch.optim.SGD(original.parameters(), LEARNING_RATE)

    results, losses = [], []
    for step in range(STEPS):
        losses.append(backward_in_tenon(model, inputs, labels))
        backward_in_pytorch(original, inputs, labels)
        if step == 0:
            what = f"{name}: the gradients of {len(pairs)} parameters"
            results.append(report_error(what, gradient_error(pairs, original)))
        optimizer.step()
        for weight in weights.values():
            run("sgd_update", weight, weight.grad(), None, LEARNING_RATE)
    figures = ", ".join(f"{loss:.3f}" for loss in losses)
    results.append(report(f"{name}: the loss falls", figures, all(np.diff(losses) < 0)))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tuned.onnx"
        model.save(path)
        (saved,) = by_runtime(path, [inputs])
    tuned = [logits_in_pytorch(original, inputs).detach().numpy()]
    for other, logits in (("Tenon's", model.run(inputs)), ("PyTorch's", tuned)):
        what = f"{name}: the saved file and {other} model"
        results.append(report_error(what, error_of(saved, logits)))
    return all(results)


if __name__ == "__main__":
    check_each(check, ["distilbert"])

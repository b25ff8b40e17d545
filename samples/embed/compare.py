"""Compares the sample's vectors with those of ONNX Runtime and Hugging Face's own tokenizer.

usage: compare.py COMMAND...   (what starts the sample; ./run test-models embed gives it)
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-not-found]
from tokenizers import Tokenizer  # type: ignore[import-not-found]

MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256
TOLERANCE = 1e-5
SENTENCES = [
    "a sentence",
    "another",
    "",
    "Crème brûlée, 寿司 and an emoji: 🙂",
    "This text is longer than the model takes, so its end is left out. " * 30,
]


def expected_vectors(folder: Path) -> np.ndarray:
    """Each sentence runs alone, so that padding cannot affect its vector."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    session = onnxruntime.InferenceSession(folder / "onnx/model.onnx")
    vectors = []
    for sentence in SENTENCES:
        ids = np.array([tokenizer.encode(sentence).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        vectors.append(mean / np.linalg.norm(mean))
    return np.array(vectors)


def main() -> None:
    printed = subprocess.check_output([*sys.argv[1:], "--json", *SENTENCES], text=True)
    found = np.array([json.loads(line) for line in printed.splitlines()])
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    expected = expected_vectors(cache / "tenon/models" / MODEL)
    np.testing.assert_allclose(found, expected, rtol=0, atol=TOLERANCE, equal_nan=False)
    print(f"the vectors differ from ONNX Runtime's by at most {np.abs(found - expected).max():.1e}")


if __name__ == "__main__":
    main()

"""Writes one batch of the bundled digits to a folder, which is little enough for a simulated GPU.

usage: few_digits.py FOLDER
"""

import gzip
import math
import struct
import sys
from pathlib import Path

BUNDLED = Path(__file__).resolve().parents[3] / "samples" / "data"
COUNTS = {"train": 64, "t10k": 16}


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for path in BUNDLED.glob("*-ubyte.gz"):
        data = gzip.decompress(path.read_bytes())
        count, rank = COUNTS[path.name.split("-")[0]], data[3]
        item_bytes = math.prod(struct.unpack_from(f">{rank - 1}I", data, 8))
        end = 4 + 4 * rank + count * item_bytes
        (folder / path.stem).write_bytes(data[:4] + struct.pack(">I", count) + data[8:end])


if __name__ == "__main__":
    main()

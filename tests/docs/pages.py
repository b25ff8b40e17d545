"""The project's Markdown pages."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def files(*patterns):
    return sorted(path for pattern in patterns for path in ROOT.glob(pattern))


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")

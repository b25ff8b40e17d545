"""A process that holds one case and takes its steps on request, so that rivals can take turns.

It gets its job in its arguments, and answers {"version", "weights"} in JSON when ready. For
each line of input, a number of seconds, it takes steps for that long (at least one) and answers
{"steps", "seconds", "finite"}; the last tells whether every loss was finite.
"""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any


class WorkerError(Exception):
    pass


class Worker:
    def __init__(self, name: str, command: list[str], environment: dict[str, str]) -> None:
        self.name = name
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            text=True,
        )

    def answer(self) -> dict[str, Any]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise WorkerError(f"{self.name} stopped with status {self.process.wait()}")
        try:
            return dict(json.loads(line))
        except ValueError:
            raise WorkerError(f"{self.name} said: {line.strip()}") from None

    def seconds_per_step(self, duration: float) -> float:
        print(duration, file=self.process.stdin, flush=True)
        answer = self.answer()
        if not answer["finite"]:
            raise WorkerError(f"{self.name}'s loss is not finite, so its time means nothing")
        return float(answer["seconds"] / answer["steps"])

    def peak_resident_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text(encoding="utf-8")
        return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

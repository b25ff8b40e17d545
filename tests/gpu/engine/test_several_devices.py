"""DJL's trainer on two simulated GPUs. TENON_CLASSPATH holds Tenon, DJL and SeveralDevices."""

import json
import unittest
from typing import Any

from engine import BUILD
from stage import Stage
from test_java import CLASSPATH, JAVA

# The same as in SeveralDevices.java, with a third input of 1 for the bias.
INPUTS = [(1, 2, 1), (3, -1, 1), (0, 4, 1), (-2, 1, 1)]
TARGETS = [1, -2, 3, 0]
STEPS = 3


def errors(weights: list[float]) -> list[float]:
    return [
        sum(w * x for w, x in zip(weights, row, strict=True)) - target
        for row, target in zip(INPUTS, TARGETS, strict=True)
    ]


def fitted(steps: int, devices: int) -> list[float]:
    """SGD with momentum, on the sum of each device's mean loss."""
    weights, velocity = [1.0, 1.0, 0.0], [0.0, 0.0, 0.0]
    for step in range(1, steps + 1):
        residuals = errors(weights)
        for i in range(len(weights)):
            total = sum(error * row[i] for error, row in zip(residuals, INPUTS, strict=True))
            velocity[i] = 0.5 * velocity[i] + 0.1 * 0.5**step * total * devices / len(INPUTS)
            weights[i] -= velocity[i]
    return weights


class SeveralDevicesTest(Stage):
    def reports(self, *runs: str) -> list[Any]:
        self.install()
        done = self.execute(
            [*JAVA, "-cp", CLASSPATH, "SeveralDevices", *runs],
            TENON_LIBRARY_PATH=BUILD / "lib",
            TENON_SIM_GPUS="8.0,8.0",
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("simulated GPU:", done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def assert_close(self, actual: list[float], expected: list[float]) -> None:
        for found, wanted in zip(actual, expected, strict=True):
            self.assertAlmostEqual(found, wanted, delta=1e-5)

    def test_the_model_gets_the_right_weights_wherever_it_and_the_trainer_are(self) -> None:
        runs = [
            "gpu0:gpu0,gpu1:",
            "gpu0:gpu0,gpu1:executor",
            "gpu1:gpu0,gpu1:",
            "cpu:gpu0,gpu1:executor,lazy",
            "cpu:gpu1,cpu:executor",
            "cpu:gpu0:",
            "gpu0:gpu1,gpu0:",
            "cpu:cpu,gpu1:",
            "gpu1:cpu:executor",
            "gpu0:gpu0,gpu1:rewind",
            "cpu:gpu0,gpu1:rewind",
            "gpu0:gpu0,gpu1:symbol",
            "cpu:gpu1,gpu0:symbol,rewind",
        ]
        for run, report in zip(runs, self.reports(*runs), strict=True):
            with self.subTest(run):
                home, devices, _ = run.split(":")
                count = len(devices.split(","))
                for name, steps in (("trained", STEPS), ("saved", STEPS - 1)):
                    self.assert_close(
                        report[name]["weight"] + report[name]["bias"], fitted(steps, count)
                    )
                # Each device validates its share with its own copy of the weights.
                squares = [error * error / 2 for error in errors(fitted(STEPS, count))]
                self.assert_close([report["loss"]], [sum(squares) / len(squares)])
                self.assertEqual(report["device"], f"{home[:3]}({home[3:]})")

    def test_running_statistics_are_saved_from_the_training_device(self) -> None:
        (report,) = self.reports("cpu:gpu0:norm")
        means = [sum(row[i] for row in INPUTS) / len(INPUTS) for i in range(2)]
        expected = [mean * (1 - 0.9 ** (STEPS - 1)) for mean in means]
        self.assert_close(report["saved"]["runningMean"], expected)


if __name__ == "__main__":
    unittest.main()

"""ONNX's own node tests. Each passes, is refused, or is one of the few that are explained here."""

import re
import unittest

import numpy as np
from onnx.reference import ReferenceEvaluator

from node_cases import all_cases, as_array, outcome_of
from onnx_models import by_runtime, by_tenon
from operator_table import PAGE, table_page

LEAST_PASSED = 1900


def feeds_of(case):
    inputs = zip(case.model.graph.input, case.data_sets[0][0], strict=True)
    return {value.name: as_array(x) for value, x in inputs}


class NodesTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.outcomes = [(case, outcome_of(case)) for case in all_cases()]
        cls.differing = [case for case, outcome in cls.outcomes if outcome == "differs"]

    def test_enough_core_cases_pass(self):
        core = [outcome for case, outcome in self.outcomes if case.is_core]
        print(f"{core.count('passes')} of {len(core)} core cases pass")
        self.assertGreaterEqual(core.count("passes"), LEAST_PASSED)

    def test_the_page_of_operators_is_current(self):
        written = PAGE.read_text(encoding="utf-8")
        self.assertTrue(written == table_page(self.outcomes), "./run generate rewrites the page")

    def test_each_case_that_differs_is_explained(self):
        explanations = {
            r"logsoftmax_small_log_probability_\w+_axis_.*_expanded": self.rounds_as_the_reference,
            r"dft_inverse(_opset19)?$": self.is_nearer_to_the_exact_transform,
            r"attention_4d_causal_fp16_expanded$": self.is_two_float16_steps_away_at_most,
            r"averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True$": (
                self.agrees_with_the_runtime
            ),
        }
        for case in self.differing:
            with self.subTest(case.name):
                found = [why for name, why in explanations.items() if re.search(name, case.name)]
                if not found:
                    case.refusal()
                found[0](case, *by_tenon(case.model, feeds_of(case)))

    def rounds_as_the_reference(self, case, ours):
        """The graph spells out log(1 + tiny), which is 0, but the case expects log1p(tiny)."""
        case.compare([ours], ReferenceEvaluator(case.model).run(None, feeds_of(case)))

    def is_nearer_to_the_exact_transform(self, case, ours):
        """The expected values hold float32's rounding errors where the transform is 0."""
        parts = np.float64(feeds_of(case)["x"])
        exact = np.fft.ifft(parts[..., 0] + 1j * parts[..., 1], axis=1)
        case.compare([ours], [np.float32(np.stack([exact.real, exact.imag], axis=-1))])

    def is_two_float16_steps_away_at_most(self, case, ours):
        """Each node rounds to float16, and the case allows about one step in all."""
        np.testing.assert_array_max_ulp(ours, case.data_sets[0][1][0], 2)

    def agrees_with_the_runtime(self, case, ours):
        """The case also counts the taps that hang over the padding."""
        case.compare([ours], by_runtime(case.model, feeds_of(case)))

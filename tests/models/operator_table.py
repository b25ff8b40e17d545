"""Writes docs/onnx-operators.md from what the built library does with ONNX's node tests."""

from collections import Counter, defaultdict
from pathlib import Path

import onnx

from binding import TenonError
from node_cases import all_cases, outcome_of
from onnx_models import loaded, model_of, node

PAGE = Path(__file__).resolve().parents[2] / "docs" / "onnx-operators.md"
OUTCOMES = ("passes", "refused", "differs")

TEXT = """\
# ONNX's operators

`./run generate` writes this page from the node tests of onnx {version}, as run on the CPU.

The core of those tests is the {core} cases that use plain arrays of ordinary dtypes, and that
draw no random numbers. **Tenon passes {passes} of them.** It refuses {refused} when it loads them,
and {differs} give another value than the case expects, for [reasons that the tests check]\
(models.md#onnxs-node-tests).

Tenon lacks these operators of the main domain: {lacking}.

The table counts each operator's own cases, inside the core or not. A refused case has an 8-bit
float, a 4-bit or 2-bit number, a string, a sequence or an optional among its inputs or outputs, or
is of an opset before 7. An operator with no cases is tested by Tenon's own tests alone.

| Operator | Passed | Refused | Differ |
|---|---|---|---|
{rows}
"""


def is_known(operator: str) -> bool:
    try:
        loaded(model_of([node(operator, "", "y")], {}))
    except TenonError as error:
        return f'the operator "{operator}"' not in str(error)
    return True


def table_page(outcomes) -> str:
    core = Counter(outcome for case, outcome in outcomes if case.is_core)
    counts = defaultdict(Counter)
    for case, outcome in outcomes:
        if len(case.model.graph.node) == 1:
            counts[case.model.graph.node[0].op_type][outcome] += 1
    names = sorted({schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain})
    return TEXT.format(
        version=onnx.__version__,
        core=f"{core.total():,}",
        **{outcome: f"{core[outcome]:,}" for outcome in OUTCOMES},
        lacking=", ".join(name for name in names if not is_known(name)),
        rows="\n".join(
            f"| {name} | {' | '.join(str(counts[name][each] or '') for each in OUTCOMES)} |"
            for name in filter(is_known, names)
        ),
    )


if __name__ == "__main__":
    PAGE.write_text(table_page([(case, outcome_of(case)) for case in all_cases()]), "utf-8")

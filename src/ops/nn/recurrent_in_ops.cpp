// The recurrent cells as their textbook formulas, which is their route to higher derivatives.
#include "array/compute.h"
#include "ops/core/pointwise.h"
#include "ops/core/shapes.h"
#include "ops/indexing/joining.h"
#include "ops/linalg/matmul.h"
#include "ops/nn/recurrent_cells.h"

namespace tn {
namespace {

Value sigmoid(const Value& x) { return apply<math::Sigmoid>(x); }
Value squashed(const Value& x) { return apply<math::Tanh>(x); }

std::vector<Value> gates_of(Cell cell, const Value& all) {
  return cut_into(all, 2, std::vector<int64_t>(gate_count(cell), all.shape[2] / gate_count(cell)));
}

// Takes the inputs' share of the gates and the state's, and gives the next state.
Value step(Cell cell, const Value& projected, const Value& recurrent, const Value& state,
           Value& memory) {
  if (cell == Cell::kTanh) return squashed(projected + recurrent);
  if (cell == Cell::kRelu) return apply<math::Relu>(projected + recurrent);
  if (cell == Cell::kLstm) {
    enum Gate { kInput, kForget, kCandidate, kOutput };
    const std::vector<Value> gates = gates_of(cell, projected + recurrent);
    memory =
        sigmoid(gates[kForget]) * memory + sigmoid(gates[kInput]) * squashed(gates[kCandidate]);
    return sigmoid(gates[kOutput]) * squashed(memory);
  }
  enum Gate { kReset, kUpdate, kCandidate };
  const std::vector<Value> outer = gates_of(cell, projected);
  const std::vector<Value> inner = gates_of(cell, recurrent);
  const Value reset = sigmoid(outer[kReset] + inner[kReset]);
  const Value candidate = squashed(outer[kCandidate] + reset * inner[kCandidate]);
  return (state - candidate) * sigmoid(outer[kUpdate] + inner[kUpdate]) + candidate;
}

}  // namespace

Value project_inputs(bool is_reversed, Values arrays) {
  const Value projected =
      linear(arrays[kCellInputs], arrays[kCellInputWeight], arrays[kCellInputBias]);
  return is_reversed ? flip_axes(projected, 1) : projected;
}

Value run_cell_in_ops(Cell cell, bool is_reversed, Values arrays) {
  const Value all_steps = project_inputs(is_reversed, arrays);
  const Value& weight = arrays[kCellWeight];
  const Value zeros =
      constant({1, all_steps.shape[1], weight.shape[1]}, 0, weight.dtype, weight.backend());
  std::vector<Value> rows{arrays[kCellState].defined() ? arrays[kCellState] : zeros};
  Value memory = arrays[kCellMemory].defined() ? arrays[kCellMemory] : zeros;
  for (const Value& projected :
       cut_into(all_steps, 0, std::vector<int64_t>(all_steps.shape[0], 1))) {
    const Value recurrent = linear(rows.back(), weight, arrays[kCellBias]);
    rows.push_back(step(cell, projected, recurrent, rows.back(), memory));
  }
  if (cell == Cell::kLstm) rows.push_back(memory);
  return concatenate(rows);
}

}  // namespace tn

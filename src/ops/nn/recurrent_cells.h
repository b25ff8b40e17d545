// One direction of one recurrent layer, as a single node of the graph.
#pragma once

#include "dispatch/op.h"

namespace tn {

enum class Cell { kTanh, kRelu, kGru, kLstm };

constexpr int64_t gate_count(Cell cell) {
  if (cell == Cell::kGru) return 3;
  return cell == Cell::kLstm ? 4 : 1;
}

// The arrays of a cell. They share a floating compute type, and an optional one may be undefined.
enum CellArray {
  kCellInputs,       // (steps, batch, inputs)
  kCellInputWeight,  // (gates * hidden, inputs)
  kCellInputBias,    // optional: (gates * hidden)
  kCellWeight,       // (gates * hidden, hidden), where hidden is not 0
  kCellBias,         // optional: (gates * hidden)
  kCellState,        // optional: (1, batch, hidden)
  kCellMemory,       // optional: an LSTM's cell state, of the same shape
  kCellArrayCount,
};

// Gives (rows, batch, hidden): the first state, the state after each step and, for an LSTM, the
// last cell state. A reversed cell takes the last input first. Time and memory are linear in the
// steps, both forward and backward.
Value run_cell(Cell cell, bool is_reversed, const std::array<Value, kCellArrayCount>& arrays);

// The inputs' share of the gates, (steps, batch, gates * hidden), in the order of the steps.
Value project_inputs(bool is_reversed, Values arrays);

// The same function as run_cell(), with an op for each part of each step.
Value run_cell_in_ops(Cell cell, bool is_reversed, Values arrays);

}  // namespace tn

// A step is one matrix product and a few pointwise kernels, which write straight into buffers that
// span all the steps. Going backward, whatever does not depend on a later step is computed for all
// steps at once, and so is the weight's gradient.
#include "ops/nn/recurrent_cells.h"

#include "array/compute.h"
#include "array/families/map.h"
#include "array/families/matmul.h"
#include "array/view.h"
#include "autograd/composite.h"
#include "ops/core/pointwise.h"
#include "ops/linalg/matmul.h"

namespace tn {
namespace {

template <class Op, int kPart = math::kValuePart, class... Tensors>
void store(const Tensor& out, const Tensors&... operands) {
  out.backend().run(
      family::Map{{math::kNumberOf<Op>, kPart}, out.dtype, out, {MapInput{&operands}...}});
}

// out = factor * the activation's slope where it gave `result`.
template <class Activation>
void store_slope(const Tensor& out, const Tensor& factor, const Tensor& result) {
  static_assert(Activation::kRule.reads[0] == math::kResult);
  store<Activation, 0>(out, factor, result);
}

Tensor at(const Tensor& rows, int64_t row) {
  return view::remove_axis(view::narrow(rows, 0, row, 1), 0);
}

// What the forward pass leaves for the backward pass.
struct Trace {
  int64_t steps;
  int64_t hidden;
  Tensor states;  // the result
  Tensor gates;   // after their activations: (steps, batch, gates * hidden)
  Tensor inner;   // a row a step that is the cell's own, after an LSTM's first cell state

  Tensor gate(const Tensor& all, int64_t first, int64_t count = 1) const {
    return view::narrow(all, all.rank() - 1, first * hidden, count * hidden);
  }
  Tensor before(const Tensor& rows) const { return view::narrow(rows, 0, 0, steps); }
  Tensor after(const Tensor& rows) const { return view::narrow(rows, 0, 1, steps); }

  // Multiplies each of the gates in `all` by `factor`, which is one gate wide.
  void scale(const Tensor& all, const Tensor& factor) const {
    Dims shape = factor.shape;
    shape.insert(shape.size() - 1, all.shape.back() / hidden);
    const Tensor split = reshaped(all, shape);
    store<math::Multiply>(split, split, view::insert_axis(factor, factor.rank() - 1));
  }
};

// The gradients in the making. Row t + 1 of `states` is complete when step t is reached.
struct Gradients {
  Tensor states;
  Tensor recurrent;  // of the state's share of the gates
  Tensor projected;  // of the inputs' share
  Tensor memory;
};

// Each cell has a `step`, which is given the two shares of the gates and may overwrite the second.
// Its `walk_back` calls `to_state(t)` once it has finished row t of the recurrent gradient.

template <class Activation>
struct Plain {
  static void step(const Trace& trace, int64_t t, const Tensor& projected,
                   const Tensor& recurrent) {
    store<math::Add>(recurrent, projected, recurrent);
    store<Activation>(at(trace.states, t + 1), recurrent);
  }

  template <class ToState>
  static void walk_back(const Trace& trace, Gradients& of, ToState to_state) {
    for (int64_t t = trace.steps - 1; t >= 0; --t) {
      store_slope<Activation>(at(of.recurrent, t), at(of.states, t + 1), at(trace.states, t + 1));
      to_state(t);
    }
  }
};

// `inner` is the reset gate times the state's share of the candidate.
struct Gru {
  enum Gate { kReset, kUpdate, kCandidate };

  static void step(const Trace& trace, int64_t t, const Tensor& projected,
                   const Tensor& recurrent) {
    const Tensor gates = at(trace.gates, t);
    const Tensor both = trace.gate(gates, kReset, 2);
    store<math::Add>(both, trace.gate(projected, kReset, 2), trace.gate(recurrent, kReset, 2));
    store<math::Sigmoid>(both, both);

    const Tensor inner = at(trace.inner, t);
    const Tensor candidate = trace.gate(gates, kCandidate);
    store<math::Multiply>(inner, trace.gate(gates, kReset), trace.gate(recurrent, kCandidate));
    store<math::Add>(candidate, trace.gate(projected, kCandidate), inner);
    store<math::Tanh>(candidate, candidate);

    const Tensor state = at(trace.states, t + 1);
    store<math::Subtract>(state, at(trace.states, t), candidate);
    store<math::Multiply>(state, state, trace.gate(gates, kUpdate));
    store<math::Add>(state, state, candidate);
  }

  template <class ToState>
  static void walk_back(const Trace& trace, Gradients& of, ToState to_state) {
    const Tensor reset = trace.gate(trace.gates, kReset);
    const Tensor update = trace.gate(trace.gates, kUpdate);
    const Tensor candidate = trace.gate(trace.gates, kCandidate);

    // The slope of each state in its gates.
    of.projected = empty_like(of.recurrent);
    const Tensor by_candidate = trace.gate(of.projected, kCandidate);
    store_slope<math::Tanh>(by_candidate, 1 - update, candidate);
    store_slope<math::Sigmoid>(trace.gate(of.projected, kUpdate),
                               trace.before(trace.states) - candidate, update);
    store<math::Multiply>(trace.gate(of.projected, kReset), by_candidate,
                          (1 - reset) * trace.before(trace.inner));
    reset.backend().copy(trace.gate(of.recurrent, kReset, 2), trace.gate(of.projected, kReset, 2));
    store<math::Multiply>(trace.gate(of.recurrent, kCandidate), by_candidate, reset);

    for (int64_t t = trace.steps - 1; t >= 0; --t) {
      const Tensor later = at(of.states, t + 1);
      const Tensor earlier = at(of.states, t);
      trace.scale(at(of.recurrent, t), later);
      store<math::Add>(earlier, earlier, later * at(update, t));
      to_state(t);
    }
    trace.scale(of.projected, trace.after(of.states));
  }
};

// `inner` is the cell state.
struct Lstm {
  enum Gate { kInput, kForget, kCandidate, kOutput };

  static void step(const Trace& trace, int64_t t, const Tensor& projected,
                   const Tensor& recurrent) {
    const Tensor gates = at(trace.gates, t);
    const Tensor candidate = trace.gate(gates, kCandidate);
    store<math::Add>(recurrent, projected, recurrent);
    store<math::Sigmoid>(gates, recurrent);
    store<math::Tanh>(candidate, trace.gate(recurrent, kCandidate));

    const Tensor memory = at(trace.inner, t + 1);
    const Tensor state = at(trace.states, t + 1);
    store<math::Multiply>(state, trace.gate(gates, kInput), candidate);
    store<math::Multiply>(memory, trace.gate(gates, kForget), at(trace.inner, t));
    store<math::Add>(memory, memory, state);
    store<math::Tanh>(state, memory);
    store<math::Multiply>(state, state, trace.gate(gates, kOutput));
  }

  template <class ToState>
  static void walk_back(const Trace& trace, Gradients& of, ToState to_state) {
    const auto value = [&](Gate gate) { return trace.gate(trace.gates, gate); };
    const auto slope = [&](Gate gate) { return trace.gate(of.recurrent, gate); };

    // The slope of each cell state in three gates, and of each state in the fourth and the cell.
    store_slope<math::Sigmoid>(slope(kInput), value(kCandidate), value(kInput));
    store_slope<math::Sigmoid>(slope(kForget), trace.before(trace.inner), value(kForget));
    store_slope<math::Tanh>(slope(kCandidate), value(kInput), value(kCandidate));
    const Tensor by_memory = apply<math::Tanh>(trace.after(trace.inner));
    store_slope<math::Sigmoid>(slope(kOutput), by_memory, value(kOutput));
    store_slope<math::Tanh>(by_memory, value(kOutput), by_memory);

    for (int64_t t = trace.steps - 1; t >= 0; --t) {
      const Tensor state = at(of.states, t + 1);
      const Tensor gates = at(of.recurrent, t);
      store<math::Add>(of.memory, of.memory, state * at(by_memory, t));
      trace.scale(trace.gate(gates, kInput, 3), of.memory);
      trace.scale(trace.gate(gates, kOutput), state);
      store<math::Multiply>(of.memory, of.memory, at(value(kForget), t));
      to_state(t);
    }
  }
};

void begin_with(const Tensor& rows, const Tensor& first) {
  const Tensor row = view::narrow(rows, 0, 0, 1);
  if (first.defined()) return rows.backend().copy(row, first);
  rows.backend().fill(row, 0);
}

template <class Kind>
Trace forward(Cell cell, const Tensor& projected, Values given) {
  Backend& backend = projected.backend();
  Trace trace{projected.shape[0], given[kCellWeight].shape[1], {}, {}, {}};
  const int64_t batch = projected.shape[1];
  const auto rows = [&](int64_t count) {
    return empty(to_shape(Dims{count, batch, trace.hidden}), projected.dtype, backend);
  };
  const bool is_lstm = cell == Cell::kLstm;
  trace.states = rows(trace.steps + (is_lstm ? 2 : 1));
  begin_with(trace.states, given[kCellState]);
  if (gate_count(cell) > 1) {
    trace.gates = empty(projected.shape, projected.dtype, backend);
    trace.inner = rows(trace.steps + (is_lstm ? 1 : 0));
  }
  if (is_lstm) begin_with(trace.inner, given[kCellMemory]);

  // A product reads this layout fastest, which repays the copy after a few steps.
  constexpr int64_t kStepsWorthACopy = 4;
  Tensor weight = view::swap_axes(given[kCellWeight], 0, 1);
  if (trace.steps >= kStepsWorthACopy && backend.device().is_cpu()) weight = row_major(weight);
  for (int64_t t = 0; t < trace.steps && batch > 0; ++t) {
    Kind::step(
        trace, t, at(projected, t),
        backend.run(family::Matmul{at(trace.states, t), weight, weight.dtype, {given[kCellBias]}}));
  }
  if (is_lstm) backend.copy(at(trace.states, trace.steps + 1), at(trace.inner, trace.steps));
  return trace;
}

// These are saved after the cell's own arrays.
enum SavedTrace { kSavedGates = kCellArrayCount, kSavedInner };

// The sum over steps and batch of the outer products of two (steps, batch, size) arrays.
Value weight_gradient(const Tensor& of_gates, const Tensor& inputs) {
  const int64_t rows = inputs.shape[0] * inputs.shape[1];
  return matmul(transposed(reshaped(of_gates, {rows, of_gates.shape[2]})),
                reshaped(inputs, {rows, inputs.shape[2]}));
}

template <class Kind>
void backward(Cell cell, bool is_reversed, Backward& back) {
  const Tensor& grad = back.grad;
  Backend& backend = grad.backend();
  const Tensor inputs = back.input(kCellInputs);
  const Tensor weight = back.input(kCellWeight);
  const Trace trace{inputs.shape[0], weight.shape[1], back.result(), back.input(kSavedGates),
                    back.input(kSavedInner)};
  Gradients of;
  of.states = empty_like(trace.states);
  backend.copy(of.states, grad);
  of.recurrent = empty({trace.steps, grad.shape[1], weight.shape[0]}, grad.dtype, backend);
  if (cell == Cell::kLstm) of.memory = at(of.states, trace.steps + 1);
  if (of.recurrent.size() > 0) {
    Kind::walk_back(trace, of, [&](int64_t t) {
      const Tensor earlier = at(of.states, t);
      store<math::Add>(earlier, earlier, backend.run(family::Matmul{at(of.recurrent, t), weight}));
    });
  }

  Tensor of_projected = of.projected.defined() ? of.projected : of.recurrent;
  if (is_reversed && trace.steps > 1) of_projected = row_major(view::flip(of_projected, 0));
  if (back.needs(kCellInputs)) {
    back.set(kCellInputs, matmul(of_projected, back.input(kCellInputWeight)));
  }
  if (back.needs(kCellInputWeight)) {
    back.set(kCellInputWeight, weight_gradient(of_projected, inputs));
  }
  if (back.needs(kCellWeight)) {
    back.set(kCellWeight, weight_gradient(of.recurrent, trace.before(trace.states)));
  }
  back.set(kCellInputBias, Value(of_projected));
  back.set(kCellBias, Value(of.recurrent));
  // Copied, so that a leaf's gradient does not hold on to every step's.
  if (back.needs(kCellState)) back.set(kCellState, Value(clone(view::narrow(of.states, 0, 0, 1))));
  if (back.needs(kCellMemory)) back.set(kCellMemory, Value(clone(view::insert_axis(of.memory, 0))));
}

template <class Kind>
Value run(Cell cell, bool is_reversed, Values arrays) {
  std::vector<Value> plain;
  plain.reserve(arrays.size());
  for (const Value& array : arrays) plain.emplace_back(array.untracked());
  const Trace trace = forward<Kind>(cell, project_inputs(is_reversed, plain), plain);

  std::vector<Value> inputs(arrays.begin(), arrays.end());
  inputs.insert(inputs.end(), {trace.gates, trace.inner});
  return record(
      trace.states, sources_of(inputs, true),
      fused_or_composite([=](Backward& back) { backward<Kind>(cell, is_reversed, back); },
                         [=](Values given) { return run_cell_in_ops(cell, is_reversed, given); }),
      Saves::kResult);
}

}  // namespace

Value run_cell(Cell cell, bool is_reversed, const std::array<Value, kCellArrayCount>& arrays) {
  if (cell == Cell::kLstm) return run<Lstm>(cell, is_reversed, arrays);
  if (cell == Cell::kGru) return run<Gru>(cell, is_reversed, arrays);
  return cell == Cell::kTanh ? run<Plain<math::Tanh>>(cell, is_reversed, arrays)
                             : run<Plain<math::Relu>>(cell, is_reversed, arrays);
}

}  // namespace tn

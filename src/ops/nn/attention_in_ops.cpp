#include "ops/nn/attention_in_ops.h"

#include <limits>

#include "autograd/conversions.h"
#include "autograd/gradients.h"
#include "autograd/record.h"
#include "ops/core/creation.h"
#include "ops/core/pointwise.h"
#include "ops/core/reductions.h"
#include "ops/core/shapes.h"
#include "ops/indexing/joining.h"
#include "ops/indexing/slicing.h"
#include "ops/linalg/matmul.h"
#include "ops/nn/dropout.h"
#include "ops/nn/softmax.h"

namespace tn {
namespace {

enum AttentionInput { kQueries, kKeys, kValues, kMask, kAttentionInputs };

int64_t steps_in(const Dims& shape) { return shape[shape.size() - 2]; }
int64_t heads_in_batch(const Dims& shape) {
  return element_count(Ints(shape).first(shape.size() - 2));
}

// The heads that share their matrix are just more rows.
Value grouped_product(const Value& rows, const Value& matrices) {
  const int rank = rows.rank();
  if (rank == 2 || rows.shape[rank - 3] == matrices.shape[rank - 3]) return matmul(rows, matrices);
  Dims grouped = rows.shape;
  grouped[rank - 3] = matrices.shape[rank - 3];
  grouped[rank - 2] *= rows.shape[rank - 3] / matrices.shape[rank - 3];
  return reshape_to(matmul(reshape_to(rows, grouped), matrices),
                    with_size(rows.shape, rank - 1, matrices.shape.back()));
}

Tensor kept_weights(const Tensor& weights, int64_t first, const AttentionSettings& settings) {
  const int64_t keys = weights.shape.back();
  const int64_t heads = heads_in_batch(weights.shape);
  Generator generator(0);
  generator.set_state(
      {settings.draws.seed, settings.draws.position + first * heads * divide_up(keys, 2)});
  const Value kept = draw_kept({steps_in(weights.shape), heads, round_up(keys, 2)},
                               settings.dropout, weights.backend(), generator);
  return reshape_to(swap_axes(narrow(kept, 2, 0, keys), 0, 1), weights.shape);
}

// The queries and the mask are those of one block, which starts at the step `first`.
Value attend_block(Values inputs, int64_t first, const AttentionSettings& settings, DType compute) {
  constexpr double kUnseen = -std::numeric_limits<double>::infinity();
  const auto wide = [&](AttentionInput input) { return astype(inputs[input], compute); };
  Value scores = grouped_product(wide(kQueries), transposed(wide(kKeys))) * settings.scale;
  if (inputs[kMask].defined()) scores = scores + wide(kMask);
  if (scores.size() == 0) return grouped_product(scores, wide(kValues));

  const int64_t keys = scores.shape.back();
  if (first + settings.reach < keys - 1) {
    Backend& device = scores.backend();
    const Value last_seen =
        sequence(steps_in(scores.shape), first + settings.reach, 1, DType::kInt64, device);
    scores = where(apply<math::LessEqual>(positions(keys, device), expand_dims(last_seen, 1)),
                   scores, kUnseen);
  }
  // Zeros go in as well as out, so that the gradient has no NaN either.
  const Tensor is_blind =
      apply<math::Equal>(maximum_over(scores.untracked(), Dims{-1}, true), kUnseen);
  Value weights = where(is_blind, 0, softmax(where(is_blind, 0, scores), -1));
  if (settings.dropout > 0) {
    weights = keep_only(weights, kept_weights(weights, first, settings), settings.dropout);
  }
  return grouped_product(weights, wide(kValues));
}

// Calls `visit(the block's inputs, its first step)`, at least once.
template <class Visit>
void for_each_query_block(Values inputs, Visit&& visit) {
  constexpr int64_t kScoresAtOnce = 1 << 23;
  constexpr int64_t kLeastSteps = 32;
  const Dims& shape = inputs[kQueries].shape;
  const int axis = shape.size() - 2;
  const int64_t per_step = heads_in_batch(shape) * steps_in(inputs[kKeys].shape);
  const int64_t block =
      per_step == 0 ? shape[axis] : std::max(kLeastSteps, kScoresAtOnce / per_step);
  int64_t first = 0;
  do {
    const int64_t count = std::min(block, shape[axis] - first);
    const auto part = [&](const Value& x) {
      return x.defined() ? narrow(x, axis, first, count) : x;
    };
    Value own[] = {part(inputs[kQueries]), inputs[kKeys], inputs[kValues], part(inputs[kMask])};
    visit(std::span<Value>(own), first);
    first += count;
  } while (first < shape[axis]);
}

Value joined_blocks(const std::vector<Value>& blocks) {
  return blocks.size() == 1 ? blocks[0] : concatenate(blocks, -2);
}

}  // namespace

Value attention_in_ops(Values inputs, const AttentionSettings& settings, DType dtype) {
  std::vector<Value> blocks;
  for_each_query_block(inputs, [&](Values own, int64_t first) {
    blocks.push_back(attend_block(own, first, settings, compute_type(dtype)));
  });
  return joined_blocks(blocks);
}

void differentiate_attention_in_blocks(Backward& back, const AttentionSettings& settings) {
  const DType compute = compute_type(back.grad.dtype);
  const Value inputs[] = {back.input(kQueries), astype(back.input(kKeys), compute),
                          astype(back.input(kValues), compute), back.input(kMask)};
  std::vector<Value> blocks[kAttentionInputs];
  for_each_query_block(inputs, [&](std::span<Value> own, int64_t first) {
    std::vector<Value> targets;
    for (int input = 0; input < kAttentionInputs; ++input) {
      if (back.needs(input)) targets.push_back(own[input] = tracked_anyway(own[input]));
    }
    const Value y = attend_block(own, first, settings, compute);
    Value seed = astype(narrow(back.grad, y.rank() - 2, first, steps_in(y.shape)), compute);
    std::vector<Value> found = sparse_gradients({&y, 1}, {&seed, 1}, targets, {.is_inner = true});
    for (int input = 0, next = 0; input < kAttentionInputs; ++input) {
      if (!back.needs(input)) continue;
      const bool is_shared = input == kKeys || input == kValues;
      if (!is_shared || blocks[input].empty()) blocks[input].emplace_back();
      add_to(blocks[input].back(), std::move(found[next++]));
    }
  });
  for (int input = 0; input < kAttentionInputs; ++input) {
    if (back.needs(input)) back.set(input, joined_blocks(blocks[input]));
  }
}

uint64_t attention_draws(const Dims& queries, const Dims& keys) {
  return heads_in_batch(queries) * steps_in(queries) * divide_up(steps_in(keys), 2);
}

}  // namespace tn

// Scaled dot-product attention.
#include <cmath>
#include <limits>

#include "array/compute.h"
#include "array/view.h"
#include "autograd/composite.h"
#include "autograd/conversions.h"
#include "dispatch/precision.h"
#include "dispatch/registry.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/shapes.h"
#include "ops/nn/attention_in_ops.h"
#include "ops/random/draws.h"

namespace tn {
namespace {

void check_attention_shapes(const Dims& queries, const Dims& keys, const Dims& values) {
  const int rank = queries.size();
  const auto check = [&](bool holds, const char* rule) {
    require(holds, rule, ": query is ", queries, ", key is ", keys, ", value is ", values);
  };
  check(rank >= 2 && keys.size() == rank && values.size() == rank,
        "needs three arrays of (..., heads, steps, width), with the same rank");
  check(queries.back() == keys.back(), "the widths of query and key differ");
  check(with_size(keys, rank - 1, 0) == with_size(values, rank - 1, 0),
        "key and value may differ only in width");
  if (rank == 2) return;
  check(std::ranges::equal(Ints(queries).first(rank - 3), Ints(keys).first(rank - 3)),
        "the batch sizes differ");
  const int64_t heads = queries[rank - 3];
  check(heads == keys[rank - 3] || (keys[rank - 3] > 0 && heads % keys[rank - 3] == 0),
        "the heads of key must divide those of query");
}

// What is added to the scores, in their shape.
Value additive_mask(const Value& mask, const Dims& scores, DType dtype) {
  if (!mask.defined()) return mask;
  require(mask.dtype == DType::kBool || is_floating(mask.dtype),
          "mask must be bool or floating, but is ", mask.dtype);
  require(broadcasts_to(mask.shape, scores), "mask is ", mask.shape,
          ", which does not broadcast to the scores' shape ", scores);
  if (mask.dtype != DType::kBool) return broadcast(mask, scores);
  const Tensor zero = full({}, 0, compute_type(dtype), mask.backend());
  return view::broadcast(
      where(view::without_repeats(mask), zero, -std::numeric_limits<double>::infinity()), scores);
}

Value attend(Values inputs, const AttentionSettings& settings, DType dtype) {
  const auto composite = [=](Values given) {
    return astype(attention_in_ops(given, settings, dtype), dtype);
  };
  if (inputs[0].size() == 0 || inputs[2].size() == 0) return composite(inputs);
  const family::Attend call{{inputs[0], inputs[1], inputs[2], inputs[3], settings}, dtype};
  Backend& device = inputs[0].backend();
  Attended result;
  if (device.offers(call)) {
    result = device.run(call);
  } else {
    const Value plain[] = {inputs[0].untracked(), inputs[1].untracked(), inputs[2].untracked(),
                           inputs[3].untracked()};
    result.y = composite(plain);
  }
  const Value normalizers = std::move(result.normalizers);
  const auto backward = [settings](Backward& back) {
    const Value kept = back.input(4);
    if (!kept.defined() || back.needs(3)) return differentiate_attention_in_blocks(back, settings);
    auto [of_queries, of_keys, of_values] = kept.backend().run(
        family::AttendGrad{back.grad,
                           back.result(),
                           kept,
                           {back.input(0), back.input(1), back.input(2), back.input(3), settings}});
    back.set(0, Value(std::move(of_queries)));
    back.set(1, Value(std::move(of_keys)));
    back.set(2, Value(std::move(of_values)));
  };
  return record(
      std::move(result.y),
      {saved(inputs[0]), saved(inputs[1]), saved(inputs[2]), saved(inputs[3]), saved(normalizers)},
      fused_or_composite(backward, composite), Saves::kResult);
}

Value attention(const Value& query, const Value& key, const Value& value, const Value& mask,
                bool causal, std::optional<double> scale, double dropout, int64_t causal_offset,
                Generator& generator) {
  const DType dtype = floating_dtype({&query, &key, &value});
  check_attention_shapes(query.shape, key.shape, value.shape);
  check_probability("dropout", dropout);
  require(causal || causal_offset == 0, "causal_offset is ", causal_offset,
          ", but means nothing unless causal is true");
  const int step_axis = query.rank() - 2;
  const int64_t keys = key.shape[step_axis];
  const Dims scores = with_size(query.shape, step_axis + 1, keys);
  check_shape(scores);
  const Value inputs[] = {query, key, value, additive_mask(mask, scores, dtype)};
  AttentionSettings settings{
      scale.value_or(1 / std::sqrt(static_cast<double>(std::max<int64_t>(query.shape.back(), 1)))),
      causal ? std::clamp(causal_offset, -query.shape[step_axis], keys) : keys, dropout};
  settings.may_round_weights = MixedPrecisionScope::is_on();
  if (dropout > 0) settings.draws = generator.advance(attention_draws(query.shape, key.shape));
  return attend(inputs, settings, dtype);
}

const OpDefinitions kAttentionOps([](Registry& registry) {
  registry.define(
      "attention(query, key, value, mask=none, causal=false, scale=none, dropout=0, "
      "causal_offset=0, generator=none)",
      attention, kDifferentiable,
      "softmax(query key^T * scale + mask) value, for arrays of (..., heads, steps, width). The "
      "scale is 1 / sqrt(width) by default. Several heads of query in a row may share one of key "
      "and value. The mask broadcasts to (..., heads, queries, keys); a bool one is true where a "
      "key may be seen. If causal, query i sees the keys up to i + causal_offset, so the offset is "
      "the length of a cache. A query that sees no key gives zeros. dropout acts on the softmax. "
      "Memory grows with the steps and not their square, unless the mask needs a gradient or the "
      "gradient is itself differentiated.");
});

}  // namespace
}  // namespace tn

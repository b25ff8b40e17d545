// ONNX's operators for attention.
#include <cmath>
#include <limits>

#include "graph/onnx/ops/heads.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

// A mask that is too short hides the keys past its end.
void add_mask(Attention& attention, const Array& mask, int64_t keys) {
  const bool is_bool = mask.dtype() == DType::kBool;
  const int64_t missing = mask.rank() == 0 ? 0 : std::max<int64_t>(keys - mask.size(-1), 0);
  const Scalar hidden = is_bool ? Scalar(false) : -std::numeric_limits<double>::infinity();
  const Array whole = missing == 0 ? mask : op<"pad">(mask, 0, missing, "constant", hidden);
  is_bool ? attention.allow_only(whole) : attention.add_bias(whole);
}

Arrays attend(const Call& call) {
  const bool is_merged = call[0].rank() == 3;
  const auto heads = [&](size_t input, const char* count) {
    return is_merged ? split_heads(call[input], call.integer(count)) : call[input];
  };
  const Array queries = heads(0, "q_num_heads");
  const Array keys = after_past(call.optional(4), heads(1, "kv_num_heads"));
  const Array values = after_past(call.optional(5), heads(2, "kv_num_heads"));
  Attention attention{call.real("scale", 1 / std::sqrt(queries.size(3))), call.real("softcap", 0)};
  if (call.wants(3)) attention.kept_stage = call.integer("qk_matmul_output_mode", 0);
  if (call.has_input(3)) add_mask(attention, call[3], keys.size(2));

  Array offsets = vector_of(Dims{call.has_input(4) ? call[4].size(2) : 0});
  if (call.has_input(6)) {
    offsets = call[6] - queries.size(2);
    attention.allow_only(positions(keys.size(2), call.device()) < along_axis(call[6], 0, 4));
  }
  const int64_t left = call.integer("left_window_size", -1);
  const int64_t right = call.flag("is_causal") ? 0 : call.integer("right_window_size", -1);
  if (left >= 0 || right >= 0) {
    attention.allow_only(
        in_window(queries.size(2), keys.size(2), offsets, left, right, call.device()));
  }
  const Arrays results = attention.apply(queries, keys, values);
  return {is_merged ? merge_heads(results[0]) : results[0], keys, values, results[1]};
}

Array rotary_embedding(const Call& call) {
  const bool is_merged = call[0].rank() == 3;
  const Array x = is_merged ? split_heads(call[0], call.integer("num_heads")) : call[0];
  const int64_t turned = call.integer("rotary_embedding_dim", 0);
  const auto angles = [&](size_t input) {
    const Array rows = call.has_input(3) ? op<"embedding">(call[3], call[input]) : call[input];
    return slice_axis(rows, -1, 0, (turned > 0 ? turned : x.size(3)) / 2);
  };
  const Array y = rotate_heads(x, angles(1), angles(2), call.flag("interleaved"));
  return is_merged ? merge_heads(y) : y;
}

// Each head keeps a matrix, to which every step adds the outer product of its key and value.
Arrays linear_attention(const Call& call) {
  const DType dtype = call[0].dtype();
  const int64_t key_heads = call.integer("kv_num_heads");
  const int64_t heads =
      call.integer("v_num_heads", 0) > 0 ? call.integer("v_num_heads") : key_heads;
  const auto unpacked = [&](size_t input, int64_t count) {
    return split_heads(cast(call[input], DType::kFloat32), count);
  };
  Array queries = unpacked(0, call.integer("q_num_heads"));
  Array keys = unpacked(1, key_heads);
  const Array values = unpacked(2, heads);
  if (heads != key_heads) {
    queries = op<"repeat">(queries, heads / key_heads, 1);
    keys = op<"repeat">(keys, heads / key_heads, 1);
  }
  const std::string_view rule = call.text("update_rule", "gated_delta");
  require(rule == "linear" || rule == "gated" || rule == "delta" || rule == "gated_delta",
          "unknown update_rule ", in_quotes(rule));
  const Array decay = rule.starts_with("gated") ? op<"exp">(unpacked(4, heads)) : Array();
  const Array rate = rule.ends_with("delta") ? unpacked(5, call[5].size(2)) : Array();
  const int64_t batch = queries.size(0);
  const int64_t width = keys.size(3);
  const double scale = call.real("scale", 0) != 0 ? call.real("scale") : 1 / std::sqrt(width);

  Array state = call.has_input(3) ? cast(call[3], DType::kFloat32)
                                  : zeros_like(values, {batch, heads, width, values.size(3)});
  Arrays outputs{zeros_like(values, {batch, queries.size(1), 0, values.size(3)})};
  Arrays states{zeros_like(values, {batch, 0, heads, width, values.size(3)})};
  for (int64_t time = 0; time < queries.size(2); ++time) {
    const auto row = [&](const Array& x) { return slice_axis(x, 2, time, time + 1); };
    if (decay.defined()) state = state * swap_axes(row(decay), 2, 3);
    Array change = row(values);
    if (rate.defined()) change = row(rate) * (change - op<"matmul">(row(keys), state));
    state = state + swap_axes(row(keys), 2, 3) * change;
    const Array read = op<"matmul">(reshape(row(queries), {batch, heads, -1, width}), state);
    outputs.push_back(reshape(read, {batch, queries.size(1), 1, values.size(3)}) * scale);
    if (call.wants(2)) states.push_back(unsqueeze(state, 1));
  }
  const DType state_dtype = call.has_input(3) ? call[3].dtype() : dtype;
  return {cast(merge_heads(op<"concatenate">(outputs, 2)), dtype), cast(state, state_dtype),
          cast(op<"concatenate">(states, 1), state_dtype)};
}

const OperatorDefinitions kAttention("", [](Operators& onnx) {
  onnx.define("Attention", attend);
  onnx.define("RotaryEmbedding", rotary_embedding);
  onnx.define("LinearAttention", linear_attention);
});

}  // namespace
}  // namespace tn::graph::onnx

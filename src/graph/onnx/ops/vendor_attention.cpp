// The attention operators that ONNX Runtime's optimiser and model builder write.
#include <cmath>

#include "graph/layers.h"
#include "graph/onnx/ops/caches.h"
#include "graph/onnx/ops/heads.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

double scale_of(const Call& call, const Array& queries) {
  return call.real("scale", 0) != 0 ? call.real("scale") : 1 / std::sqrt(queries.size(3));
}

// A mask is a length for each sequence, those and then a start for each, or ones and zeros.
Array visible_keys(const Array& mask, int64_t batch, int64_t keys, Device device) {
  if (mask.rank() == 2) return reshape(mask > 0, {mask.size(0), 1, 1, mask.size(1)});
  if (mask.rank() == 3) return unsqueeze(mask > 0, 1);
  if (mask.rank() != 1 || (mask.size() != batch && mask.size() != 2 * batch)) {
    fail(ErrorKind::kUnsupported, "Tenon takes no mask of shape ", mask.shape());
  }
  const Array places = positions(keys, device);
  Array before_end = places < along_axis(slice_axis(mask, 0, 0, batch), 0, 4);
  if (mask.size() == batch) return before_end;
  return before_end & (places >= along_axis(slice_axis(mask, 0, batch, INT64_MAX), 0, 4));
}

Array attend_with_mask(const Call& call, const Array& queries, const Array& keys,
                       const Array& values, const Array& mask, const Array& bias) {
  Attention attention{.scale = scale_of(call, queries), .bias = bias};
  const int64_t steps = keys.size(2);
  if (mask.defined()) {
    const Array visible = visible_keys(mask, queries.size(0), steps, call.device());
    attention.add_bias(where(visible, 0.0, call.real("mask_filter_value", -10000)));
  }
  if (call.flag("unidirectional")) {
    const Array past = vector_of(Dims{std::max<int64_t>(steps - queries.size(2), 0)});
    attention.allow_only(in_window(queries.size(2), steps, past, -1, 0, call.device()));
  }
  return merge_heads(attention.apply(queries, keys, values)[0]);
}

Arrays projected_attention(const Call& call) {
  const Array packed = biased_product(call[0], call[1], call.optional(2));
  Arrays parts =
      split_sizes(packed, -1, call.integers("qkv_hidden_sizes", IntList(3, packed.size(-1) / 3)));
  require(parts.size() == 3, "qkv_hidden_sizes must have three entries");
  for (Array& part : parts) part = split_heads(part, call.integer("num_heads"));
  for (int i = 1; i < 3 && call.has_input(4); ++i) {
    parts[i] = after_past(select(call[4], 0, i - 1), parts[i]);
  }
  const Array y =
      attend_with_mask(call, parts[0], parts[1], parts[2], call.optional(3), call.optional(5));
  return {y, call.wants(1) ? op<"stack">(Arrays{parts[1], parts[2]}) : Array()};
}

Arrays multi_head_attention(const Call& call) {
  std::array<Array, 3> parts;
  int64_t bias_start = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    // Keys and values that come already split, as from an encoder, have had their bias.
    parts[i] = call[i];
    if (i > 0 && parts[i].rank() == 4) continue;
    const int64_t width = parts[i].size(2);
    if (call.has_input(3))
      parts[i] = parts[i] + slice_axis(call[3], 0, bias_start, bias_start + width);
    bias_start += width;
    parts[i] = split_heads(parts[i], call.integer("num_heads"));
  }
  const Array keys = after_past(call.optional(6), parts[1]);
  const Array values = after_past(call.optional(7), parts[2]);
  return {attend_with_mask(call, parts[0], keys, values, call.optional(4), call.optional(5)), keys,
          values};
}

// `starts` has the place of the first step, for each sequence or for all.
Array steps_from(const Array& starts, int64_t steps) {
  return along_axis(starts, 0, 2) + positions(steps, starts.device());
}

Array rotate(const Array& x, const Array& places, const Array& cos, const Array& sin,
             bool interleaved) {
  return rotate_heads(x, op<"embedding">(places, cos), op<"embedding">(places, sin), interleaved);
}

Arrays group_query_attention(const Call& call) {
  if (call.integer("smooth_softmax", 0) == 1) {
    fail(ErrorKind::kUnsupported, "Tenon does not have smooth_softmax");
  }
  const IntList heads{call.integer("num_heads"), call.integer("kv_num_heads"),
                      call.integer("kv_num_heads")};
  check_shape(heads);
  Arrays parts;
  if (call.has_input(1)) {
    for (size_t i = 0; i < heads.size(); ++i) parts.push_back(split_heads(call[i], heads[i]));
  } else {
    parts = split_sizes(split_heads(call[0], heads[0] + heads[1] + heads[2]), 1, heads);
  }
  const int64_t steps = parts[0].size(2);
  const int64_t total = call[6].integer();
  const Array lengths = cast(reshape(call[5], {parts[0].size(0)}), DType::kInt64) + 1;
  // A first prompt is padded on the right, and later steps follow what each sequence has.
  const Array starts = steps == total ? vector_of(Dims{0}) : lengths - steps;
  for (int i = 0; i < 2 && call.flag("do_rotary"); ++i) {
    parts[i] = rotate(parts[i], steps_from(starts, steps), call[7], call[8],
                      call.flag("rotary_interleaved"));
  }
  for (size_t i = 1; i < 3; ++i) {
    const Array past = call.has_input(i + 2) ? call[i + 2] : slice_axis(parts[i], 2, 0, 0);
    const int64_t growth = std::max(total, past.size(2)) - past.size(2);
    const Array room = op<"pad">(past, Dims{0, 0}, Dims{growth, 0});
    parts[i] = write_steps(room, parts[i], starts, 2, false);
  }
  const int64_t keys = parts[1].size(2);
  const int64_t window = call.integer("local_window_size", -1);
  Attention attention{scale_of(call, parts[0]), call.real("softcap", 0)};
  attention.allow_only(
      in_window(steps, keys, starts, window > 0 ? window - 1 : -1, 0, call.device()));
  attention.allow_only(positions(keys, call.device()) < along_axis(lengths, 0, 4));
  return {merge_heads(attention.apply(parts[0], parts[1], parts[2])[0]), parts[1], parts[2]};
}

Array vendor_rotary_embedding(const Call& call) {
  const bool is_merged = call[0].rank() == 3;
  int64_t heads = call.integer("num_heads", 0);
  if (is_merged && heads == 0) heads = call[0].size(2) / std::max<int64_t>(2 * call[2].size(1), 1);
  const Array x = is_merged ? split_heads(call[0], heads) : call[0];
  const Array places = call[1].rank() == 2 ? call[1] : steps_from(call[1], x.size(2));
  const int64_t turned = call.integer("rotary_embedding_dim", 0);
  const int64_t angles = (turned > 0 ? turned : x.size(3)) / 2;
  const Array y = rotate(x, places, slice_axis(call[2], 1, 0, angles),
                         slice_axis(call[3], 1, 0, angles), call.flag("interleaved"));
  return is_merged ? merge_heads(y) : y;
}

const OperatorDefinitions kVendorAttention("com.microsoft", [](Operators& vendor) {
  vendor.define("Attention", projected_attention);
  vendor.define("MultiHeadAttention", multi_head_attention);
  vendor.define("GroupQueryAttention", group_query_attention);
  vendor.define("RotaryEmbedding", vendor_rotary_embedding);
});

}  // namespace
}  // namespace tn::graph::onnx

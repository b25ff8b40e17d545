// DequantizePacked, for GGUF's block formats. A block holds small codes and the scales of their
// runs. The seven formats whose codes name the points of a lattice are not offered.
#include <algorithm>

#include "graph/onnx/ops/bits.h"
#include "graph/onnx/proto.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

Array joined_rows(const Arrays& parts) { return op<"concatenate">(parts, 1); }
Array field_of(const Array& x, int64_t shift, int64_t mask) {
  return op<"bitwise_and">(op<"right_shift">(x, shift), mask);
}

// All the blocks of an array, as (blocks, bytes). What it gives is (blocks, some number).
class Blocks {
 public:
  explicit Blocks(Array rows) : rows_(std::move(rows)) {}

  Array bytes(int64_t at, int64_t count) const { return slice_axis(rows_, 1, at, at + count); }
  Array signed_bytes(int64_t at, int64_t count) const {
    return cast(reinterpreted(bytes(at, count), DType::kInt8), DType::kFloat32);
  }
  Array half(int64_t at) const { return number(at, DType::kUint16, DType::kFloat16); }
  Array single(int64_t at) const { return number(at, DType::kUint32, DType::kFloat32); }

  // Codes of `width` bits. A run of bytes holds its first codes in the low bits of each byte, the
  // next ones above those, and so on.
  Array codes(int64_t at, int64_t count, int64_t width, int64_t run) const {
    const Array runs = reshape(bytes(at, count), {rows_.size(0), count / run, run});
    return as_rows(swap_axes(bit_fields(runs, width, 8 / width), 2, 3));
  }

  // Each byte is a fraction of 256, whose first `digits` digits in base 3 are codes.
  Array trits(int64_t at, int64_t count, int64_t digits) const {
    const Array powers = cast(op<"power">(3, positions(digits, Device::cpu())), DType::kUint8);
    const Array fractions = unsqueeze(bytes(at, count), 1) * unsqueeze(powers, 1);
    return op<"floor">(as_rows(fractions) * (3.0 / 256));
  }

 private:
  Array as_rows(const Array& x) const {
    return reshape(cast(x, DType::kFloat32), {rows_.size(0), -1});
  }
  Array number(int64_t at, DType word, DType dtype) const {
    return as_rows(reinterpreted(cast(from_digits(bytes(at, size_of(word)), 256), word), dtype));
  }

  Array rows_;
};

// Each of the scales serves an equal run of the codes, and so does each of the shifts.
Array scaled_codes(const Array& codes, const Array& scales, const Array& shifts = {}) {
  const Array y = reshape(codes, {codes.size(0), scales.size(1), -1}) * unsqueeze(scales, 2);
  return shifts.defined() ? y + unsqueeze(shifts, 2) : y;
}

Array looked_up(const RealList& table, const Array& codes) {
  return op<"take">(vector_of(table, DType::kFloat32), codes);
}

Array uneven_levels(const Array& codes) {
  return looked_up({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113},
                   codes);
}

// Twice the value of each 4-bit float.
Array doubled_floats(const Array& codes) {
  return looked_up({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}, codes);
}

Array powers_of_two(const Array& exponents) {
  return cast(op<"power">(2.0, cast(exponents, DType::kFloat64)), DType::kFloat32);
}

Array five_bit_codes(const Blocks& b, int64_t at) {
  return b.codes(at + 4, 16, 4, 16) + b.codes(at, 4, 1, 1) * 16;
}

// Eight scales and eight shifts of six bits. The last four of each are spread over two bytes.
Array with_six_bit_scales(const Blocks& b, const Array& codes) {
  const auto eight = [&](int64_t at, int64_t nibble) {
    const Array first = b.bytes(at, 4);
    const Array last = field_of(b.bytes(12, 4), 4 * nibble, 15) + field_of(first, 6, 3) * 16;
    return joined_rows({field_of(first, 0, 63), last});
  };
  return scaled_codes(codes, b.half(0) * eight(4, 0), -b.half(2) * eight(8, 1));
}

Array q2_k(const Blocks& b) {
  return scaled_codes(b.codes(16, 64, 2, 32), b.half(80) * field_of(b.bytes(0, 16), 0, 15),
                      -b.half(82) * field_of(b.bytes(0, 16), 4, 15));
}

Array q3_k(const Blocks& b) {
  return scaled_codes(b.codes(32, 64, 2, 32) + b.codes(0, 32, 1, 32) * 4 - 4,
                      b.half(108) * (b.codes(96, 8, 4, 8) + b.codes(104, 4, 2, 4) * 16 - 32));
}

Array q6_k(const Blocks& b) {
  return scaled_codes(b.codes(0, 128, 4, 64) + b.codes(128, 64, 2, 32) * 16 - 32,
                      b.half(208) * b.signed_bytes(192, 16));
}

Array iq4_xs(const Blocks& b) {
  return scaled_codes(uneven_levels(b.codes(8, 128, 4, 16)),
                      b.half(0) * (b.codes(4, 4, 4, 1) + b.codes(2, 2, 2, 1) * 16 - 32));
}

Array tq1_0(const Blocks& b) {
  return (joined_rows({b.trits(0, 32, 5), b.trits(32, 16, 5), b.trits(48, 4, 4)}) - 1) * b.half(52);
}

Array mxfp4(const Blocks& b) {
  return doubled_floats(b.codes(1, 16, 4, 16)) * powers_of_two(b.bytes(0, 1) - 128.0);
}

// The scales are 8-bit floats without a sign, whose NaN counts as 0.
Array nvfp4(const Blocks& b) {
  const Array stored = b.bytes(0, 4);
  const Array exponent = field_of(stored, 3, 15);
  const Array halves = (field_of(stored, 0, 7) + op<"sign">(exponent) * 8) *
                       powers_of_two(op<"maximum">(exponent, 1) - 11.0);
  return scaled_codes(doubled_floats(b.codes(4, 32, 4, 8)),
                      where(op<"equal">(stored, 127), 0, halves));
}

struct Format {
  std::string_view name;
  int64_t elements;
  int64_t bytes;
  Array (*decode)(const Blocks&);
};

using B = const Blocks&;
constexpr Format kFormats[] = {
    {"gguf:q1_0", 128, 18, [](B b) { return (b.codes(2, 16, 1, 1) * 2 - 1) * b.half(0); }},
    {"gguf:q2_0", 64, 18, [](B b) { return (b.codes(2, 16, 2, 1) - 1) * b.half(0); }},
    {"gguf:q4_0", 32, 18, [](B b) { return (b.codes(2, 16, 4, 16) - 8) * b.half(0); }},
    {"gguf:q4_1", 32, 20, [](B b) { return b.codes(4, 16, 4, 16) * b.half(0) + b.half(2); }},
    {"gguf:q5_0", 32, 22, [](B b) { return (five_bit_codes(b, 2) - 16) * b.half(0); }},
    {"gguf:q5_1", 32, 24, [](B b) { return five_bit_codes(b, 4) * b.half(0) + b.half(2); }},
    {"gguf:q8_0", 32, 34, [](B b) { return b.signed_bytes(2, 32) * b.half(0); }},
    {"gguf:q8_1", 32, 36, [](B b) { return b.signed_bytes(4, 32) * b.half(0); }},
    {"gguf:q2_k", 256, 84, q2_k},
    {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_k", 256, 144, [](B b) { return with_six_bit_scales(b, b.codes(16, 128, 4, 32)); }},
    {"gguf:q5_k", 256, 176,
     [](B b) {
       return with_six_bit_scales(b, b.codes(48, 128, 4, 32) + b.codes(16, 32, 1, 32) * 16);
     }},
    {"gguf:q6_k", 256, 210, q6_k},
    {"gguf:q8_k", 256, 292, [](B b) { return b.signed_bytes(4, 256) * b.single(0); }},
    {"gguf:iq4_nl", 32, 18, [](B b) { return uneven_levels(b.codes(2, 16, 4, 16)) * b.half(0); }},
    {"gguf:iq4_xs", 256, 136, iq4_xs},
    {"gguf:tq1_0", 256, 54, tq1_0},
    {"gguf:tq2_0", 256, 66, [](B b) { return (b.codes(0, 64, 2, 32) - 1) * b.half(64); }},
    {"gguf:mxfp4", 32, 17, mxfp4},
    {"gguf:nvfp4", 64, 36, nvfp4},
};

Array dequantize_packed(const Call& call) {
  const Array& x = call[0];
  const std::string_view name = call.text("format");
  const Format* format = std::ranges::find(kFormats, name, &Format::name);
  if (format == std::end(kFormats)) {
    fail(ErrorKind::kUnsupported, "Tenon lacks the format \"", name, "\"");
  }
  const Dims shape = to_shape(call.integers("shape"));
  const DType dtype = dtype_of(call.integer("output_dtype", 1));
  const int64_t count = element_count(shape) / format->elements;
  require(!shape.empty() && shape.back() % format->elements == 0 && x.dtype() == DType::kUint8 &&
              x.shape() == Dims{count * format->bytes},
          "the shape ", shape, " does not match ", x.dtype(), " of ", x.shape(), ", in blocks of ",
          format->elements, " elements and ", format->bytes, " bytes");
  if (count == 0) return op<"zeros">(shape, dtype, x.device());
  return cast(reshape(format->decode(Blocks(reshape(x, {count, format->bytes}))), shape), dtype);
}

const OperatorDefinitions kPackedBlocks("", [](Operators& onnx) {
  onnx.define("DequantizePacked", dequantize_packed);
});

}  // namespace
}  // namespace tn::graph::onnx

// Operators on the bits of integers, and the packing of small codes into words.
#include "graph/onnx/ops/bits.h"

#include <bit>

#include "graph/onnx/proto.h"
#include "graph/operator.h"

namespace tn::graph::onnx {
namespace {

Array powers_of(int64_t radix, int64_t count) {
  return op<"power">(radix, positions(count, Device::cpu()));
}

}  // namespace

Array reinterpreted(const Array& x, DType dtype) {
  require(size_of(x.dtype()) == size_of(dtype), x.dtype(), " and ", dtype, " differ in size");
  // A bool must hold 0 or 1.
  if (dtype == DType::kBool) return cast(x, dtype);
  Value same = x.variable()->snapshot(false);
  same.dtype = dtype;
  return Array(std::move(same));
}

Array bit_fields(const Array& x, int64_t width, int64_t count) {
  const Array shifts = op<"arange">(0, width * count, width, x.dtype());
  return op<"bitwise_and">(op<"right_shift">(unsqueeze(x, -1), shifts), (1 << width) - 1);
}

Array from_digits(const Array& digits, int64_t radix) {
  return op<"sum">(digits * powers_of(radix, digits.size(-1)), -1);
}

namespace {

Array bit_shift(const Call& call) {
  const std::string_view direction = call.text("direction");
  if (direction == "LEFT") return op<"left_shift">(call[0], call[1]);
  require(direction == "RIGHT", "direction is \"", direction, "\", but must be LEFT or RIGHT");
  return op<"right_shift">(call[0], call[1]);
}

// Codes are the digits of groups, and the groups' bits follow one another through the words.
struct Packing {
  explicit Packing(const Call& call) {
    if (call.has("bits")) {
      const int64_t bits = call.integer("bits");
      require(bits >= 1 && bits <= 8 && !call.has("radix"),
              "bits must be from 1 to 8 and come without a radix, but is ", bits);
      radix = int64_t{1} << bits;
    } else {
      radix = call.integer("radix");
      group_size = call.integer("group_size");
    }
    require(radix >= 2 && radix <= 256 && group_size >= 1, "there cannot be groups of ", group_size,
            " with a radix of ", radix);
    uint64_t values = 1;
    for (int64_t i = 0; i < group_size; ++i, values *= radix) {
      require(values <= static_cast<uint64_t>(INT64_MAX / radix), "groups of ", group_size,
              " with a radix of ", radix, " do not fit int64");
    }
    group_bits = static_cast<int64_t>(std::bit_width(values - 1));
  }

  int64_t radix;
  int64_t group_size = 1;
  int64_t group_bits;
};

int64_t bits_in_word(DType dtype) {
  require(dtype == DType::kUint8 || dtype == DType::kUint32,
          "words must be uint8 or uint32, but are ", dtype);
  return 8 * size_of(dtype);
}

// Splits the last axis into runs of `length`, and fills up the last of them with zeros.
Array in_runs(const Array& x, int64_t length) {
  const int64_t runs = divide_up(x.size(-1), length);
  return reshape(op<"pad">(x, 0, runs * length - x.size(-1)),
                 joined(sizes_between(x.shape(), 0, x.rank() - 1), Dims{runs, length}));
}

// Undoes that, and keeps the first `count` elements.
Array from_runs(const Array& runs, int64_t count = INT64_MAX) {
  Dims shape = sizes_between(runs.shape(), 0, runs.rank() - 1);
  shape.back() *= runs.size(-1);
  return slice_axis(reshape(runs, shape), -1, 0, count);
}

Array pack(const Call& call) {
  const Packing packing(call);
  const int64_t axis = call.integer("axis", -1);
  const DType word = dtype_of(call.integer("output_type", 2));
  const Array codes = cast(move_axis(call[0], axis, -1), DType::kUint8);
  const Array groups = from_digits(in_runs(codes, packing.group_size), packing.radix);
  const Array bits = from_runs(bit_fields(groups, 1, packing.group_bits));
  return move_axis(cast(from_digits(in_runs(bits, bits_in_word(word)), 2), word), -1, axis);
}

Array unpack(const Call& call) {
  const Packing packing(call);
  const int64_t axis = call.integer("axis", -1);
  const int64_t word_bits = bits_in_word(call[0].dtype());
  const Array bits = from_runs(bit_fields(move_axis(call[0], axis, -1), 1, word_bits));
  const int64_t count = call[1].integer();
  require(count >= 0 && count <= bits.size(-1), "count is ", count, ", but there are ",
          bits.size(-1), " bits in a row");
  const int64_t used = divide_up(count, packing.group_size) * packing.group_bits;
  require(round_up(used, word_bits) == bits.size(-1), count, " codes take ", used,
          " bits, but there are ", bits.size(-1), " in a row");
  const Array groups = from_digits(in_runs(slice_axis(bits, -1, 0, used), packing.group_bits), 2);
  const Array shifted =
      op<"trunc_divide">(unsqueeze(groups, -1), powers_of(packing.radix, packing.group_size));
  const Array codes = cast(op<"fmod">(shifted, packing.radix), DType::kUint8);
  return move_axis(from_runs(codes, count), -1, axis);
}

const OperatorDefinitions kBits("", [](Operators& onnx) {
  onnx.define_binary("BitwiseAnd", "bitwise_and");
  onnx.define_binary("BitwiseOr", "bitwise_or");
  onnx.define_binary("BitwiseXor", "bitwise_xor");
  onnx.define_unary("BitwiseNot", "bitwise_not");
  onnx.define("BitShift", bit_shift);
  onnx.define("BitCast", [](const Call& call) {
    return reinterpreted(call[0], dtype_of(call.integer("to")));
  });
  onnx.define("Pack", pack);
  onnx.define("Unpack", unpack);
});

}  // namespace
}  // namespace tn::graph::onnx

#include "cpu/convert.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "cpu/simd/block_kernels.h"
#include "math/elements.h"
#include "math/pointwise.h"

namespace tn::cpu {
namespace {

using math::converted;

// A shorter row is not worth looking for a block converter.
constexpr int64_t kLongRow = 32;

template <class T>
constexpr auto kDTypeOf = static_cast<DType>(math::position_in<T>(math::Elements{}));

// Pointwise ops and reductions convert to and from these, and little else is converted.
template <class T>
constexpr bool kIsCommon =
    math::kIsReal<T> || std::is_same_v<T, long long> || std::is_same_v<T, int>;
template <class T>
constexpr bool kIsByte = std::is_same_v<T, unsigned char> || std::is_same_v<T, math::Bool>;

template <class Bits>
[[gnu::noinline]] void fill_bits(void* to, int64_t count, Bits bits) {
  if (bits == 0) {
    std::memset(to, 0, count * sizeof(Bits));
    return;
  }
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(static_cast<std::byte*>(to) + i * sizeof(Bits), &bits, sizeof(Bits));
}

template <class T>
void fill_elements(T* to, int64_t count, T value) {
  using Bits =
      std::conditional_t<sizeof(T) <= 2, std::conditional_t<sizeof(T) == 1, uint8_t, uint16_t>,
                         std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
  fill_bits(to, count, std::bit_cast<Bits>(value));
}

// Above about 2 KB, memcpy uses an instruction that is several times slower on AMD's processors if
// the target lies just past the source within a page, as it does when a row is shifted.
[[gnu::noinline]] void copy_row(void* to, const void* from, int64_t bytes) {
  const uintptr_t gap =
      (reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from)) % 4096;
  const int64_t piece = gap > 0 && gap < 64 ? 2048 : bytes;
  for (int64_t done = 0; done < bytes; done += piece) {
    std::memcpy(static_cast<std::byte*>(to) + done, static_cast<const std::byte*>(from) + done,
                std::min(piece, bytes - done));
  }
}

template <class To, class From>
void convert_row(void* target, int64_t to_stride, const void* source, int64_t from_stride,
                 int64_t count) {
  auto* to = static_cast<To*>(target);
  const auto* from = static_cast<const From*>(source);
  if (to_stride == 1 && from_stride == 0) return fill_elements(to, count, converted<To>(*from));
  int64_t i = 0;
  if (to_stride == 1 && from_stride == 1) {
    if constexpr (std::is_same_v<To, From>)
      return copy_row(to, from, count * size_of(kDTypeOf<To>));
    const BlockConverter blocks =
        count < kLongRow ? nullptr : block_converter(kDTypeOf<To>, kDTypeOf<From>);
    if (blocks != nullptr) i = blocks(to, from, count);
    for (; i < count; ++i) to[i] = converted<To>(from[i]);
  }
  if constexpr (std::is_same_v<To, float> && std::is_same_v<From, float>) {
    // One part of complex numbers.
    if (to_stride == 1 && from_stride == 2) {
      for (; i < count; ++i) to[i] = from[2 * i];
    }
  }
  for (; i < count; ++i) to[i * to_stride] = converted<To>(from[i * from_stride]);
}

// By way of int64 or float64, which changes no result and keeps the library small.
[[gnu::noinline]] void convert_in_two_steps(void* to, int64_t to_stride, const void* from,
                                            int64_t from_stride, int64_t count, DType to_dtype,
                                            DType from_dtype) {
  constexpr int64_t kChunk = 256;
  const DType wide =
      is_inexact(to_dtype) || is_inexact(from_dtype) ? DType::kFloat64 : DType::kInt64;
  alignas(8) std::byte buffer[8 * kChunk];
  for (int64_t done = 0; done < count; done += kChunk) {
    const int64_t length = std::min(kChunk, count - done);
    converter(wide, from_dtype)(
        buffer, 1, static_cast<const std::byte*>(from) + done * from_stride * size_of(from_dtype),
        from_stride, length);
    converter(to_dtype, wide)(static_cast<std::byte*>(to) + done * to_stride * size_of(to_dtype),
                              to_stride, buffer, 1, length);
  }
}

template <DType kTo, DType kFrom>
void convert_rare(void* to, int64_t to_stride, const void* from, int64_t from_stride,
                  int64_t count) {
  convert_in_two_steps(to, to_stride, from, from_stride, count, kTo, kFrom);
}

template <class To, class From>
constexpr Converter converter_of() {
  if constexpr (std::is_same_v<To, From> || kIsCommon<To> || kIsCommon<From> ||
                (kIsByte<To> && kIsByte<From>)) {
    return convert_row<To, From>;
  } else {
    return convert_rare<kDTypeOf<To>, kDTypeOf<From>>;
  }
}

template <class To, class... From>
constexpr auto converters_to(math::List<From...> /*elements*/) {
  return std::array<Converter, sizeof...(From)>{converter_of<To, From>()...};
}

template <class... To>
constexpr auto all_converters(math::List<To...> elements) {
  return std::array{converters_to<To>(elements)...};
}

constexpr auto kConverters = all_converters(math::Elements{});
static_assert(kConverters.size() == kDTypes.size());

}  // namespace

Converter converter(DType to, DType from) {
  return kConverters[static_cast<size_t>(to)][static_cast<size_t>(from)];
}

void fill_row(void* to, DType dtype, int64_t stride, Scalar value, int64_t count) {
  if (value.is_floating()) {
    const double real = value.real();
    converter(dtype, DType::kFloat64)(to, stride, &real, 0, count);
  } else {
    const int64_t integer = value.integer();
    converter(dtype, DType::kInt64)(to, stride, &integer, 0, count);
  }
}

}  // namespace tn::cpu

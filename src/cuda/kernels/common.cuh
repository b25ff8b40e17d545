// What every kernel uses. The host has put kDType, kChoice and kPart before this: see programs.h.
#pragma once

#include "cuda/kernels/params.h"
#include "math/elements.h"

// A card converts float16 in one instruction. NVRTC has this macro from 11.5 on, and the
// simulator, which cannot run PTX, lacks it.
#ifdef __CUDA_ARCH_LIST__
template <>
__forceinline__ float tn::math::converted<float, tn::math::Float16>(Float16 element) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(static_cast<unsigned short>(element)));
  return wide;
}

template <>
__forceinline__ tn::math::Float16 tn::math::converted<tn::math::Float16, float>(float element) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(element));
  return static_cast<Float16>(bits);
}
#endif

namespace tn::cuda {

using math::converted;
using math::kIsReal;
using math::kSameType;

template <int kIndex, class List>
struct TypeAt;
template <class First, class... Rest>
struct TypeAt<0, math::List<First, Rest...>> {
  using Type = First;
};
template <int kIndex, class First, class... Rest>
struct TypeAt<kIndex, math::List<First, Rest...>> : TypeAt<kIndex - 1, math::List<Rest...>> {};

template <bool kCondition, class Yes, class No>
using Either = typename TypeAt<kCondition ? 0 : 1, math::List<Yes, No>>::Type;

// This program's dtype as it lies in memory, and the type that arithmetic on it is done in.
using Stored = TypeAt<kDType, math::Elements>::Type;
using Plain = decltype(math::number(Stored()));
using T = Either<kIsReal<Plain> || kSameType<Plain, unsigned long long>, Plain, Int>;

template <class Element, int kCount>
struct alignas(sizeof(Element) * kCount) Vector {
  Element at[kCount];
};

inline constexpr int kVectorLanes = kVectorBytes / sizeof(Stored);

template <class Number>
__forceinline__ Number least(Number a, Number b) {
  return b < a ? b : a;
}

template <class Number>
__forceinline__ Number greatest(Number a, Number b) {
  return a < b ? b : a;
}

// Calls `body(i)` for this thread's share of [first, end). Most threads have one item, so unrolling
// would only add code, and a division for the number of rounds.
template <class Body>
__forceinline__ void for_each(Int first, Int end, Body body) {
  const Int threads = static_cast<Int>(gridDim.x) * blockDim.x;
#pragma unroll 1
  for (Int i = first + static_cast<Int>(blockIdx.x) * blockDim.x + threadIdx.x; i < end;
       i += threads) {
    body(i);
  }
}

// The same for a count below 2^31.
template <class Body>
__forceinline__ void for_each_short(unsigned count, Body body) {
#pragma unroll 1
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    body(i);
  }
}

// Rare, and long in machine code.
__noinline__ inline Int wide_quotient(Int dividend, Int divisor) { return dividend / divisor; }

// For a dividend that is not negative.
__forceinline__ Int quotient(Int dividend, const Divisor& divisor) {
  if (dividend >> 31 != 0) return wide_quotient(dividend, divisor.value);
  const auto narrow = static_cast<unsigned>(dividend);
  return (__umulhi(narrow, divisor.multiplier) + narrow) >> divisor.shift;
}

// Divides `rest`, and gives the remainder.
__forceinline__ Int split_off(Int& rest, const Divisor& divisor) {
  const Int whole = rest;
  rest = quotient(whole, divisor);
  return whole - rest * divisor.value;
}

template <int kUsed>
struct Offsets {
  Int of[kUsed];
};

// The offsets of the first kUsed operands.
template <int kUsed, int kOperands>
__forceinline__ Offsets<kUsed> locate(const Walk<kOperands>& walk, Int position) {
  Offsets<kUsed> offsets{};
  const int last = static_cast<int>(walk.rank) - 1;
#pragma unroll 1
  for (int axis = 0; axis <= last; ++axis) {
    const Int index = axis == last ? position : split_off(position, walk.sizes[axis]);
#pragma unroll
    for (int operand = 0; operand < kUsed; ++operand) {
      offsets.of[operand] += index * walk.strides[axis][operand];
    }
  }
  return offsets;
}

__forceinline__ unsigned quotient(unsigned dividend, const ShortDivisor& divisor) {
  return (__umulhi(dividend, divisor.multiplier) + dividend) >> divisor.shift;
}

__forceinline__ int split_off(unsigned& rest, const ShortDivisor& divisor) {
  const unsigned whole = rest;
  rest = quotient(whole, divisor);
  return static_cast<int>(whole - rest * divisor.value);
}

template <int kUsed, int kOperands>
__forceinline__ Offsets<kUsed> locate(const ShortWalk<kOperands>& walk, unsigned position) {
  int indices[kShortAxes];
#pragma unroll
  for (int axis = 0; axis < kShortAxes - 1; ++axis) {
    indices[axis] = split_off(position, walk.sizes[axis]);
  }
  indices[kShortAxes - 1] = static_cast<int>(position);
  Offsets<kUsed> offsets;
#pragma unroll
  for (int operand = 0; operand < kUsed; ++operand) {
    int offset = 0;
#pragma unroll
    for (int axis = 0; axis < kShortAxes; ++axis) {
      offset += indices[axis] * walk.strides[axis][operand];
    }
    offsets.of[operand] = offset;
  }
  return offsets;
}

// The vector that starts `offset` elements in, where it is aligned.
template <int kLanes, class Element = Stored>
__forceinline__ Vector<Element, kLanes> vector_at(const void* data, Int offset) {
  return *reinterpret_cast<const Vector<Element, kLanes>*>(static_cast<const Element*>(data) +
                                                           offset);
}

template <class Element, int kLanes>
__forceinline__ void store_vector(void* data, Int offset, Vector<Element, kLanes> vector) {
  *reinterpret_cast<Vector<Element, kLanes>*>(static_cast<Element*>(data) + offset) = vector;
}

template <int kLanes>
__forceinline__ Vector<Stored, kLanes> repeated(Stored element) {
  Vector<Stored, kLanes> vector;
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) vector.at[lane] = element;
  return vector;
}

// Other dtypes than the program's own are converted out of line, which keeps compiling quick.
template <class... Elements>
__noinline__ T load_other(const void* data, Int dtype, Int offset, math::List<Elements...>) {
  T value = 0;
  Int number = 0;
  ((number++ == dtype ? void(value = converted<T>(static_cast<const Elements*>(data)[offset]))
                      : void()),
   ...);
  return value;
}

template <class Value, class... Elements>
__noinline__ void store_other(void* data, Int dtype, Int offset, Value value,
                              math::List<Elements...>) {
  Int number = 0;
  ((number++ == dtype ? void(static_cast<Elements*>(data)[offset] = converted<Elements>(value))
                      : void()),
   ...);
}

template <class Number = T>
__forceinline__ Number constant_of(const Source& source) {
  if constexpr (kSameType<Number, float>) {
    return source.constant.single;
  } else if constexpr (kSameType<Number, double>) {
    return source.constant.real;
  } else {
    return source.constant.integer;
  }
}

template <class Number = T>
__forceinline__ Number load(const Source& source, Int offset) {
  if (source.data == nullptr) return constant_of<Number>(source);
  if (source.dtype == kDType) return converted<T>(static_cast<const Stored*>(source.data)[offset]);
  return load_other(source.data, source.dtype, offset, math::Elements());
}

template <class Value>
__forceinline__ void store(const Destination& to, Int offset, Value value) {
  if (to.dtype == kDType) {
    static_cast<Stored*>(to.data)[offset] = converted<Stored>(value);
  } else {
    store_other(to.data, to.dtype, offset, value, math::Elements());
  }
}

// Integers wrap.
template <class Number>
__forceinline__ Number plus(Number a, Number b) {
  if constexpr (kIsReal<Number>) {
    return a + b;
  } else {
    return static_cast<Int>(static_cast<unsigned long long>(a) + b);
  }
}

template <class Number>
__forceinline__ Number times(Number a, Number b) {
  if constexpr (kIsReal<Number>) {
    return a * b;
  } else {
    return static_cast<Int>(static_cast<unsigned long long>(a) * b);
  }
}

// A sum that carries its own rounding error, so that its accuracy does not depend on its length.
// The extra additions hide behind the wait for memory.
template <class Number>
struct Total {
  Number sum;
  Number error;

  __forceinline__ void add(Number term) {
    const Number next = plus(sum, term);
    if constexpr (kIsReal<Number>) {
      const Number taken = next - sum;
      error += (sum - (next - taken)) + (term - taken);
    }
    sum = next;
  }

  __forceinline__ static Total merge(Total a, Total b) {
    a.error += b.error;
    a.add(b.sum);
    return a;
  }

  // An infinite sum leaves NaN for an error.
  template <class Wide = Number>
  __forceinline__ Wide value() const {
    return error == error ? static_cast<Wide>(sum) + static_cast<Wide>(error) : sum;
  }
};

}  // namespace tn::cuda

// What the declaration of a kernel family is made of. Each family is a struct in families/ that
// holds the tensors and settings of one call:
//
//   struct Softmax {
//     static constexpr const char* kName = "softmax";
//     static constexpr bool kOptional = true;  // only if a back end may lack it
//     using Result = Tensor;                   // or void, or a struct that lists its tensors
//
//     In x;
//     int axis;
//     DType dtype = x->dtype;
//
//     void tensors(auto&& visit) { visit("x", x); }
//   };
//
// A family with a `dtype` field takes tensors of any real dtype. It computes in
// compute_type(dtype), and rounds its results once, to `dtype`. A family that only writes into its
// tensors gets the same treatment by defining `DType compute_dtype() const`.
//
// The ops have checked every argument, and all tensors of a call are on one device. Tensors may
// have any strides and may be empty, unless the family says otherwise. A tensor that is written
// does not overlap itself, and shares no element with an input unless the family allows it. Where
// a family returns its result, the back end picks the stride order. A call may come from any
// thread, and its results depend on neither timing nor the number of threads.
#pragma once

#include "array/tensor.h"

namespace tn::family {

enum class Access { kRead, kReadAsIs, kWrite, kUpdate };

// Stands for an optional tensor that was left out.
extern const Tensor kNoTensor;

// Borrows a tensor, as string_view borrows text. A temporary is therefore safe only in a call that
// is built and run in one statement.
template <Access kAccess>
class Borrowed {
 public:
  Borrowed() = default;
  Borrowed(const Tensor& tensor) : tensor_(&tensor) {}  // NOLINT(google-explicit-constructor)

  operator const Tensor&() const { return *tensor_; }  // NOLINT(google-explicit-constructor)
  const Tensor& operator*() const { return *tensor_; }
  const Tensor* operator->() const { return tensor_; }
  bool defined() const { return tensor_->defined(); }

 private:
  const Tensor* tensor_ = &kNoTensor;
};

using In = Borrowed<Access::kRead>;
// An input that is never converted to the compute type, such as indices or a mask.
using InAsIs = Borrowed<Access::kReadAsIs>;
// Every element is written, and none is read.
using Out = Borrowed<Access::kWrite>;
using InOut = Borrowed<Access::kUpdate>;

// Whether a result is rounded to the call's `dtype`. A struct of results says so for each tensor.
enum class Rounding { kToDType, kNone };

template <class Family>
concept Optional = Family::kOptional;

template <class Family>
concept StatesDType = requires(Family call) { call.dtype = DType::kFloat32; };

template <class Family>
concept TakesAnyDType = StatesDType<Family> || requires(Family call) { call.compute_dtype(); };

template <TakesAnyDType Family>
DType compute_dtype_of(const Family& call) {
  if constexpr (StatesDType<Family>) {
    return compute_type(call.dtype);
  } else {
    return call.compute_dtype();
  }
}

}  // namespace tn::family

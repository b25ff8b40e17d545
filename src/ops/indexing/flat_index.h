// NumPy's advanced indexing, reduced to one vector of indices along one axis.
#pragma once

#include <optional>

#include "dispatch/op.h"

namespace tn {

// The row-major positions of the elements that are not zero. It reads their count from the device.
Tensor true_positions(const Tensor& mask);

// Checks that a mask covers the axes of `shape` from `axis` on.
void check_mask(const Tensor& mask, const Dims& shape, int axis);

class FlatIndex {
 public:
  // The arguments are those of the op "index". `op` is a string literal.
  FlatIndex(const Dims& shape, Values indices, std::optional<Ints> axes, bool to_front,
            const char* op);

  // These take an array of that shape.
  Value get(const Value& x) const;
  Value set(const Target& x, const Operand& value, bool accumulate) const;

 private:
  // With the indexed axes side by side, as one.
  Value merged(const Value& x) const;

  Dims order_;  // of x's axes, which puts the indexed ones side by side
  int axis_;    // where they then start
  Dims merged_shape_;
  Dims result_shape_;
  Tensor indices_;  // resolved, and lying along axis_
};

}  // namespace tn

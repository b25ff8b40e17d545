// Moving data, in any dtype.
#pragma once

#include "array/family.h"
#include "base/scalar.h"

namespace tn::family {

// From host memory to a dense tensor, byte for byte. The call is done with `host` when it returns.
struct Upload {
  static constexpr const char* kName = "upload";
  using Result = void;

  Out to;
  const void* host;

  void tensors(auto&& visit) { visit("to", to); }
};

// From a dense tensor of the same layout on another GPU, byte for byte.
struct Receive {
  static constexpr const char* kName = "receive";
  using Result = void;

  Out to;
  In from;

  void tensors(auto&& visit) {
    visit("to", to);
    visit("x", from);
  }
};

// `from` is broadcast, and converted as math/convert.h says.
struct Copy {
  static constexpr const char* kName = "copy";
  using Result = void;

  Out to;
  In from;

  void tensors(auto&& visit) {
    visit("to", to);
    visit("x", from);
  }
};

struct Fill {
  static constexpr const char* kName = "fill";
  using Result = void;

  Out to;
  Scalar value;

  void tensors(auto&& visit) { visit("to", to); }
};

}  // namespace tn::family

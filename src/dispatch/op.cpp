#include "dispatch/op.h"

namespace tn {

void append_text(std::string& out, Kind kind) {
  static constexpr std::array kNames{"none",   "array",     "int",    "float",  "bool",
                                     "ints",   "floats",    "arrays", "string", "dtype",
                                     "device", "generator", "scalar", "operand"};
  out += kNames[static_cast<size_t>(kind)];
}

}  // namespace tn

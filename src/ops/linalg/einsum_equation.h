// The text of an einsum, such as "...ij,jk->...ik", as a label for each axis.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/dims.h"

namespace tn {

// A label is a letter's code or, for an axis under an ellipsis, its place from the end: -1, -2...
struct EinsumEquation {
  EinsumEquation(std::string_view equation, std::span<const int> ranks);

  std::vector<Dims> inputs;
  Dims output;
};

std::string label_name(int64_t label);

}  // namespace tn

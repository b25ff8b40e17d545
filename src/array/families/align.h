// The sum over all alignments of each sequence with its target: see math/alignment.h.
#pragma once

#include "array/family.h"

namespace tn::family {

// Every tensor is row-major, and the batch is not empty.
struct Align {
  static constexpr const char* kName = "align";
  using Result = void;

  In emissions;    // float64 (batch, steps, states)
  InAsIs labels;   // int64 (batch, states)
  InAsIs lengths;  // int64 (batch, 2): a sequence's steps, and its target's labels
  Out losses;      // float64 (batch): the negated logarithm of the sum
  // Optional, and like the emissions: each state's share of the sum at each step. It is left as it
  // is past a sequence's lengths, and throughout a sequence that has no alignment.
  InOut occupancy = {};

  void tensors(auto&& visit) {
    visit("emissions", emissions);
    visit("labels", labels);
    visit("lengths", lengths);
    visit("losses", losses);
    visit("occupancy", occupancy);
  }

  // As math::Alignments, which still lacks its room.
  template <class Alignments>
  Alignments described() const {
    return {emissions->shape[0],
            emissions->shape[1],
            emissions->shape[2],
            lengths->data<long long>(),
            labels->data<long long>(),
            emissions->data<double>(),
            nullptr,
            losses->data<double>(),
            occupancy.defined() ? occupancy->data<double>() : nullptr};
  }
};

}  // namespace tn::family

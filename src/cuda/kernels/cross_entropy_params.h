// What cross_entropy.cuh is launched with. The rules at the top of params.h hold here too.
#pragma once

#include "cuda/kernels/params.h"

namespace tn::cuda {

struct CrossEntropyParams {
  void* out;
  const void* logits;
  const Int* labels;
  const void* grad;
  const void* weight;  // may be null
  Int out_step;
  Int logits_step;
  double label_share;
  double even_share;
  Walk<4> across;  // out, logits, labels and grad
  Teams teams;
};

}  // namespace tn::cuda

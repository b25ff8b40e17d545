// The checks that cuBLAS and cuDNN share.
#pragma once

#include "sim/core/arithmetic.h"
#include "sim/core/context.h"
#include "sim/core/memory.h"
#include "sim/core/settings.h"

namespace sim {

// What the faults wrong_gemm and wrong_convolution add to each result.
constexpr double kInjectedError = 0.25;

template <class Status>
void require_operand(const Context& context, const View& view, const char* what, Status status) {
  const size_t size = bytes_spanned(view);
  if (size == 0) return;
  if (!check_range(context.card, view.data, size, what)) fail(status);
  SIM_REQUIRE(reinterpret_cast<uintptr_t>(view.data) % view.element_size() == 0, status,
              "%s is misaligned", what);
}

template <class Status>
double read_scalar(const void* scalar, bool is_double, Status status) {
  SIM_REQUIRE(scalar && !is_device_address(scalar), status, "alpha and beta must be host memory");
  return is_double ? *static_cast<const double*>(scalar) : *static_cast<const float*>(scalar);
}

inline bool has_tf32(const Context& context) {
  return context.architecture >= 80 && settings().tf32;
}

}  // namespace sim

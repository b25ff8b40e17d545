// Factorisations of a stack of matrices. Each matrix is handled by one thread.
#include "array/families/factorize.h"

#include <bit>
#include <cmath>

#include "cpu/cpu_backend.h"
#include "cpu/eigen/dense.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

using Method = family::Factorize::Method;

// One matrix's part of a tensor. That of a tensor that was left out is null.
std::span<double> part_of(const Tensor& tensor, int64_t index, int64_t count) {
  if (!tensor.defined()) return {};
  const int64_t size = tensor.size() / count;
  return {tensor.data<double>() + index * size, static_cast<size_t>(size)};
}

// The only results of an empty matrix that have elements are identities, and its determinant of 1.
void fill_identity(std::span<double> matrix, const Tensor& whole) {
  const int64_t step = whole.rank() == 0 ? 1 : whole.shape.back() + 1;
  for (int64_t i = 0; i < std::ssize(matrix); ++i) matrix[i] = i % step == 0 ? 1 : 0;
}

// In a form that the compiler can turn into vectors: only the greatest exponent carries into the
// sign.
bool is_finite(std::span<const double> matrix) {
  constexpr uint64_t kUnit = uint64_t{1} << 52;
  uint64_t carries = 0;
  for (const double x : matrix) carries |= (std::bit_cast<uint64_t>(x) & 0x7FF * kUnit) + kUnit;
  return carries >> 63 == 0;
}

// Returns whether the matrix is of the kind that the method needs.
bool factorize_one(const family::Factorize& call, int64_t index, int64_t count) {
  const int64_t rows = call.a->shape[call.a->rank() - 2];
  const int64_t columns = call.a->shape.back();
  const std::span<const double> matrix = part_of(call.a, index, count);
  const Tensor* const results[] = {&*call.first, &*call.second, &*call.third};
  if (matrix.empty() || !is_finite(matrix)) {
    for (const Tensor* result : results) {
      const std::span<double> part = part_of(*result, index, count);
      matrix.empty() ? fill_identity(part, *result) : void(std::ranges::fill(part, NAN));
    }
    return true;
  }

  const double* const a = matrix.data();
  double* const first = part_of(call.first, index, count).data();
  double* const second = part_of(call.second, index, count).data();
  switch (call.method) {
    case Method::kSolve:
      return dense::solve(rows, call.first->shape.back(), a, part_of(call.b, index, count).data(),
                          first);
    case Method::kCholesky:
      return dense::cholesky(rows, a, first);
    case Method::kDeterminant:
      *first = dense::determinant(rows, a);
      break;
    case Method::kCofactors:
      dense::cofactors(rows, a, first);
      break;
    case Method::kQr:
      dense::qr(rows, columns, call.first->shape.back(), a, first, second);
      break;
    case Method::kSvd:
      dense::svd(rows, columns,
                 call.first->shape.back() != call.third->shape[call.third->rank() - 2], a, first,
                 second, part_of(call.third, index, count).data());
      break;
    case Method::kEigh:
      dense::eigh(rows, a, first, second);
      break;
  }
  return true;
}

void run_factorize(CpuBackend& device, const family::Factorize& call) {
  constexpr int64_t kCostOfElement = 32;
  const auto size_of = [](const Tensor& result) { return result.defined() ? result.size() : 0; };
  if (call.failed.defined()) device.fill(call.failed, false);
  if (size_of(call.first) + size_of(call.second) + size_of(call.third) == 0) return;
  const int64_t count = element_count(Ints(call.a->shape).first(call.a->rank() - 2));
  const int64_t grain = items_per_task((call.a->size() / count + 1) * kCostOfElement);
  parallel_ranges(count, grain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if (!factorize_one(call, i, count) && call.failed.defined())
        call.failed->data<bool>()[i] = true;
    }
  });
}

const Registration<run_factorize> kFactorizeKernel;

}  // namespace
}  // namespace tn::cpu

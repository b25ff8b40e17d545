// Pointwise formulas.
#include <algorithm>
#include <array>

#include "array/families/map.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"
#include "math/pointwise.h"

namespace tn::cuda {

const KernelFile kBasicFile("basic", kFormulaTypes);

namespace {

constexpr std::array kDenseTypes{DType::kFloat32,  DType::kFloat64, DType::kFloat16,
                                 DType::kBfloat16, DType::kInt64,   DType::kUint64};
const KernelFile kMapFile("map", kDenseTypes, KernelFile::kEachFormula);
const KernelFile kStridedFile("strided", kFormulaTypes, KernelFile::kEachFormula);

// Below this size a launch costs more than the work, so a dense program for one of the rarer dtypes
// would not be worth compiling.
constexpr int64_t kLeastForRareProgram = 1 << 14;

namespace basic {
using namespace math;  // NOLINT(google-build-using-namespace): the list is written in it
#include "cuda/kernels/basic-inl.h"

template <class... Ops>
std::optional<Int> place_of(int op, List<Ops...> /*ops*/) {
  constexpr std::array kNumbers{kNumberOf<Ops>...};
  const auto found = std::ranges::find(kNumbers, op);
  return found == kNumbers.end() ? std::nullopt : std::optional<Int>(found - kNumbers.begin());
}
}  // namespace basic

bool is_dense_and_aligned(const Loop& loop, std::span<const Tensor* const> operands) {
  for (int i = 0; i < std::ssize(operands); ++i) {
    if (operands[i] == nullptr) continue;
    if (!loop.advances_by(i, 1) || !is_vector_aligned(*operands[i])) return false;
  }
  return true;
}

// Broadcasts and slices whose rows are whole vectors of `dtype`.
bool has_rows_of_vectors(const Loop& loop, std::span<const Tensor* const> operands, DType dtype) {
  if (!is_vector_aligned(*operands[0]) || !moves_in_vectors(loop, 0, lanes_of(dtype))) {
    return false;
  }
  for (int i = 1; i < std::ssize(operands); ++i) {
    if (operands[i] != nullptr && !can_be_read_in_vectors(loop, i, *operands[i])) return false;
  }
  return true;
}

// The dtype of the program whose vector kernel suits these operands' dtypes, if there is one.
std::optional<DType> vector_dtype(Formula formula, DType compute, const Loop& loop,
                                  std::span<const Tensor* const> operands) {
  const bool is_predicate = math::kPointwise.rules[formula.op].typing == math::Typing::kPredicate;
  if (is_predicate && operands[0]->dtype != DType::kBool) return std::nullopt;
  std::optional<DType> dtype;
  for (const Tensor* operand : operands.subspan(is_predicate ? 1 : 0)) {
    if (operand == nullptr) continue;
    if (dtype.value_or(operand->dtype) != operand->dtype) return std::nullopt;
    dtype = operand->dtype;
  }
  if (!dtype || (*dtype == compute && compute == DType::kFloat32)) return dtype;
  const bool is_16_bit = is_16_bit_float(*dtype) && compute == DType::kFloat32;
  return (is_16_bit || *dtype == compute) && loop.count() >= kLeastForRareProgram ? dtype
                                                                                  : std::nullopt;
}

VectorMapParams plan_vectors(const Loop& loop, std::span<const Tensor* const> operands, DType dtype,
                             bool is_dense) {
  const int lanes = is_dense || has_rows_of_vectors(loop, operands, dtype) ? lanes_of(dtype) : 1;
  const int64_t vectors = lanes > 1 ? loop.count() / lanes : 0;
  VectorMapParams params{vectors, static_cast<unsigned>(loop.count() - vectors * lanes),
                         is_dense ? 1 : 0, operands[0]->data()};
  if (is_dense) {
    std::ranges::fill(params.walk.sizes, short_divisor(lanes));
    std::ranges::fill(params.walk.strides[0], 1);
  } else {
    plan_walk(params.walk, loop, lanes, 0, static_cast<int>(operands.size()));
  }
  return params;
}

void run_map(CudaBackend& device, const family::Map& call) {
  const Tensor& out = call.out;
  if (out.size() == 0) return;
  InlineVector<const Tensor*, Loop::kMaxOperands> operands{&out};
  for (const MapInput& input : call.inputs) operands.push_back(input.tensor);
  const Loop loop(operands);
  const auto describe_inputs = [&](Source* sources) {
    for (const MapInput& input : call.inputs) {
      *sources++ = input.tensor != nullptr ? source_of(*input.tensor)
                                           : source_of(input.constant, call.compute);
    }
  };

  if (const std::optional<Int> place = basic::place_of(call.formula.op, basic::BasicOps());
      place && out.size() < kLeastForOwnProgram) {
    BasicMapParams params{destination_of(out), *place, call.formula.part};
    describe_inputs(params.inputs);
    plan_walk(params.walk, loop, 0, operands.size());
    return device.launcher().launch(kBasicFile.program(call.compute), "map_basic",
                                    Grid::over(out.size()), params);
  }
  const std::optional<DType> dtype = vector_dtype(call.formula, call.compute, loop, operands);
  const bool is_dense = dtype && is_dense_and_aligned(loop, operands);
  if (is_dense || (dtype && is_short(loop, 0, operands.size()))) {
    VectorMapParams params = plan_vectors(loop, operands, *dtype, is_dense);
    describe_inputs(params.inputs);
    return device.launcher().launch(kMapFile.program(*dtype, call.formula.op, call.formula.part),
                                    "map_vectors", Grid::over(params.vectors + params.singles),
                                    params);
  }
  StridedMapParams params{destination_of(out)};
  describe_inputs(params.inputs);
  plan_walk(params.walk, loop, 0, operands.size());
  device.launcher().launch(kStridedFile.program(call.compute, call.formula.op, call.formula.part),
                           "map_strided", Grid::over(out.size()), params);
}

const Registration<run_map> kMapKernel;

}  // namespace
}  // namespace tn::cuda

// A family that the engine has never heard of is declared and registered in this one file, and then
// gets widening, verification, profiling and the choice of a composite with no further code.
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>

#include "cpu/cpu_backend.h"
#include "diagnostics/profile.h"
#include "internals/tensors.h"

namespace tenon::test {
namespace {

using tn::DType;
using tn::Tensor;

// Sums each row of x into the result, and adds the sums to `totals` too.
struct RowSums {
  static constexpr const char* kName = "row_sums";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  tn::family::In x;
  tn::family::InOut totals = {};
  DType dtype = x->dtype;

  void tensors(auto&& visit) {
    visit("x", x);
    visit("totals", totals);
  }
};

struct Unprovided {
  static constexpr const char* kName = "unprovided";
  static constexpr bool kOptional = true;
  using Result = void;
};

// A device whose memory is the host's. It stands where a GPU would, and so is verified.
class OtherDevice final : public tn::Backend {
 public:
  static constexpr tn::BackendKind kKind = tn::BackendKind::kCuda;

  OtherDevice() : Backend(kKind, tn::Device::gpu(7)) {}
  tn::Allocator& allocator() override { return tn::cpu::backend().allocator(); }
  void synchronize() override {}
  void download(void* host, const Tensor& from) override {
    std::memcpy(host, from.data(), from.bytes());
  }

  Tensor holding(const Tensor& on_cpu) {
    Tensor tensor = empty_like(on_cpu);
    tensor.storage = tn::Storage(*this, on_cpu.bytes());
    std::memcpy(tensor.data(), on_cpu.data(), on_cpu.bytes());
    return tensor;
  }

  float error_in_result = 0;
  float error_in_totals = 0;
  DType dtype_seen = DType::kBool;
};

Tensor sum_rows(tn::Backend& device, const RowSums& call, bool backward) {
  const int64_t length = call.x->shape[1];
  Tensor sums = empty({call.x->shape[0]}, DType::kFloat32, device);
  for (int64_t row = 0; row < sums.size(); ++row) {
    float& sum = sums.data<float>()[row] = 0;
    for (int64_t i = 0; i < length; ++i) {
      sum += call.x->data<float>()[row * length + (backward ? length - 1 - i : i)];
    }
    if (call.totals.defined()) call.totals->data<float>()[row] += sum;
  }
  return sums;
}

Tensor run_on_cpu(tn::cpu::CpuBackend& device, const RowSums& call) {
  return sum_rows(device, call, false);
}

// It adds in the other order, and so rounds differently.
Tensor run_on_other(OtherDevice& device, const RowSums& call) {
  device.dtype_seen = call.x->dtype;
  if (call.x->dtype != DType::kFloat32) return call.x;
  Tensor sums = sum_rows(device, call, true);
  sums.data<float>()[1] += device.error_in_result;
  if (call.totals.defined()) call.totals->data<float>()[0] += device.error_in_totals;
  return sums;
}

const tn::Registration<run_on_cpu> kCpuKernel({.accepts = [](auto& /*device*/,
                                                             const RowSums& call) {
  return compute_type(call.dtype) == DType::kFloat32;
}});
const tn::Registration<run_on_other> kOtherKernel({.needs_no_widening = [](auto& /*device*/,
                                                                           const RowSums& call) {
  return call.dtype == DType::kFloat16;
}});

Tensor on_cpu(const Numbers& numbers, const tn::Dims& shape, DType dtype = DType::kFloat32) {
  tn::start_runtime();
  return tensor_of(numbers, shape, dtype, tn::cpu::backend());
}

// Gives the error's message, or nothing.
std::string verified(OtherDevice& device, const RowSums& call) {
  const bool was_on = is_on(tn::Switch::kVerify);
  set_switch(tn::Switch::kVerify, true);
  std::string message;
  try {
    device.run(call);
  } catch (const tn::Error& error) {
    message = error.what();
  }
  set_switch(tn::Switch::kVerify, was_on);
  return message;
}

TEST_CASE("a new family is widened, unless its kernel needs no widening", "[internals]") {
  const Tensor x = on_cpu({2048, 1, 1, 1, 2, 3}, {2, 3}, DType::kFloat16);
  const Tensor sums = x.backend().run(RowSums{x});
  CHECK(sums.dtype == DType::kFloat16);
  CHECK(numbers_of(sums) == Numbers{2050, 6});

  OtherDevice device;
  const bool was_on = is_on(tn::Switch::kVerify);
  set_switch(tn::Switch::kVerify, false);
  device.run(RowSums{device.holding(x)});
  set_switch(tn::Switch::kVerify, was_on);
  CHECK(device.dtype_seen == DType::kFloat16);
}

TEST_CASE("an optional family is offered only for the calls that its kernel takes", "[internals]") {
  const Tensor x = on_cpu({1, 2}, {1, 2});
  tn::Backend& cpu = x.backend();
  const bool were_offered = tn::offer_optional_families.exchange(true);
  CHECK(cpu.offers(RowSums{x}));
  const RowSums in_float64{x, {}, DType::kFloat64};
  CHECK(!cpu.offers(in_float64));
  CHECK_THROWS_WITH(cpu.run(in_float64), "cpu has no kernel for this call of row_sums");
  CHECK(!cpu.offers(Unprovided{}));
  CHECK_THROWS_WITH(cpu.run(Unprovided{}), "cpu has no kernel for this call of unprovided");

  tn::offer_optional_families = false;
  CHECK(!cpu.offers(RowSums{x}));
  CHECK(cpu.offers(tn::family::Copy{x, x}));
  tn::offer_optional_families = were_offered;
}

TEST_CASE("verify finds a wrong element in a new family", "[internals]") {
  OtherDevice device;
  const Tensor x = device.holding(on_cpu({0.1, 0.2, 0.3, 1, 2, 3}, {2, 3}));
  const Tensor totals = device.holding(on_cpu({5, 5}, {2}));
  CHECK(verified(device, {x, totals}).empty());
  CHECK(totals.data<float>()[1] == 11);

  device.error_in_result = 0.001F;
  CHECK(verified(device, {x, totals})
            .starts_with("gpu(7) disagrees with the CPU in the kernel row_sums of x float32 (2, "
                         "3), totals float32 (2"));
  CHECK(verified(device, {x}).find("1 of 2 elements differ in the result") != std::string::npos);
  device.error_in_result = 0;
  device.error_in_totals = NAN;
  CHECK(verified(device, {x, totals}).find("differ in totals") != std::string::npos);
}

TEST_CASE("verify allows a new family the rounding of sums that cancel", "[internals]") {
  constexpr int64_t kRows = 4;
  constexpr int64_t kHalfRow = 300;
  Numbers terms;
  for (int64_t row = 0; row < kRows; ++row) {
    for (int64_t i = 0; i < kHalfRow; ++i) terms.push_back(1e6 * std::sin(i * i + row));
    for (int64_t i = 0; i < kHalfRow; ++i) terms.push_back(-terms[terms.size() - kHalfRow]);
  }
  const Tensor x = on_cpu(terms, {kRows, 2 * kHalfRow});
  OtherDevice device;
  CHECK(numbers_of(sum_rows(x.backend(), {x}, true)) != numbers_of(x.backend().run(RowSums{x})));
  CHECK(verified(device, {device.holding(x)}).empty());
}

TEST_CASE("the profiler's trace lists a kernel under its op, and the report does not",
          "[internals]") {
  const Tensor x = on_cpu({1, 2}, {1, 2});
  tn::profile::start();
  {
    const tn::profile::Span op("some_op", false, "");
    x.backend().run(RowSums{x});
  }
  tn::profile::stop();
  const std::string path = "trace-" + std::to_string(std::random_device()()) + ".json";
  tn::profile::write_trace(path);
  std::string trace;
  std::getline(std::ifstream(path), trace, '\0');
  std::filesystem::remove(path);
  CHECK(trace.find(R"({"name":"some_op")") != std::string::npos);
  CHECK(trace.find(R"("args":{"kernels":[{"kernel":"row_sums","ts":)") != std::string::npos);
  CHECK(tn::profile::report().find("row_sums") == std::string::npos);
}

}  // namespace
}  // namespace tenon::test

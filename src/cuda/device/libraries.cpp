#include "cuda/device/libraries.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/letters.h"

namespace tn::cuda {
namespace {

template <class Function>
void bind(Function*& function, const SharedLibrary& library, const char* name) {
  function = reinterpret_cast<Function*>(library.symbol(name));
  if (function == nullptr) fail(ErrorKind::kDeviceUnavailable, "it has no function ", name);
}

#define TN_BIND(name, Result, parameters) bind(name, library, #name);

void expect_success(int status, const char* call) {
  if (status != 0) fail(ErrorKind::kDeviceUnavailable, call, " failed with status ", status);
}

}  // namespace

Version Version::of_cuda(int64_t number) {
  return {static_cast<int>(number / 1000), static_cast<int>(number % 1000 / 10)};
}

// 8.9.7 is 8907, and 9.19.0 is 91900.
Version Version::of_cudnn(int64_t number) {
  const int64_t unit = number < 10000 ? 1000 : 10000;
  return {static_cast<int>(number / unit), static_cast<int>(number % unit / 100),
          static_cast<int>(number % 100)};
}

void append_text(std::string& out, const Version& version) {
  out += text(version.major, ".", version.minor);
  if (version.patch >= 0) out += text(".", version.patch);
}

Driver::Driver(const SharedLibrary& library)
    : path(library.path()){TN_DRIVER_FUNCTIONS(TN_BIND)}

      std::string Driver::describe(driver::Status status) const {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (cuGetErrorName(status, &name) != driver::kSuccess || name == nullptr ||
      cuGetErrorString(status, &meaning) != driver::kSuccess || meaning == nullptr) {
    return text("CUDA error ", status);
  }
  return text(name, " (", status, "): ", meaning);
}

Nvrtc::Nvrtc(const SharedLibrary& library) : path(library.path()) {
  TN_NVRTC_FUNCTIONS(TN_BIND)
  expect_success(nvrtcVersion(&version.major, &version.minor), "nvrtcVersion");
  int count = 0;
  expect_success(nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  if (count <= 0) fail(ErrorKind::kDeviceUnavailable, "it supports no architecture");
  architectures.resize(count);
  expect_success(nvrtcGetSupportedArchs(architectures.data()), "nvrtcGetSupportedArchs");
  std::ranges::sort(architectures);
}

CublasLt::CublasLt(const SharedLibrary& library) {
  // Tenon's calls all date from CUDA 11.0.
  TN_LT_FUNCTIONS(TN_BIND);
}

Cublas::Cublas(const SharedLibrary& library) : path(library.path()) {
  TN_CUBLAS_FUNCTIONS(TN_BIND)
  expect_success(cublasGetProperty(cublas::kMajorVersion, &version.major), "cublasGetProperty");
  expect_success(cublasGetProperty(cublas::kMinorVersion, &version.minor), "cublasGetProperty");
  expect_success(cublasGetProperty(cublas::kPatchLevel, &version.patch), "cublasGetProperty");
}

Cudnn::Cudnn(const SharedLibrary& library) : path(library.path()) {
  TN_CUDNN_FUNCTIONS(TN_BIND)
  version = Version::of_cudnn(static_cast<int64_t>(cudnnGetVersion()));
  cuda = Version::of_cuda(static_cast<int64_t>(cudnnGetCudartVersion()));
  if (version.major < 9) return;
  TN_CUDNN_9_FUNCTIONS(TN_BIND)
  TN_CUDNN_GRAPH_FUNCTIONS(TN_BIND)
}

std::string Cudnn::describe(cudnn::Status status) const {
  std::array<char, 512> detail{};
  if (cudnnGetLastErrorString != nullptr) cudnnGetLastErrorString(detail.data(), detail.size() - 1);
  return text(cudnnGetErrorString(status), detail[0] == 0 ? "" : ": ", printable(detail.data()));
}

std::vector<Card> list_cards(const Driver& driver) {
  const auto check = [&](driver::Status status, const char* call) {
    if (status == driver::kSuccess) return;
    fail(ErrorKind::kDeviceUnavailable, call, " failed with ", driver.describe(status));
  };
  int count = 0;
  check(driver.cuDeviceGetCount(&count), "cuDeviceGetCount");
  std::vector<Card> cards;
  for (int index = 0; index < count; ++index) {
    int ordinal = 0;
    check(driver.cuDeviceGet(&ordinal, index), "cuDeviceGet");
    const auto attribute = [&](int which) {
      int value = 0;
      check(driver.cuDeviceGetAttribute(&value, which, ordinal), "cuDeviceGetAttribute");
      return value;
    };
    std::array<char, 256> name{};
    check(driver.cuDeviceGetName(name.data(), name.size() - 1, ordinal), "cuDeviceGetName");
    size_t bytes = 0;
    check(driver.cuDeviceTotalMem_v2(&bytes, ordinal), "cuDeviceTotalMem");
    cards.push_back({ordinal, name.data(),
                     10 * attribute(driver::kCapabilityMajor) + attribute(driver::kCapabilityMinor),
                     attribute(driver::kMultiprocessorCount), static_cast<int64_t>(bytes)});
  }
  return cards;
}

}  // namespace tn::cuda

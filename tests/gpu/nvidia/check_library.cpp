// Binds one of NVIDIA's libraries as the back end does, and prints its version. cuDNN and cuBLASLt
// are also shown our descriptors, which they judge without a card.
#include <csignal>
#include <cstdio>

#include "base/error.h"
#include "cuda/device/compiler.h"
#include "cuda/device/cudnn_descriptors.h"
#include "cuda/device/lt_descriptors.h"
#include "cuda/search/cudnn_versions.h"

namespace tn::cuda {
namespace {

struct Convolution {
  Dims x;
  Dims weight;
  Dims y;
  Window window;
};

// The axes all differ, so that a swap of two would change the result's shape.
Convolution convolution(int axes, int64_t groups, int64_t stride, int64_t padding,
                        int64_t dilation) {
  constexpr int64_t kChannels = 6;
  constexpr int64_t kFilters = 12;
  Convolution made{{2, kChannels}, {kFilters, kChannels / groups}, {2, kFilters}};
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t size = 23 + 6 * axis;
    const int64_t taps = 3 + axis;
    made.x.push_back(size);
    made.weight.push_back(taps);
    made.window.size.push_back(taps);
    made.window.stride.push_back(1 + (stride - 1) * (axis + 1));
    made.window.padding.push_back(padding * (axis + 1));
    made.window.dilation.push_back(1 + (dilation - 1) * (axes - axis));
    const int64_t extent = (taps - 1) * made.window.dilation[axis] + 1;
    made.y.push_back((size + 2 * made.window.padding[axis] - extent) / made.window.stride[axis] +
                     1);
  }
  return made;
}

CudnnDescriptors describe(const Cudnn& cudnn, const Convolution& given, DType dtype, bool tf32) {
  const std::optional<ConvolutionGeometry> geometry =
      ConvolutionGeometry::of(dtype, given.x, given.weight, given.y, given.window, tf32);
  if (!geometry) fail(ErrorKind::kInternal, "a small convolution has no geometry");
  return {cudnn, *geometry};
}

template <class Value, class Descriptor>
void expect(const SharedLibrary& library, const char* getter, Descriptor descriptor, Value wanted) {
  const auto get = reinterpret_cast<cudnn::Status (*)(Descriptor, Value*)>(library.symbol(getter));
  Value value{};
  if (get == nullptr || get(descriptor, &value) != cudnn::kSuccess || value != wanted) {
    fail(ErrorKind::kInternal, getter, " gave ", static_cast<int64_t>(value), ", not ",
         static_cast<int64_t>(wanted));
  }
}

void check_accepted(const SharedLibrary& library, const Cudnn& cudnn, const Convolution& given) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    const auto bytes = [&](const Dims& shape) {
      return static_cast<size_t>(element_count(shape) * size_of(dtype));
    };
    for (const bool tf32 : {false, true}) {
      const CudnnDescriptors made = describe(cudnn, given, dtype, tf32);
      expect(library, "cudnnGetTensorSizeInBytes", made.x(), bytes(given.x));
      expect(library, "cudnnGetTensorSizeInBytes", made.y(), bytes(given.y));
      expect(library, "cudnnGetFilterSizeInBytes", made.weight(), bytes(given.weight));
      expect(library, "cudnnGetConvolutionGroupCount", made.convolution(),
             static_cast<int>(given.x[1] / given.weight[1]));
      expect(library, "cudnnGetConvolutionMathType", made.convolution(),
             tf32 ? cudnn::kMathWithTf32 : cudnn::kMathWithoutTf32);
    }
  }
}

// Otherwise acceptance would prove nothing.
void check_refused(const Cudnn& cudnn, const Convolution& wrong, const char* mistake) {
  try {
    describe(cudnn, wrong, DType::kFloat32, false);
  } catch (const Error&) {
    return;
  }
  fail(ErrorKind::kInternal, "cuDNN accepted ", mistake);
}

void check_descriptors(const SharedLibrary& library, const Cudnn& cudnn) {
  for (int axes = 1; axes <= 3; ++axes) {
    for (const int groups : {1, 2, 6}) {
      for (int bits = 0; bits < 8; ++bits) {
        check_accepted(library, cudnn,
                       convolution(axes, groups, 1 + (bits & 1), bits >> 1 & 1, 1 + (bits >> 2)));
      }
    }
    Convolution wrong = convolution(axes, 1, 1, 0, 1);
    ++wrong.y.back();
    check_refused(cudnn, wrong, "a result that is too long");
    wrong = convolution(axes, 1, 1, 0, 1);
    wrong.weight[1] = 4;
    check_refused(cudnn, wrong, "filters of 4 channels over 6");
  }
}

void check_versions_in_file(const Cudnn& cudnn) {
  if (cudnn.version.major != 9) return;
  const auto read = read_cudnn_versions(cudnn.path.parent_path() / "libcudnn_graph.so.9");
  if (!read || read->own != cudnn.version || read->cuda != cudnn.cuda) {
    fail(ErrorKind::kInternal, "its file does not read as ", cudnn.version, " for ", cudnn.cuda);
  }
}

// cuBLASLt checks each attribute's size and range as it is set.
void check_lt_descriptors(const CublasLt& api) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBfloat16}) {
    const LtGeometry geometry{
        dtype, 40, 24, 64, 3, {cublas::kTransposed, 64, 0, 16}, {cublas::kAsStored, 72, 1728, 4},
        true};
    const LtDescriptors made(api, geometry, 1 << 20);
    made.point_at_bias(api, &geometry);
    const int64_t too_wide = 0;
    if (api.cublasLtMatmulDescSetAttribute(made.product.get(), lt::kEpilogue, &too_wide,
                                           sizeof too_wide) == cublas::kSuccess) {
      fail(ErrorKind::kInternal, "cuBLASLt accepted an attribute of the wrong size");
    }
  }
}

// A JVM's handlers need their flags.
Version check_signals_survive([[maybe_unused]] const Nvrtc& nvrtc) {
#ifndef _WIN32
  struct sigaction own {};
  own.sa_sigaction = [](int, siginfo_t*, void*) {};
  own.sa_flags = SA_SIGINFO;
  for (const int number : {SIGINT, SIGTERM, SIGXFSZ}) sigaction(number, &own, nullptr);
  compile(nvrtc, {nvrtc.architectures.back(), false}, "one",
          "__global__ void one(int* x) { *x = 1; }");
  for (const int number : {SIGINT, SIGTERM, SIGXFSZ}) {
    struct sigaction now {};
    sigaction(number, nullptr, &now);
    if (now.sa_sigaction != own.sa_sigaction || (now.sa_flags & SA_SIGINFO) == 0) {
      fail(ErrorKind::kInternal, "compiling changed the handler of signal ", number);
    }
    std::signal(number, SIG_DFL);
  }
#endif
  return nvrtc.version;
}

Version check_library(std::string_view kind, const std::vector<SharedLibrary>& libraries) {
  const SharedLibrary& library = libraries.back();
  if (kind == "nvrtc") return check_signals_survive(Nvrtc(library));
  if (kind == "cublas") {
    check_lt_descriptors(CublasLt(libraries.front()));
    return Cublas(library).version;
  }
  const Cudnn cudnn(library);
  check_descriptors(library, cudnn);
  check_versions_in_file(cudnn);
  return cudnn.version;
}

}  // namespace
}  // namespace tn::cuda

int main(int count, char** arguments) try {
  if (count < 3) {
    std::puts("usage: tenon_check_library nvrtc|cublas|cudnn [NEEDED_LIBRARY...] LIBRARY");
    return 2;
  }
  std::vector<tn::SharedLibrary> libraries;
  for (int i = 2; i < count; ++i) libraries.emplace_back(tn::to_path(arguments[i]));
  std::puts(tn::text(tn::cuda::check_library(arguments[1], libraries)).c_str());
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

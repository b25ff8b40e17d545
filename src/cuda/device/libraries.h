// NVIDIA's libraries, once loaded and bound. Each constructor throws kDeviceUnavailable if its
// library lacks a function, or cannot tell its version.
#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "base/shared_library.h"
#include "cuda/api/cublas_lt.h"
#include "cuda/api/cudnn_graph.h"
#include "cuda/api/driver.h"
#include "cuda/api/nvrtc.h"

namespace tn::cuda {

struct Version {
  int major = 0;
  int minor = 0;
  int patch = -1;  // negative if there is none

  // From CUDA's 1000 * major + 10 * minor.
  static Version of_cuda(int64_t number);
  static Version of_cudnn(int64_t number);
  auto operator<=>(const Version&) const = default;
};

void append_text(std::string& out, const Version& version);

struct Driver : driver::Api {
  explicit Driver(const SharedLibrary& library);
  // "CUDA_ERROR_ILLEGAL_ADDRESS (700): an illegal memory access was encountered"
  std::string describe(driver::Status status) const;

  Path path;
};

struct Nvrtc : nvrtc::Api {
  explicit Nvrtc(const SharedLibrary& library);

  Path path;
  Version version;
  std::vector<int> architectures;  // ascending, as in 75 for sm_75
};

struct CublasLt : lt::Api {
  explicit CublasLt(const SharedLibrary& library);
};

struct Cublas : cublas::Api {
  explicit Cublas(const SharedLibrary& library);

  Path path;
  Version version;
  std::optional<CublasLt> lt;  // the search adds it
};

// Its sub-libraries must be loaded first, or it aborts the process. cuDNN 8 gets no graph API.
struct Cudnn : cudnn::Api, cudnn::GraphApi {
  explicit Cudnn(const SharedLibrary& library);
  // The status of this thread's latest call, with cuDNN 9's explanation.
  std::string describe(cudnn::Status status) const;

  Path path;
  Version version;
  Version cuda;  // what it was built for
};

// A set that belongs together.
struct Toolkit {
  Nvrtc nvrtc;
  Cublas cublas;
  std::optional<Cudnn> cudnn;
};

struct Card {
  int ordinal;  // the driver's name for it
  std::string name;
  int architecture;
  int multiprocessors;
  int64_t bytes;
};

// The driver must be initialised.
std::vector<Card> list_cards(const Driver& driver);

}  // namespace tn::cuda

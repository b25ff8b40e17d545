// Reads a cuDNN 9's versions from its file. Once loaded, its cudnn_graph library never unloads, and
// would stand in for that of every later candidate.
#pragma once

#include "cuda/device/libraries.h"

namespace tn::cuda {

struct CudnnVersions {
  Version own;
  Version cuda;
};

// Nothing unless the file is an x86-64 ELF library whose code leaves no doubt.
std::optional<CudnnVersions> read_cudnn_versions(const Path& graph_library);

}  // namespace tn::cuda

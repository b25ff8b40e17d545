// Which of NVIDIA's releases suit a driver and a card.
#pragma once

#include "cuda/search/driver_search.h"
#include "diagnostics/gpu_report.h"

namespace tn::cuda {

inline constexpr Version kOldestToolkit{11, 2};
inline constexpr int kNewestToolkitMajor = 13;

// "NVIDIA A100 (compute capability 8.0)"
std::string describe(const Card& card);

// How to get libraries that suit: a pip command, or else why there are none. `machine` may be null.
std::string how_to_get_toolkit(const Machine* machine, const Card* card = nullptr);
std::string how_to_get_cudnn(int cuda_major, const Machine* machine);

// Why this cuDNN cannot run on the card, or "" if it can.
std::string why_cudnn_cannot_serve(Version cudnn, const Card& card);

// For a card that NVRTC has no cubin for.
Problem unsupported_card(const Machine& machine, const Card& card, const Nvrtc& nvrtc);

}  // namespace tn::cuda

// What the name of a file says about a CUDA library, on Linux and on Windows.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cuda/device/libraries.h"

namespace tn::cuda {

#ifdef _WIN32
inline constexpr bool kIsWindows = true;
#else
inline constexpr bool kIsWindows = false;
#endif

enum class Role { kDriver, kCudart, kNvrtc, kBuiltins, kCublas, kCublasLt, kCudnn, kCudnnPart };

// As in LibraryFinding::role.
const char* name_of(Role role);
// For a sentence: "NVRTC (libnvrtc.so.12)". A major of 0 stands for any.
std::string describe(Role role, int major = 0);

struct LibraryName {
  Role role;
  Version version;   // the minor is negative if the name has none
  std::string part;  // of cuDNN, such as "cnn_infer"
};

// Nothing for any other file, and for the bare names that only a linker should use.
std::optional<LibraryName> parse_library_name(std::string_view file_name);

// Whether a dependency is one of NVIDIA's, and so has to come from the same set.
bool is_nvidia_name(std::string_view file_name);

// Windows ignores case.
bool is_same_name(std::string_view a, std::string_view b);

}  // namespace tn::cuda

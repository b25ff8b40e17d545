// Launches kernels, compiling and loading each program on its first use.
#pragma once

#include <unordered_map>

#include "array/allocator.h"
#include "base/dims.h"
#include "cuda/device/compiler.h"
#include "cuda/device/context.h"
#include "cuda/device/programs.h"
#include "cuda/kernels/params.h"

namespace tn::cuda {

// Every kernel loops over its work, so the number of blocks changes no result.
struct Grid {
  int64_t blocks;
  int threads = kBlockThreads;

  // A thread for each item.
  static Grid over(int64_t items) {
    return {divide_up(items, kBlockThreads),
            static_cast<int>(std::min<int64_t>(round_up(items, kWarpThreads), kBlockThreads))};
  }
  // A thread for each 16 bytes of `count` elements.
  static Grid over_vectors(int64_t count, DType dtype) {
    return over(divide_up(count, kVectorBytes / size_of(dtype)));
  }
};

class Launcher {
 public:
  Launcher(Context& context, Allocator& allocator, const Nvrtc& nvrtc, Target target)
      : context_(context), allocator_(allocator), nvrtc_(nvrtc), target_(target) {}

  // `kernel` is a string literal. An empty grid launches nothing.
  template <class Params>
  void launch(const Program& program, const char* kernel, Grid grid, const Params& params) {
    static_assert(sizeof(Params) <= kMostParameterBytes);
    launch(program, kernel, grid, &params, sizeof params);
  }

  // The two halves of a launch, for held work. The context must be current. The second takes no
  // lock and frees no memory.
  driver::Function find(const Program& program, const char* kernel);
  driver::Status enqueue(driver::Function function, Grid grid, const void* params, size_t bytes);

 private:
  static constexpr size_t kMostParameterBytes = 4096;

  struct Loaded {
    driver::Module module;
    std::vector<std::pair<const char*, driver::Function>> kernels;
  };
  struct ProgramHash {
    size_t operator()(const Program& program) const;
  };

  void launch(const Program& program, const char* kernel, Grid grid, const void* params,
              size_t bytes);
  driver::Module load(const Program& program);

  // Code takes device memory as it is loaded, which the driver may put off until the launch.
  template <class Call>
  driver::Status with_room(Call&& call) {
    const driver::Status status = call();
    if (status != driver::kOutOfMemory) return status;
    allocator_.trim();
    return call();
  }

  Context& context_;
  Allocator& allocator_;
  const Nvrtc& nvrtc_;
  Target target_;
  std::mutex mutex_;
  std::unordered_map<Program, Loaded, ProgramHash> loaded_;
};

}  // namespace tn::cuda

#include "cuda/device/launcher.h"

#include <algorithm>
#include <chrono>

#include "base/log.h"
#include "cuda/device/image_cache.h"

namespace tn::cuda {
namespace {

// Enough waves of blocks to even out their finishing times.
constexpr int64_t kBlocksPerMultiprocessor = 32;

}  // namespace

size_t Launcher::ProgramHash::operator()(const Program& program) const {
  return std::hash<const KernelFile*>()(program.file) << 20 ^
         static_cast<size_t>(program.choice) << 10 ^ static_cast<size_t>(program.dtype) << 4 ^
         static_cast<size_t>(program.part + 1);
}

void Launcher::launch(const Program& program, const char* kernel, Grid grid, const void* params,
                      size_t bytes) {
  if (grid.blocks == 0) return;
  const Context::Current current(context_);
  auto* const function = find(program, kernel);
  context_.check(with_room([&] { return enqueue(function, grid, params, bytes); }), kernel);
  context_.note_launch(kernel);
}

driver::Status Launcher::enqueue(driver::Function function, Grid grid, const void* params,
                                 size_t bytes) {
  const auto blocks = static_cast<unsigned>(
      std::min(grid.blocks, kBlocksPerMultiprocessor * context_.card().multiprocessors));
  // In this form the driver checks the size against the kernel's.
  const auto tag = [](intptr_t number) { return reinterpret_cast<void*>(number); };
  void* arguments[] = {tag(driver::kLaunchBuffer), const_cast<void*>(params),
                       tag(driver::kLaunchBufferSize), &bytes, tag(driver::kLaunchEnd)};
  return context_.driver().cuLaunchKernel(function, blocks, 1, 1, grid.threads, 1, 1, 0,
                                          context_.stream(), nullptr, arguments);
}

driver::Function Launcher::find(const Program& program, const char* kernel) {
  const std::lock_guard lock(mutex_);
  auto place = loaded_.find(program);
  if (place == loaded_.end()) place = loaded_.emplace(program, Loaded{load(program)}).first;
  Loaded& loaded = place->second;
  for (const auto& [name, function] : loaded.kernels) {
    if (name == kernel) return function;
  }
  driver::Function function = nullptr;
  context_.check(with_room([&] {
                   return context_.driver().cuModuleGetFunction(&function, loaded.module, kernel);
                 }),
                 kernel);
  loaded.kernels.emplace_back(kernel, function);
  return function;
}

driver::Module Launcher::load(const Program& program) {
  const std::string name = name_of(program);
  if (const std::vector<Program> known = all_programs();
      std::ranges::find(known, program) == known.end()) {
    fail(ErrorKind::kInternal, "the GPU program ", name,
         " is not one that its KernelFile declares");
  }
  const std::string source = source_of(program);
  const std::string key = compilation_settings(nvrtc_, target_) + source;
  driver::Module module = nullptr;
  const auto load_image = [&](const std::string& image) {
    return with_room([&] { return context_.driver().cuModuleLoadData(&module, image.c_str()); });
  };
  if (const std::optional<std::string> kept = find_image(name, key);
      kept && load_image(*kept) == driver::kSuccess) {
    return module;
  }

  const auto start = std::chrono::steady_clock::now();
  const std::string image = compile(nvrtc_, target_, name, source);
  log(LogLevel::kDebug, "compiled ", name, " for ", target_, " in ",
      (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1), " ms");
  context_.check(load_image(image), text("loading ", name, " for ", target_).c_str());
  keep_image(name, key, image);
  return module;
}

}  // namespace tn::cuda

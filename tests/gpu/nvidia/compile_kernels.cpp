// Compiles programs one by one, as the library does, with the NVRTC at a given path. It prints the
// processor time of each. No card or driver is needed.
#include <cstdio>
#include <ctime>
#include <fstream>
#include <regex>

#include "cuda/device/compiler.h"
#include "cuda/device/programs.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::cuda;  // NOLINT(google-build-using-namespace)

int main(int count, char** arguments) try {
  if (count < 5) {
    std::puts("usage: tenon_compile_kernels BUILTINS NVRTC sm_80|compute_80 NAME_PATTERN [FOLDER]");
    return 2;
  }
  const SharedLibrary builtins(to_path(arguments[1]));
  const Nvrtc nvrtc{SharedLibrary(to_path(arguments[2]))};
  const std::string name = arguments[3];
  const Target target{std::stoi(name.substr(name.find('_') + 1)), name.starts_with("compute")};
  const std::regex pattern(arguments[4]);
  for (const Program& program : all_programs()) {
    if (!std::regex_match(name_of(program), pattern)) continue;
    const std::clock_t start = std::clock();
    const std::string image = compile(nvrtc, target, name_of(program), source_of(program));
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    std::printf("%s: %zu bytes, %.3f s\n", name_of(program).c_str(), image.size(), seconds);
    if (count > 5) {
      std::ofstream(to_path(arguments[5]) / name_of(program), std::ios::binary) << image;
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

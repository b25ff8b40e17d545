// Proves that an NVRTC compiles the back end's programs to machine code, for its oldest or newest
// architecture. To save time, programs of one family and dtype share a compilation, and a program
// that has passed leaves a stamp.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <tuple>

#include "base/error.h"
#include "cuda/device/compiler.h"
#include "cuda/device/programs.h"

namespace tn::cuda {
namespace {

constexpr int kOldestArchitecture = 50;
// Past this, a program costs no less.
constexpr size_t kMostInBatch = 24;

using Programs = std::vector<Program>;

// Each family and each formula in one of its dtypes, which differs from compiler to compiler. The
// formulas are dealt out between the two architectures.
Programs sample(int major, bool newest) {
  std::map<std::tuple<std::string_view, int, int>, Programs> by_code;
  for (const Program& program : all_programs()) {
    by_code[{program.file->name(), program.choice, program.part}].push_back(program);
  }
  Programs chosen;
  size_t turn = major;
  for (const auto& [code, dtypes] : by_code) {
    ++turn;
    const bool is_pointwise = dtypes[0].file->choices() == KernelFile::kEachFormula;
    if (is_pointwise && (turn % 2 == 0) != newest) continue;
    chosen.push_back(dtypes[(turn / 2 + major + (newest ? 1 : 0)) % dtypes.size()]);
  }
  return chosen;
}

std::string namespace_of(size_t place) { return text("program_", place, "_"); }

// A program is headers, which know only the dtype, and then its family's file. Here the headers
// come once, and each copy of that file has a namespace of its own, which also renames its kernels.
std::string joint_source(std::span<const Program> batch) {
  constexpr std::string_view kOpening = "namespace tn::cuda {";
  constexpr std::string_view kLinkage = "extern \"C\" ";
  const std::string source = source_of(batch[0]);
  const size_t headers = source.find("#line");
  // The formula is chosen in a header that two families share.
  const size_t family = source.rfind(kOpening, source.find("namespace formulas {"));
  std::string own = source.substr(family + kOpening.size());
  if (const size_t again = own.find(kOpening); again != std::string::npos) {
    own.erase(again, kOpening.size());
    own.erase(own.rfind("}  // namespace tn::cuda", again), 1);
  }
  for (size_t at = own.find(kLinkage); at != std::string::npos; at = own.find(kLinkage)) {
    own.erase(at, kLinkage.size());
  }
  std::string joint = text(kOpening, " constexpr int kDType = ", static_cast<int>(batch[0].dtype),
                           "; }\n", source.substr(headers, family - headers));
  for (size_t i = 0; i < batch.size(); ++i) {
    joint +=
        text("namespace tn::cuda::", namespace_of(i),
             " { constexpr int kChoice = ", batch[i].choice, ", kPart = ", batch[i].part, ";", own);
  }
  return joint;
}

class Checker {
 public:
  Checker(const Nvrtc& nvrtc, Target target, Path stamps)
      : nvrtc_(nvrtc), target_(target), stamps_(std::move(stamps)) {
    create_directories(stamps_);
  }

  bool has_passed(const Program& program) const { return exists(stamp_of(program)); }

  // Throws NVRTC's log for the first program that fails.
  void check(std::span<const Program> batch) const {
    const bool passed = batch.size() > 1 && compile_together(batch);
    for (const Program& program : batch) {
      if (!passed) machine_code(name_of(program), source_of(program));
      const std::ofstream stamp(stamp_of(program));
    }
  }

 private:
  Path stamp_of(const Program& program) const {
    const std::string key = compilation_settings(nvrtc_, target_) + source_of(program);
    return stamps_ / text(name_of(program), "-", std::to_string(std::hash<std::string>()(key)));
  }

  std::string machine_code(const std::string& name, const std::string& source) const {
    std::string image = compile(nvrtc_, target_, name, source);
    if (!image.starts_with("\177ELF") || image.find(".text.") == std::string::npos) {
      fail(ErrorKind::kInternal, name, " gave no machine code");
    }
    return image;
  }

  bool compile_together(std::span<const Program> batch) const try {
    const std::string image = machine_code("a batch", joint_source(batch));
    for (size_t i = 0; i < batch.size(); ++i) {
      if (image.find(namespace_of(i)) == std::string::npos) {
        fail(ErrorKind::kInternal, name_of(batch[i]), " left no kernel in its batch");
      }
    }
    return true;
  } catch (const Error& error) {
    std::printf("%s\ncompiling its programs one by one\n", error.what());
    return false;
  }

  const Nvrtc& nvrtc_;
  Target target_;
  Path stamps_;
};

void check_kernels(const Nvrtc& nvrtc, bool newest, bool all, const Path& stamps) {
  const Target target{newest ? nvrtc.architectures.back()
                             : *std::ranges::lower_bound(nvrtc.architectures, kOldestArchitecture),
                      false};
  const Checker checker(nvrtc, target, stamps / text("nvrtc", nvrtc.version, "-", target));
  const Programs wanted = all ? all_programs() : sample(nvrtc.version.major, newest);
  std::map<std::pair<std::string_view, DType>, Programs> groups;
  int64_t unchanged = std::ssize(wanted);
  for (const Program& program : wanted) {
    if (checker.has_passed(program)) continue;
    groups[{program.file->name(), program.dtype}].push_back(program);
    --unchanged;
  }
  for (const auto& [kind, group] : groups) {
    for (size_t first = 0; first < group.size(); first += kMostInBatch) {
      checker.check(std::span(group).subspan(first, std::min(kMostInBatch, group.size() - first)));
    }
  }
  std::puts(text(target, ", ", std::ssize(wanted), " of ", std::ssize(all_programs()),
                 " programs, ", unchanged, " of them unchanged since they passed")
                .c_str());
}

}  // namespace
}  // namespace tn::cuda

int main(int count, char** arguments) try {
  if (count != 6) {
    std::puts("usage: tenon_check_kernels BUILTINS NVRTC oldest|newest all|sample STAMP_FOLDER");
    return 2;
  }
  const tn::SharedLibrary builtins(tn::to_path(arguments[1]));
  const tn::cuda::Nvrtc nvrtc{tn::SharedLibrary(tn::to_path(arguments[2]))};
  tn::cuda::check_kernels(nvrtc, std::string_view(arguments[3]) == "newest",
                          std::string_view(arguments[4]) == "all", tn::to_path(arguments[5]));
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

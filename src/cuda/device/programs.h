// A program is what NVRTC compiles at once: one file of kernels/, for one dtype and one choice.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"

namespace tn::cuda {

class KernelFile;

// The kernels see these as kDType, kChoice and kPart.
struct Program {
  const KernelFile* file;
  DType dtype;
  int choice = 0;
  int part = 0;

  bool operator==(const Program&) const = default;
};

inline constexpr std::array kFloatingTypes{DType::kFloat32, DType::kFloat64};
inline constexpr std::array kStoredFloats{DType::kFloat32, DType::kFloat64, DType::kFloat16,
                                          DType::kBfloat16};
inline constexpr std::array kNarrowFloats{DType::kFloat32, DType::kFloat16, DType::kBfloat16};
inline constexpr std::array kComputeTypes{DType::kFloat32, DType::kFloat64, DType::kInt64};
inline constexpr std::array kFormulaTypes{DType::kFloat32, DType::kFloat64, DType::kInt64,
                                          DType::kUint64};

// Declares kernels/NAME.cuh, and the programs that may be compiled from it. Define one at namespace
// scope, beside the code that launches its kernels.
class KernelFile {
 public:
  // In place of a number of choices: the choice and the part are those of a pointwise formula.
  static constexpr int kEachFormula = -1;

  // `dtypes` must be static. The choices run from 0 up.
  KernelFile(const char* name, std::span<const DType> dtypes, int choices = 1);
  KernelFile(const KernelFile&) = delete;

  std::string_view name() const { return name_; }
  int choices() const { return choices_; }
  Program program(DType dtype, int choice = 0, int part = 0) const {
    return {this, dtype, choice, part};
  }
  void list_programs(std::vector<Program>& programs) const;

 private:
  const char* name_;
  std::span<const DType> dtypes_;
  int choices_;
};

// The small program that serves common formulas and copies of small tensors. map.cpp defines it.
extern const KernelFile kBasicFile;

// "map-float32-relu-0"
std::string name_of(const Program& program);

// The whole text, with no #include left.
std::string source_of(const Program& program);

// Every program that the back end may ask for. It refuses any other, so that compiling these
// proves all that can run.
std::vector<Program> all_programs();

struct SourceFile {
  std::string_view name;  // as in an #include
  std::string_view text;
};

// kernels/ and src/math, which the build embeds.
std::span<const SourceFile> source_files();

}  // namespace tn::cuda

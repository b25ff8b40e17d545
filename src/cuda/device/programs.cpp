#include "cuda/device/programs.h"

#include <algorithm>

#include "base/error.h"
#include "math/pointwise.h"

namespace tn::cuda {
namespace {

// Never destroyed: another thread may load a program while the process exits.
std::vector<const KernelFile*>& kernel_files() {
  static auto& files = *new std::vector<const KernelFile*>;
  return files;
}

// Includes are expanded here and not by NVRTC, so that the text alone decides the code, and can be
// the key of the cache.
void expand(std::string_view name, std::vector<std::string_view>& seen, std::string& out) {
  constexpr std::string_view kInclude = "#include \"";
  if (std::ranges::find(seen, name) != seen.end()) return;
  seen.push_back(name);
  const auto file = std::ranges::find(source_files(), name, &SourceFile::name);
  if (file == source_files().end()) fail(ErrorKind::kInternal, name, " is not embedded");
  out += text("#line 1 \"", name, "\"\n");
  std::string_view rest = file->text;
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.starts_with(kInclude)) {
      expand(line.substr(kInclude.size(), line.rfind('"') - kInclude.size()), seen, out);
      out += text("#line ", number + 1, " \"", name, "\"\n");
    } else {
      if (!line.starts_with("#pragma once")) out += line;
      out += '\n';
    }
  }
}

}  // namespace

KernelFile::KernelFile(const char* name, std::span<const DType> dtypes, int choices)
    : name_(name), dtypes_(dtypes), choices_(choices) {
  std::vector<const KernelFile*>& files = kernel_files();
  files.insert(std::ranges::upper_bound(files, this->name(), {}, &KernelFile::name), this);
}

void KernelFile::list_programs(std::vector<Program>& programs) const {
  for (const DType dtype : dtypes_) {
    for (int choice = 0; choice < choices_; ++choice) programs.push_back(program(dtype, choice));
    for (int op = 0; choices_ == kEachFormula && op < math::kPointwise.count; ++op) {
      const math::Rule& rule = math::kPointwise.rules[op];
      if (!rule.computes_in(is_floating(dtype))) continue;
      programs.push_back(program(dtype, op, math::kValuePart));
      for (int part = 0; is_floating(dtype) && part < rule.arity(); ++part) {
        if (rule.has_gradient_formula(part)) programs.push_back(program(dtype, op, part));
      }
    }
  }
}

std::string name_of(const Program& program) {
  std::string name = text(program.file->name(), "-", program.dtype);
  if (program.file->choices() == KernelFile::kEachFormula) {
    name += text("-", math::kPointwise.rules[program.choice].name);
    if (program.part != math::kValuePart) name += text("-", program.part);
  } else if (program.file->choices() > 1) {
    name += text("-", program.choice);
  }
  return name;
}

std::string source_of(const Program& program) {
  std::string source = text("namespace tn::cuda {\n[[maybe_unused]] constexpr int kDType = ",
                            static_cast<int>(program.dtype), ", kChoice = ", program.choice,
                            ", kPart = ", program.part, ";\n}\n");
  std::vector<std::string_view> seen;
  expand(text("cuda/kernels/", program.file->name(), ".cuh"), seen, source);
  return source;
}

std::vector<Program> all_programs() {
  std::vector<Program> programs;
  for (const KernelFile* file : kernel_files()) file->list_programs(programs);
  return programs;
}

}  // namespace tn::cuda

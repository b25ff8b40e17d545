// Integers that may follow the batch size, and how the written graph works them out.
#pragma once

#include "graph/export/term.h"
#include "graph/export/trace.h"

namespace tn::graph::exporting {

// Ends the translation of one op. `why` follows the op's name, as in "with a mask".
[[noreturn]] void refuse(std::string_view why);

// An integer as each run had it.
struct Size {
  Size(int64_t value = 0) { in_run.fill(value); }  // NOLINT(google-explicit-constructor)

  bool is_fixed() const { return *this == in_run[0]; }
  // Refuses one that follows the batch.
  int64_t fixed() const;
  bool operator==(const Size& other) const = default;

  PerRun<int64_t> in_run;
};
using Sizes = std::vector<Size>;

Size operator+(Size a, const Size& b);
Size operator*(Size a, const Size& b);
Size product(std::span<const Size> sizes);
IntList fixed(const Sizes& sizes);

class Batch {
 public:
  // `input` is undefined if no input has a batch axis.
  Batch(Builder& builder, const Size& size, Term input, int axis)
      : builder_(builder), size_(size), input_(input), axis_(axis) {}

  // An int64 vector. Each size must be a whole multiple of the batch size plus a constant.
  Term vector(const Sizes& sizes);
  Term scalar(const Size& size) { return squeeze(vector({size}), {0}); }

 private:
  Builder& builder_;
  Size size_;
  Term input_;
  int axis_;
  Term term_;  // a vector of one, made when first needed
};

}  // namespace tn::graph::exporting

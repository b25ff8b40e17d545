// tenon.h with destructors and exceptions, so that a test reads as what it checks.
#pragma once

#include <tenon/tenon.h>

#include <string>
#include <vector>

#include "support/tensor.h"

namespace tenon::test {

/// Throws the last error unless `status` is TN_OK.
void ok(tn_status status);

using Bytes = std::vector<unsigned char>;

/// Owns one handle.
class Array {
 public:
  Array() = default;
  explicit Array(tn_array handle) : handle_(handle) {}
  explicit Array(const Tensor& tensor, tn_device device = TN_CPU);
  Array(Array&& other) noexcept : handle_(other.release()) {}
  Array& operator=(Array&& other) noexcept;
  ~Array();

  tn_array handle() const { return handle_; }
  tn_array release();

  tn_array_info info() const;
  Shape shape() const;
  bool recorded() const { return (info().flags & TN_ARRAY_RECORDED) != 0; }
  Bytes bytes() const;
  Tensor read() const;
  Values values() const { return read().values; }
  void write(const Values& values) const;

  Array share() const;
  void require_grad() const { ok(tn_array_set_requires_grad(handle_, 1)); }
  Array grad() const;
  void backward(tn_round round = TN_GRAD_REPLACE, uint32_t flags = 0) const;

 private:
  tn_array handle_ = 0;
};

/// An array of one axis.
Array vector_of(const Values& values, tn_dtype dtype = TN_FLOAT32);
/// A float32 one that requires a gradient.
Array leaf(const Values& values);
Array zeros(const Shape& shape, tn_dtype dtype = TN_FLOAT32);

class Generator {
 public:
  explicit Generator(uint64_t seed) { ok(tn_generator_create(seed, &handle_)); }
  Generator(Generator&& other) noexcept : handle_(other.handle_) { other.handle_ = 0; }
  ~Generator();

  tn_generator handle() const { return handle_; }
  uint64_t position() const;

 private:
  tn_generator handle_ = 0;
};

/// A tn_arg that owns its list. It converts implicitly, for calls like `call("add", {x, 1})`.
class Arg {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Arg(tn_arg raw) : raw_(raw) {}
  Arg(const Array& array) : raw_(tn_arg_array(array.handle())) {}
  Arg(const Generator& generator) : raw_(tn_arg_generator(generator.handle())) {}
  Arg(bool value) : raw_(tn_arg_bool(value ? 1 : 0)) {}
  Arg(int value) : raw_(tn_arg_int(value)) {}
  Arg(int64_t value) : raw_(tn_arg_int(value)) {}
  Arg(double value) : raw_(tn_arg_float(value)) {}
  Arg(const char* text) : raw_(tn_arg_string(text)) {}
  Arg(const Ints& values);
  Arg(const Values& values);
  Arg(const std::vector<tn_array>& handles);
  // NOLINTEND(google-explicit-constructor)

  /// Valid for as long as this object.
  tn_arg raw() const;

 private:
  tn_arg raw_;
  Ints integers_;
  Values reals_;
  std::vector<tn_array> handles_;
};
using Args = std::vector<Arg>;
using Handles = std::vector<tn_array>;

/// Calls an op and drops its results.
tn_status attempt(const char* op, const Args& args, uint32_t flags = 0, int n_results = 1);
std::vector<Array> call_many(const char* op, const Args& args, int n_results, uint32_t flags = 0);
Array call(const char* op, const Args& args, uint32_t flags = 0);
Array record(const char* op, const Args& args);
void in_place(const char* op, const Args& args, uint32_t flags = 0);

/// tn_grad() with a seed of ones.
std::vector<Array> gradients(const Array& root, const Handles& inputs, uint32_t flags);

/// tn_invoke_described() with its fields as arguments. `count` may be null.
tn_status invoke_described(tn_op op, uint32_t flags, const tn_arg* args, int32_t n_args,
                           tn_array_info* results, int32_t capacity, int32_t* count);

/// Describes how a call's outcome differs from failing with `expected` and a message that holds
/// each of `fragments`, or returns "".
std::string unlike_failure(tn_status actual, tn_status expected,
                           const std::vector<std::string>& fragments);

int64_t memory_stat(tn_stat stat, tn_device device = TN_CPU);
int64_t live_handles();
std::vector<tn_op> all_ops();
tn_op find_op(const char* name);
tn_op_info describe(tn_op op);
tn_param_info describe_param(tn_op op, int index);

/// A place to compute: the CPU with one instruction set, or a GPU.
struct Target {
  tn_device device;
  std::string name;

  /// Makes the process use this target's instruction set.
  void select() const;
};
/// Every target that this machine has, the best CPU one first. TENON_TEST_TARGETS=gpu leaves
/// out the CPU, and =best its slower instruction sets.
const std::vector<Target>& all_targets();

/// The handles and bytes in use on every device, as text that is easy to compare and to print.
std::string resources_in_use();

}  // namespace tenon::test

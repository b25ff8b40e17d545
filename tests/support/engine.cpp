#include "support/engine.h"

#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace tenon::test {
namespace {

Bytes encode_all(tn_dtype dtype, const Values& values) {
  const size_t width = tn_dtype_size(dtype);
  Bytes bytes(values.size() * width);
  for (size_t i = 0; i < values.size(); ++i) encode(dtype, values[i], &bytes[i * width]);
  return bytes;
}

tn_status invoke(const char* op, const Args& args, uint32_t flags, std::vector<Array>& results) {
  std::vector<tn_arg> raw;
  for (const Arg& arg : args) raw.push_back(arg.raw());
  Handles handles(results.size());
  const tn_status status = tn_call(op, flags, raw.data(), static_cast<int32_t>(raw.size()),
                                   handles.data(), static_cast<int32_t>(handles.size()));
  for (size_t i = 0; i < handles.size(); ++i) results[i] = Array(handles[i]);
  return status;
}

std::vector<Target> find_targets() {
  std::vector<Target> targets{{TN_CPU, ""}};
  for (const char letter : std::string(tn_cpu_simd_targets())) {
    if (letter == ',') {
      targets.push_back({TN_CPU, ""});
    } else {
      targets.back().name += letter;
    }
  }
  const char* only = std::getenv("TENON_TEST_TARGETS");
  if (only != nullptr && std::string(only) == "best") targets.resize(1);
  if (only != nullptr && std::string(only) == "gpu") {
    ok(tn_device_check(TN_GPU(0)));
    targets.clear();
  }
  int32_t gpus = 0;
  ok(tn_gpu_count(&gpus));
  for (int32_t i = 0; i < gpus; ++i) targets.push_back({TN_GPU(i), "gpu" + std::to_string(i)});
  return targets;
}

}  // namespace

void ok(tn_status status) {
  if (status == TN_OK) return;
  throw std::runtime_error(std::string(tn_status_name(status)) + ": " + tn_last_error());
}

Array::Array(const Tensor& tensor, tn_device device) {
  const Bytes bytes = encode_all(tensor.dtype, tensor.values);
  ok(tn_array_create(tensor.dtype, tensor.shape.data(), static_cast<int32_t>(tensor.rank()),
                     bytes.data(), std::ssize(bytes), device, &handle_));
}

Array& Array::operator=(Array&& other) noexcept {
  const Array old(std::exchange(handle_, other.release()));
  return *this;
}

Array::~Array() {
  if (handle_ != 0) tn_array_free(handle_);
}

tn_array Array::release() { return std::exchange(handle_, 0); }

tn_array_info Array::info() const {
  tn_array_info info{};
  ok(tn_array_describe(handle_, &info));
  return info;
}

Shape Array::shape() const {
  const tn_array_info described = info();
  return {described.shape, described.shape + described.rank};
}

Bytes Array::bytes() const {
  Bytes bytes(size_of(shape()) * tn_dtype_size(info().dtype));
  ok(tn_array_read(handle_, bytes.data(), std::ssize(bytes)));
  return bytes;
}

Tensor Array::read() const {
  Tensor tensor = filled(info().dtype, shape());
  const Bytes raw = bytes();
  const size_t width = tn_dtype_size(tensor.dtype);
  for (size_t i = 0; i < tensor.values.size(); ++i) {
    tensor.values[i] = decode(tensor.dtype, &raw[i * width]);
  }
  return tensor;
}

void Array::write(const Values& values) const {
  const Bytes bytes = encode_all(info().dtype, values);
  ok(tn_array_write(handle_, bytes.data(), std::ssize(bytes)));
}

Array Array::share() const {
  tn_array second = 0;
  ok(tn_array_share(handle_, &second));
  return Array(second);
}

Array Array::grad() const {
  tn_array gradient = 0;
  ok(tn_array_grad(handle_, &gradient));
  return Array(gradient);
}

void Array::backward(tn_round round, uint32_t flags) const {
  ok(tn_backward(handle_, 0, round, flags));
}

Array vector_of(const Values& values, tn_dtype dtype) {
  return Array(cast({dtype, {std::ssize(values)}, values}, dtype));
}

Array leaf(const Values& values) {
  Array array = vector_of(values);
  array.require_grad();
  return array;
}

Array zeros(const Shape& shape, tn_dtype dtype) {
  tn_array handle = 0;
  ok(tn_array_create(dtype, shape.data(), static_cast<int32_t>(shape.size()), nullptr, 0, TN_CPU,
                     &handle));
  return Array(handle);
}

Generator::~Generator() {
  if (handle_ != 0) tn_generator_free(handle_);
}

uint64_t Generator::position() const {
  uint64_t seed = 0;
  uint64_t position = 0;
  ok(tn_generator_state(handle_, &seed, &position));
  return position;
}

Arg::Arg(const Ints& values) : raw_(tn_arg_ints(nullptr, 0)), integers_(values) {}
Arg::Arg(const Values& values) : raw_(tn_arg_floats(nullptr, 0)), reals_(values) {}
Arg::Arg(const Handles& handles) : raw_(tn_arg_arrays(nullptr, 0)), handles_(handles) {}

tn_arg Arg::raw() const {
  if (!integers_.empty()) {
    return tn_arg_ints(integers_.data(), static_cast<int32_t>(integers_.size()));
  }
  if (!reals_.empty()) return tn_arg_floats(reals_.data(), static_cast<int32_t>(reals_.size()));
  if (!handles_.empty()) {
    return tn_arg_arrays(handles_.data(), static_cast<int32_t>(handles_.size()));
  }
  return raw_;
}

tn_status attempt(const char* op, const Args& args, uint32_t flags, int n_results) {
  std::vector<Array> results(n_results);
  return invoke(op, args, flags, results);
}

std::vector<Array> call_many(const char* op, const Args& args, int n_results, uint32_t flags) {
  std::vector<Array> results(n_results);
  ok(invoke(op, args, flags, results));
  return results;
}

Array call(const char* op, const Args& args, uint32_t flags) {
  return std::move(call_many(op, args, 1, flags)[0]);
}

Array record(const char* op, const Args& args) { return call(op, args, TN_RECORD); }

void in_place(const char* op, const Args& args, uint32_t flags) {
  call_many(op, args, 0, flags | TN_IN_PLACE);
}

std::vector<Array> gradients(const Array& root, const Handles& inputs, uint32_t flags) {
  Handles found(inputs.size());
  ok(tn_grad(root.handle(), 0, inputs.data(), std::ssize(inputs), flags, found.data()));
  return {found.begin(), found.end()};
}

tn_status invoke_described(tn_op op, uint32_t flags, const tn_arg* args, int32_t n_args,
                           tn_array_info* results, int32_t capacity, int32_t* count) {
  tn_invocation invocation{op, flags, args, results, n_args, capacity, -1, 0};
  const tn_status status = tn_invoke_described(&invocation);
  if (count != nullptr) *count = invocation.n_results;
  return status;
}

std::string unlike_failure(tn_status actual, tn_status expected,
                           const std::vector<std::string>& fragments) {
  const std::string wanted = tn_status_name(expected);
  if (actual == TN_OK) return "succeeded, expected " + wanted;
  const std::string message = tn_last_error();
  if (actual != expected) {
    return tn_status_name(actual) + (" (" + message + "), expected " + wanted);
  }
  if (message.empty()) return "failed without a message";
  std::string missing;
  for (const std::string& fragment : fragments) {
    if (message.find(fragment) == std::string::npos) missing += " '" + fragment + "'";
  }
  return missing.empty() ? "" : "the message '" + message + "' lacks" + missing;
}

int64_t memory_stat(tn_stat stat, tn_device device) {
  int64_t value = 0;
  ok(tn_memory_stat(device, stat, &value));
  return value;
}

int64_t live_handles() {
  int64_t count = 0;
  ok(tn_array_live_count(&count));
  return count;
}

std::vector<tn_op> all_ops() {
  int32_t count = 0;
  ok(tn_op_count(&count));
  std::vector<tn_op> ops(count);
  for (int32_t i = 0; i < count; ++i) ok(tn_op_at(i, &ops[i]));
  return ops;
}

tn_op find_op(const char* name) {
  tn_op op = 0;
  ok(tn_op_find(name, &op));
  return op;
}

tn_op_info describe(tn_op op) {
  tn_op_info info{};
  ok(tn_op_describe(op, &info));
  return info;
}

tn_param_info describe_param(tn_op op, int index) {
  tn_param_info info{};
  ok(tn_op_describe_param(op, index, &info));
  return info;
}

void Target::select() const {
  if (device == TN_CPU) ok(tn_cpu_set_simd(name.c_str()));
}

const std::vector<Target>& all_targets() {
  static const std::vector<Target> targets = find_targets();
  return targets;
}

std::string resources_in_use() {
  int64_t bytes = memory_stat(TN_STAT_BYTES_IN_USE);
  for (const Target& target : all_targets()) {
    if (target.device != TN_CPU) bytes += memory_stat(TN_STAT_BYTES_IN_USE, target.device);
  }
  return std::to_string(live_handles()) + " handles, " + std::to_string(bytes) + " bytes";
}

}  // namespace tenon::test

// Tenon for C++11 and later: tenon.h with destructors, operators and exceptions.
// SPDX-License-Identifier: Apache-2.0
//
// Every op that has an input which needs a gradient is recorded, unless a NoGrad is alive.
#ifndef TENON_TENON_HPP
#define TENON_TENON_HPP

#include <memory>
#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "tenon/call.h"

namespace tenon {

/// What every failure throws.
class Error : public std::runtime_error {
 public:
  Error(tn_status status, const std::string& text) : std::runtime_error(text), status_(status) {}
  tn_status status() const noexcept { return status_; }

 private:
  tn_status status_;
};

/// Throws the failure that a function of tenon.h has just returned, if any.
inline void check(tn_status status) {
  if (status != TN_OK) throw Error(status, tn_last_error());
}

/// While one is alive, its thread's ops are not recorded.
class NoGrad {
 public:
  NoGrad() noexcept { ++depth(); }
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;
  ~NoGrad() { --depth(); }

  /// The flags for a call of tenon.h that should follow this rule.
  static uint32_t flags() noexcept { return depth() == 0 ? uint32_t{TN_RECORD} : 0; }

 private:
  static int& depth() noexcept {
    static thread_local int count = 0;
    return count;
  }
};

/// A shape, a list of axes, or any other list of integers.
using Ints = std::vector<int64_t>;

/// A handle that frees itself. A copy names the same array, and so has the same gradient.
class Array {
 public:
  /// No array. An op takes it for an argument that was left out.
  Array() noexcept = default;

  /// Copies row-major elements, which must fill the shape exactly.
  template <class T>
  Array(const std::vector<T>& values, const Ints& shape, tn_device device = TN_CPU) {
    // tn_array_create() would take no data at all for zeros.
    const T none{};
    check(tn_array_create(tn_dtype_at(&none), shape.data(), static_cast<int32_t>(shape.size()),
                          values.empty() ? &none : values.data(),
                          static_cast<int64_t>(values.size() * sizeof(T)), device, &handle_));
  }

  Array(const Array& other) {
    if (other.handle_ != 0) check(tn_array_share(other.handle_, &handle_));
  }
  Array(Array&& other) noexcept : handle_(other.release()) {}
  Array& operator=(Array other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Array() {
    if (handle_ != 0) tn_array_free(handle_);
  }

  /// Takes over a handle from tenon.h.
  static Array adopt(tn_array handle) noexcept {
    Array array;
    array.handle_ = handle;
    return array;
  }

  /// Reads row-major memory with no copy, and holds `data` for as long as anything needs it.
  template <class T>
  static Array wrap(std::shared_ptr<T> data, const Ints& shape) {
    using Owner = std::shared_ptr<T>;
    std::unique_ptr<Owner> owner(new Owner(std::move(data)));
    tn_buffer buffer{};
    buffer.data = owner->get();
    buffer.shape = shape.data();
    buffer.dtype = tn_dtype_at(owner->get());
    buffer.rank = static_cast<int32_t>(shape.size());
    buffer.release = [](void* context) { delete static_cast<Owner*>(context); };
    buffer.context = owner.get();
    Array array;
    check(tn_array_wrap(&buffer, &array.handle_));
    owner.release();  // NOLINT(bugprone-unused-return-value): the array has it now
    return array;
  }

  /// The handle, for a call of tenon.h. It stays this object's.
  tn_array handle() const noexcept { return handle_; }
  /// Gives the handle up. The caller frees it.
  tn_array release() noexcept {
    const tn_array handle = handle_;
    handle_ = 0;
    return handle;
  }

  tn_dtype dtype() const { return info().dtype; }
  tn_device device() const { return info().device; }
  Ints shape() const {
    const tn_array_info known = info();
    return {known.shape, known.shape + known.rank};
  }
  int64_t size() const {
    int64_t count = 1;
    for (const int64_t axis : shape()) count *= axis;
    return count;
  }

  /// The elements in row-major order. T must match the dtype.
  template <class T>
  std::vector<T> values() const {
    const auto count = static_cast<size_t>(size());
    // Not read into the vector itself, as one of bools is packed.
    const std::unique_ptr<T[]> elements(new T[count]);
    check(TN_READ(handle_, elements.get(), count));
    return std::vector<T>(elements.get(), elements.get() + count);
  }
  /// The value of a real array that has one element.
  double item() const;

  void set_requires_grad(bool on = true) const {
    check(tn_array_set_requires_grad(handle_, on ? 1 : 0));
  }
  void backward(tn_round round = TN_GRAD_REPLACE, uint32_t flags = 0) const {
    check(tn_backward(handle_, 0, round, flags));
  }
  /// The gradient itself: later passes show in it.
  Array grad() const {
    Array gradient;
    check(tn_array_grad(handle_, &gradient.handle_));
    return gradient;
  }

  /// Replaces the elements, for all copies of this object. This is not recorded.
  void assign(const Array& value) const {
    check(tn_call("assign", TN_IN_PLACE, TN_VALUES(handle_, value.handle_), nullptr, 0));
  }

 private:
  tn_array_info info() const {
    tn_array_info known;
    check(tn_array_describe(handle_, &known));
    return known;
  }

  tn_array handle_ = 0;
};

/// An argument by name. It borrows both, so make it inside the call that takes it.
template <class T>
struct Named {
  const char* name;
  const T& value;
};
template <class T>
Named<T> named(const char* name, const T& value) {
  return {name, value};
}

namespace detail {

class Arguments {
 public:
  template <class... Values>
  explicit Arguments(const Values&... values) {
    const int in_order[] = {0, (add(values), 0)...};
    static_cast<void>(in_order);
  }

  void call(const char* name, tn_array* outs, size_t n_outs) const {
    check(tn_call(name, NoGrad::flags(), args_.data(), count(args_), outs,
                  static_cast<int32_t>(n_outs)));
  }

 private:
  template <class T>
  static int32_t count(const std::vector<T>& list) {
    return static_cast<int32_t>(list.size());
  }

  template <class T>
  void add(const T& value) {
    args_.push_back(tn_arg_from(value));
  }
  template <class T>
  void add(const Named<T>& argument) {
    args_.push_back(tn_arg_name(argument.name));
    add(argument.value);
  }
  // Arrays have a class of their own here, so a size_t can be the number that it is.
  void add(uint64_t value) {
    if (value > INT64_MAX) throw Error(TN_ERROR_ARGUMENT, "an integer argument is past 2^63 - 1");
    add(static_cast<int64_t>(value));
  }
  void add(const Array& array) {
    args_.push_back(array.handle() != 0 ? tn_arg_array(array.handle()) : tn_arg_none());
  }
  void add(const std::string& text) { add(text.c_str()); }
  void add(const Ints& list) { add(tn_arg_ints(list.data(), count(list))); }
  void add(const std::vector<double>& list) { add(tn_arg_floats(list.data(), count(list))); }
  void add(const std::vector<Array>& list) {
    lists_.emplace_back();
    for (const Array& array : list) lists_.back().push_back(array.handle());
    add(tn_arg_arrays(lists_.back().data(), count(list)));
  }

  std::vector<tn_arg> args_;
  std::vector<std::vector<tn_array>> lists_;
};

// Array, if one of the two is an array and the other is an array or a number.
template <class A, class B>
using Mixed =
    typename std::enable_if<std::is_same<A, Array>::value
                                ? std::is_same<B, Array>::value || std::is_arithmetic<B>::value
                                : std::is_same<B, Array>::value && std::is_arithmetic<A>::value,
                            Array>::type;

}  // namespace detail

/// Runs an op that has one result. An argument may be an Array, a number, a bool, a string, a
/// vector of Array, int64_t or double, a tn_arg, or any of those in named().
template <class... Values>
Array op(const char* name, const Values&... values) {
  tn_array result = 0;
  detail::Arguments(values...).call(name, &result, 1);
  return Array::adopt(result);
}

/// Runs an op that has `count` results, which may be none.
template <class... Values>
std::vector<Array> op_many(size_t count, const char* name, const Values&... values) {
  std::vector<tn_array> handles(count);
  std::vector<Array> results(count);
  detail::Arguments(values...).call(name, handles.data(), count);
  for (size_t i = 0; i < count; ++i) results[i] = Array::adopt(handles[i]);
  return results;
}

inline double Array::item() const {
  if (size() != 1) {
    throw Error(TN_ERROR_ARGUMENT, "item: needs one element, but has " + std::to_string(size()));
  }
  return op("astype", *this, tn_arg_dtype(TN_FLOAT64)).values<double>()[0];
}

// These work element by element, on two arrays or on an array and a number.
#define TN_OPERATOR(symbol, name)                               \
  template <class A, class B>                                   \
  detail::Mixed<A, B> operator symbol(const A& a, const B& b) { \
    return op(name, a, b);                                      \
  }
// `a += b` is `a = a + b`, so it changes no other object.
#define TN_ARITHMETIC(symbol, name)                                   \
  TN_OPERATOR(symbol, name)                                           \
  template <class B>                                                  \
  detail::Mixed<Array, B>& operator symbol##=(Array& a, const B& b) { \
    return a = op(name, a, b);                                        \
  }
TN_ARITHMETIC(+, "add")
TN_ARITHMETIC(-, "subtract")
TN_ARITHMETIC(*, "multiply")
TN_ARITHMETIC(/, "divide")
TN_OPERATOR(==, "equal")
TN_OPERATOR(!=, "not_equal")
TN_OPERATOR(<, "less")
TN_OPERATOR(<=, "less_equal")
TN_OPERATOR(>, "greater")
TN_OPERATOR(>=, "greater_equal")
#undef TN_ARITHMETIC
#undef TN_OPERATOR

inline Array operator-(const Array& x) { return op("negative", x); }

inline std::ostream& operator<<(std::ostream& stream, const Array& array) {
  int64_t length = 0;
  std::vector<char> text;
  do {
    text.resize(static_cast<size_t>(length) + 1024);
    check(tn_array_format(array.handle(), text.data(), static_cast<int64_t>(text.size()), &length));
  } while (static_cast<size_t>(length) >= text.size());
  return stream << text.data();
}

/// A tn_optimizer that frees itself. tenon.h lists the rules and their settings.
class Optimizer {
 public:
  Optimizer(const std::string& rule, const std::vector<Array>& weights) {
    std::vector<tn_array> handles;
    handles.reserve(weights.size());
    for (const Array& weight : weights) handles.push_back(weight.handle());
    check(tn_optimizer_create(rule.c_str(), handles.data(), static_cast<int32_t>(handles.size()),
                              &handle_));
  }
  Optimizer(Optimizer&& other) noexcept { std::swap(handle_, other.handle_); }
  Optimizer& operator=(Optimizer&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Optimizer() {
    if (handle_ != 0) tn_optimizer_free(handle_);
  }

  tn_optimizer handle() const noexcept { return handle_; }

  Optimizer& set(const std::string& setting, double value) {
    check(tn_optimizer_set(handle_, setting.c_str(), value));
    return *this;
  }
  void step() { check(tn_optimizer_step(handle_)); }
  void minimize(const Array& loss) { check(tn_optimizer_minimize(handle_, loss.handle())); }
  void save(const std::string& path) const { check(tn_optimizer_save(handle_, path.c_str())); }
  void load(const std::string& path) { check(tn_optimizer_load(handle_, path.c_str())); }

 private:
  tn_optimizer handle_ = 0;
};

}  // namespace tenon

#endif  // TENON_TENON_HPP

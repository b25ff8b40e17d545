// A vector of bounded length that never touches the heap.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>

#include "base/error.h"

namespace tn {

template <class T, int kCapacity>
class InlineVector {
 public:
  // User-provided, so that `{}` does not zero the unused slots.
  InlineVector() {}  // NOLINT(modernize-use-equals-default)
  InlineVector(int count, const T& value) {
    for (int i = 0; i < count; ++i) push_back(value);
  }
  explicit InlineVector(std::span<const T> values) {
    for (const T& value : values) push_back(value);
  }
  InlineVector(std::initializer_list<T> values) : InlineVector(std::span<const T>(values)) {}
  InlineVector(const InlineVector& other) { copy_from(other); }
  InlineVector& operator=(const InlineVector& other) {
    if (this != &other) {
      clear();
      copy_from(other);
    }
    return *this;
  }
  ~InlineVector() { clear(); }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return reinterpret_cast<T*>(bytes_); }
  T* end() { return begin() + size_; }
  const T* begin() const { return reinterpret_cast<const T*>(bytes_); }
  const T* end() const { return begin() + size_; }
  T& operator[](std::ptrdiff_t index) { return begin()[index]; }
  const T& operator[](std::ptrdiff_t index) const { return begin()[index]; }
  T& back() { return end()[-1]; }
  const T& back() const { return end()[-1]; }

  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    require(size_ < kCapacity, "more than ", kCapacity, " axes are needed, which is the limit");
    T* slot = std::construct_at(end(), std::forward<Arguments>(arguments)...);
    ++size_;
    return *slot;
  }
  void push_back(const T& value) { emplace_back(value); }
  void insert(int index, const T& value) {
    push_back(value);
    for (int i = size_ - 1; i > index; --i) std::swap((*this)[i], (*this)[i - 1]);
  }
  void erase(int index) {
    std::move(begin() + index + 1, end(), begin() + index);
    std::destroy_at(begin() + --size_);
  }
  void clear() {
    std::destroy(begin(), end());
    size_ = 0;
  }

  friend bool operator==(const InlineVector& a, const InlineVector& b) {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  void copy_from(const InlineVector& other) {
    // Elements are copied one by one, as a wide load stalls on values that were only just stored.
    for (int i = 0, count = other.size_; i < count; ++i) std::construct_at(begin() + i, other[i]);
    size_ = other.size_;
  }

  int size_ = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer
  alignas(T) std::byte bytes_[kCapacity * sizeof(T)];
};

}  // namespace tn

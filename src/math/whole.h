// The formulas' number type for integers: one lane that wraps on overflow.
#pragma once

namespace tn::math {

// Unsigned is as wide as Integer.
template <class Integer, class Unsigned = unsigned long long>
class Wrapping {
 public:
  Wrapping() = default;
  explicit constexpr Wrapping(Integer value) : value_(value) {}
  constexpr Integer value() const { return value_; }

  friend Wrapping operator+(Wrapping a, Wrapping b) { return wrap(a.bits() + b.bits()); }
  friend Wrapping operator-(Wrapping a, Wrapping b) { return wrap(a.bits() - b.bits()); }
  friend Wrapping operator*(Wrapping a, Wrapping b) { return wrap(a.bits() * b.bits()); }
  friend Wrapping operator-(Wrapping x) { return wrap(0 - x.bits()); }
  friend Wrapping fma(Wrapping a, Wrapping b, Wrapping c) { return a * b + c; }

  friend Wrapping operator&(Wrapping a, Wrapping b) { return wrap(a.bits() & b.bits()); }
  friend Wrapping operator|(Wrapping a, Wrapping b) { return wrap(a.bits() | b.bits()); }
  friend Wrapping operator^(Wrapping a, Wrapping b) { return wrap(a.bits() ^ b.bits()); }
  friend Wrapping operator~(Wrapping x) { return wrap(~x.bits()); }

  // A count that is negative or past the width shifts every bit out.
  friend Wrapping operator<<(Wrapping x, Wrapping count) {
    return wrap(count.bits() < kWidth ? x.bits() << count.bits() : 0);
  }
  friend Wrapping operator>>(Wrapping x, Wrapping count) {
    if (count.bits() < kWidth) return Wrapping(static_cast<Integer>(x.value_ >> count.bits()));
    return wrap(x.is_negative() ? Unsigned(-1) : 0);
  }

  friend bool operator==(Wrapping a, Wrapping b) { return a.value_ == b.value_; }
  friend bool operator!=(Wrapping a, Wrapping b) { return a.value_ != b.value_; }
  friend bool operator<(Wrapping a, Wrapping b) { return a.value_ < b.value_; }
  friend bool operator<=(Wrapping a, Wrapping b) { return a.value_ <= b.value_; }
  friend bool operator>(Wrapping a, Wrapping b) { return a.value_ > b.value_; }
  friend bool operator>=(Wrapping a, Wrapping b) { return a.value_ >= b.value_; }
  friend bool isnan(Wrapping /*x*/) { return false; }
  friend bool isinf(Wrapping /*x*/) { return false; }
  // An int, since & and | of two bools give one.
  friend Wrapping select(int mask, Wrapping yes, Wrapping no) { return mask != 0 ? yes : no; }

  friend Wrapping abs(Wrapping x) { return x.is_negative() ? -x : x; }
  friend Wrapping copysign(Wrapping x, Wrapping sign) {
    return sign.is_negative() ? -abs(x) : abs(x);
  }
  friend Wrapping floor(Wrapping x) { return x; }
  friend Wrapping ceil(Wrapping x) { return x; }
  friend Wrapping round(Wrapping x) { return x; }
  friend Wrapping trunc(Wrapping x) { return x; }

  // The hardware traps on a divisor of 0, and on the lowest integer over -1.
  friend Wrapping fmod(Wrapping a, Wrapping b) {
    if constexpr (kWidth < 64) {
      return (a - a / b * b) * Wrapping(b.value_ != 0);
    } else {
      return Wrapping(b.value_ == 0 || b.is_minus_one() ? 0 : a.value_ % b.value_);
    }
  }
  friend Wrapping operator/(Wrapping a, Wrapping b) {
    if constexpr (kWidth < 64) {
      // Vectors can divide floats, which truncate to the same quotient, but they cannot branch.
      const int is_odd = static_cast<int>(b.value_ == 0) | static_cast<int>(b.is_minus_one());
      const int divisor = b.value_ + 2 * is_odd;
      const auto quotient = kWidth < 24 ? static_cast<int>(static_cast<float>(a.value_) / divisor)
                                        : static_cast<int>(static_cast<double>(a.value_) / divisor);
      return Wrapping(static_cast<Integer>(quotient)) * Wrapping(1 - is_odd) +
             a * b * Wrapping(is_odd);
    } else {
      return b.is_minus_one() ? -a : Wrapping(b.value_ == 0 ? 0 : a.value_ / b.value_);
    }
  }

  friend Wrapping pow(Wrapping base, Wrapping exponent) {
    if (exponent.is_negative() && abs(base).value_ != 1) return Wrapping(0);
    Wrapping result(1);
    for (Unsigned rest = exponent.bits(); rest != 0; rest >>= 1) {
      if ((rest & 1) != 0) result = result * base;
      base = base * base;
    }
    return result;
  }

 private:
  static constexpr Unsigned kWidth = 8 * sizeof(Integer);

  static Wrapping wrap(Unsigned bits) { return Wrapping(static_cast<Integer>(bits)); }
  bool is_negative() const { return value_ < 1 && value_ != 0; }
  bool is_minus_one() const { return Integer(-1) < 1 && value_ == Integer(-1); }
  Unsigned bits() const { return static_cast<Unsigned>(value_); }

  Integer value_;
};

using Whole = Wrapping<long long>;
using Natural = Wrapping<unsigned long long>;

}  // namespace tn::math

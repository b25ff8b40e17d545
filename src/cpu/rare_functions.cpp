#include "cpu/rare_functions.h"

#include <cmath>

#ifdef __APPLE__
// The system has it, but math.h declares it only under _REENTRANT.
extern "C" double lgamma_r(double x, int* sign);
#endif

namespace tn::cpu {

template <class T>
void replace_nans(UnaryFunction function, T* rows, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (std::isnan(rows[i])) rows[i] = static_cast<T>(function(rows[count + i]));
  }
}

template <class T>
void replace_nans(BinaryFunction function, T* rows, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    if (std::isnan(rows[i]))
      rows[i] = static_cast<T>(function(rows[count + i], rows[2 * count + i]));
  }
}

template void replace_nans(UnaryFunction, float*, int64_t);
template void replace_nans(UnaryFunction, double*, int64_t);
template void replace_nans(BinaryFunction, float*, int64_t);
template void replace_nans(BinaryFunction, double*, int64_t);

// musl's acosh gives a number for some negative arguments.
double inverse_cosh(double x) { return x < 1 ? std::nan("") : std::acosh(x); }

double log_gamma(double x) {
#if defined(__linux__) || defined(__APPLE__)
  // Plain lgamma leaves the sign in a global, which threads would race for.
  int sign = 0;
  return lgamma_r(x, &sign);
#else
  return std::lgamma(x);
#endif
}

}  // namespace tn::cpu

// The sum over the alignments of connectionist temporal classification (Graves and others, 2006).
// The includer supplies C's math functions.
//
// The states of a target are its labels, with a blank before, between and after them. At each step
// a path stays in its state, goes on to the next, or skips a blank between two different labels.
#pragma once

#include "math/convert.h"

namespace tn::math {

// One sequence. Its tables have a row of `width` for each step, of which `states` are in use.
struct Alignment {
  long long steps;
  long long states;
  long long width;
  const long long* labels;  // of each state
  const double* emissions;  // the log-probability of each state's label
  double* before;           // room for `steps` rows if there is `occupancy`, and else for two
  double* after;            // room for two rows
  double* loss;
  double* occupancy;  // may be null
};

inline double log_of_sum(double a, double b, double c) {
  const double peak = ::fmax(a, ::fmax(b, c));
  const double shift = ::fabs(peak) == float_from(kFloatInfinity) ? 0 : peak;
  return ::log(::exp(a - shift) + ::exp(b - shift) + ::exp(c - shift)) + shift;
}

// `for_all(count, body)` calls `body(i)` for each i below `count`, and returns when all are done.
template <class ForAll>
void align(const Alignment& p, ForAll for_all) {
  const double never = -float_from(kFloatInfinity);
  const long long last = p.states - 1;
  // The log-probability of each state at a step, by the paths that lead to it.
  const auto before = [&](long long t) { return p.before + (p.occupancy ? t : t & 1) * p.width; };
  for (long long t = 0; t < p.steps; ++t) {
    for_all(p.states, [&](long long s) {
      double reach = s < 2 ? 0 : never;
      if (t > 0) {
        const double* const from = before(t - 1);
        const bool skips = s >= 2 && p.labels[s] != p.labels[s - 2];
        reach = log_of_sum(from[s], s >= 1 ? from[s - 1] : never, skips ? from[s - 2] : never);
      }
      before(t)[s] = reach + p.emissions[t * p.width + s];
    });
  }

  double total = last == 0 ? 0 : never;
  if (p.steps > 0) {
    const double* const ends = before(p.steps - 1);
    total = log_of_sum(ends[last], last > 0 ? ends[last - 1] : never, never);
  }
  for_all(1, [&](long long /*only*/) { *p.loss = 0 - total; });
  if (p.occupancy == nullptr || total == never) return;

  for (long long t = p.steps - 1; t >= 0; --t) {
    for_all(p.states, [&](long long s) {
      double rest = s >= last - 1 ? 0 : never;
      if (t < p.steps - 1) {
        const double* const to = p.after + ((t + 1) & 1) * p.width;
        const bool skips = s + 2 <= last && p.labels[s] != p.labels[s + 2];
        rest = log_of_sum(to[s], s < last ? to[s + 1] : never, skips ? to[s + 2] : never);
      }
      p.after[(t & 1) * p.width + s] = rest + p.emissions[t * p.width + s];
      p.occupancy[t * p.width + s] = ::exp(before(t)[s] + rest - total);
    });
  }
}

// A batch of sequences, in the row-major tensors of family::Align.
struct Alignments {
  long long count;
  long long steps;
  long long width;
  const long long* lengths;
  const long long* labels;
  const double* emissions;
  double* room;
  double* losses;
  double* occupancy;

  long long room_for_one() const { return ((occupancy != nullptr ? steps : 2) + 2) * width; }

  Alignment operator[](long long i) const {
    double* const own_room = room + i * room_for_one();
    const long long table = i * steps * width;
    return {lengths[2 * i],
            2 * lengths[2 * i + 1] + 1,
            width,
            labels + i * width,
            emissions + table,
            own_room + 2 * width,
            own_room,
            losses + i,
            occupancy != nullptr ? occupancy + table : nullptr};
  }
};

}  // namespace tn::math

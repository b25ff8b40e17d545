#include <algorithm>
#include <cstdlib>

#include "ops/reference/spectra.h"
#include "ops/rows/families.h"

namespace tenon::test {
namespace {

/// The forward transforms are given real signals, and the inverse ones complex spectra.
template <bool kInverse>
Tensor pairs_of(const Arguments& args) {
  return kInverse ? args.tensor(0) : as_pairs(args.tensor(0));
}

int64_t size_along(const Tensor& pairs, int64_t axis) {
  return pairs.shape[wrap_index(axis, pairs.rank() - 1)];
}

template <bool kInverse, bool kOneSided = false>
Outcome fft(const Arguments& args) {
  const Tensor pairs = pairs_of<kInverse>(args);
  const int64_t axis = args.integer(2, -1);
  const int64_t n = args.integer(1, size_along(pairs, axis));
  return dft(pairs, axis, n, kOneSided ? n / 2 + 1 : n, kInverse, args.word(3, "backward"));
}

Outcome irfft(const Arguments& args) {
  const int64_t axis = args.integer(2, -1);
  const int64_t n = args.integer(1, 2 * size_along(args.tensor(0), axis) - 2);
  return real_signal(args.tensor(0), axis, n, args.word(3, "backward"));
}

template <bool kInverse>
Outcome fft2(const Arguments& args) {
  Tensor pairs = pairs_of<kInverse>(args);
  for (int i = 0; i < 2; ++i) {
    const int64_t axis = args.ints(2, {-2, -1})[i];
    const int64_t n = args.has(1) ? args.ints(1)[i] : size_along(pairs, axis);
    pairs = dft(pairs, axis, n, n, kInverse, args.word(3, "backward"));
  }
  // Errors of the first pass spread over the whole plane.
  if (pairs.size() > 0) std::ranges::fill(pairs.magnitudes, std::ranges::max(pairs.magnitudes));
  return pairs;
}

Outcome stft(const Arguments& args) {
  const Tensor& x = args.tensor(0);
  const int64_t time = x.shape.back();
  const int64_t n = args.integer(1);
  const int64_t hop = args.integer(2, n / 4);
  const int64_t margin = args.flag(4, true) ? n / 2 : 0;
  const int64_t count = 1 + (time + 2 * margin - n) / hop;
  Values window(n, args.has(3) ? 0 : 1);
  if (args.has(3)) {
    std::ranges::copy(args.tensor(3).values, window.begin() + (n - args.tensor(3).size()) / 2);
  }
  Tensor frames{TN_FLOAT32, x.shape};
  frames.shape.back() = n;
  frames.shape.push_back(count);
  for (int64_t start = 0; start < x.size(); start += time) {
    for (int64_t i = 0; i < n * count; ++i) {
      const int64_t place = std::abs(i % count * hop + i / count - margin);
      const int64_t inside = place < time ? place : 2 * (time - 1) - place;
      frames.values.push_back(x.values[start + inside] * window[i / count]);
    }
  }
  return dft(as_pairs(frames), -2, n, n / 2 + 1, false, args.flag(5) ? "ortho" : "backward");
}

Row with_signals(Row row, bool complex_input, bool complex_result = true) {
  for (std::vector<Call>* calls : {&row.examples, &row.stress}) {
    for (Call& call : *calls) {
      if (complex_input) call[0].recipes[0].shape.push_back(2);
    }
  }
  row.ulps = 8;
  row.planted = {};  // how an infinity spreads into NaN depends on the method
  row.complex_input = complex_input;
  row.complex_result = complex_result;
  return row;
}

Row one_axis_row(const char* op, const Reference& reference) {
  return {.op = op,
          .reference = reference,
          .examples = {{input({2, 5})}},
          .stress = {{input({3, 70, 2}), none(), 1, word("ortho")},
                     {input({2, 9}), 4, -1, word("forward")},
                     {input({3, 2}), 37, 0},
                     {input({20}), 131},
                     {input({19, 240})},
                     {input({53, 11}), 122, 0},
                     {input({9, 3, 45}), 63},
                     {input({3, 2}), 1},
                     {input({0, 3})},
                     {input({2, 0}), 3}},
          .refusals = {{{input({4}), 0}, {"length is 0"}},
                       {{input({})}, {"rank 0"}},
                       {{input({4}), INT64_MAX}, {"2^29"}},
                       {{input({4}), 4, 0, word("unitary")}, {"unitary", "ortho"}}}};
}

Row two_axis_row(const char* op, const Reference& reference) {
  return {
      .op = op,
      .reference = reference,
      .examples = {{input({2, 3})}},
      .stress = {{input({5, 2, 9}), ints({6, 8}), ints({2, 0}), word("ortho")}, {input({0, 2, 3})}},
      .refusals = {{{input({4})}, {"two axes", "(4"}},
                   {{input({2, 3}), ints({2})}, {"two sizes"}},
                   {{input({2, 3}), none(), ints({1, -1})}, {"repeat"}}}};
}

Row stft_row() {
  return {.op = "stft",
          .reference = stft,
          .examples = {{input({5}), 4, 3, input({4})}},
          .stress = {{input({2, 60}), 40},
                     {input({2, 2, 19}), 7, 3, input({4}), false, true},
                     {input({9}), 5, INT64_MAX},
                     {input({3, 301}), 30, 1, input({27})},
                     {input({0, 9}), 4}},
          .refusals = {{{input({4}), 8}, {"at least 5", "reflect"}},
                       {{input({7}), 8, 2, none(), false}, {"at least 8"}},
                       {{input({9}), 4, 0}, {"hop_length is 0"}},
                       {{input({9}), 4, 1, input({5})}, {"window", "(5"}}}};
}

}  // namespace

Rows fourier_rows() {
  return {with_signals(one_axis_row("fft", fft<false>), false),
          with_signals(one_axis_row("ifft", fft<true>), true),
          with_signals(one_axis_row("rfft", fft<false, true>), false),
          with_signals(one_axis_row("irfft", irfft), true, false),
          with_signals(two_axis_row("fft2", fft2<false>), false),
          with_signals(two_axis_row("ifft2", fft2<true>), true),
          with_signals(stft_row(), false)};
}

}  // namespace tenon::test

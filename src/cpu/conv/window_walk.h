// Slides a window over channels-last images, a line of outputs at a time, leaving out the taps that
// fall in the padding. Fewer than three spatial axes are taken as leading ones of size 1.
#pragma once

#include <array>

#include "array/families/window.h"
#include "array/tensor.h"
#include "cpu/scratch.h"
#include "cpu/simd/kernels.h"

namespace tn::cpu {

class WindowWalk {
 public:
  // The padding may be negative.
  WindowWalk(const Dims& x_shape, const Dims& y_shape, const Window& window);

  // In the whole batch.
  int64_t lines() const { return lines_; }
  int64_t lines_per_task() const;
  // For tasks that write to the images, in which windows may overlap.
  int64_t whole_images_per_task() const { return round_up(lines_per_task(), lines_per_image_); }

  // Calls `visit(task, offset of the image in x, offset of the run in y, run)` for each run of
  // neighbouring windows that have the same taps: one for the middle of a line, and a few at its
  // ends. A task takes `grain` lines, in order.
  template <class Visit>
  void for_each_run(int64_t grain, Visit&& visit) const {
    parallel_for_with<Tap>(divide_up(lines_, grain), most_taps_, [&](int64_t task, Tap* taps) {
      const Axis& width = axes_.back();
      for (int64_t line = task * grain; line < std::min(lines_, (task + 1) * grain); ++line) {
        for (int64_t position = 0; position < width.positions;) {
          const WindowRun run = run_at(line % lines_per_image_, position, taps);
          visit(task, line / lines_per_image_ * image_size_,
                (line * width.positions + position) * width.step, run);
          position += run.count;
        }
      }
    });
  }

 private:
  struct Axis {
    int64_t size = 1;
    int64_t positions = 1;
    int64_t window = 1;
    int64_t stride = 1;
    int64_t padding = 0;
    int64_t dilation = 1;
    int64_t step = 0;  // in memory
  };

  // The taps [first, end) of a window that lie inside x along one axis.
  struct Span {
    int64_t first;
    int64_t end;
    int64_t start;  // the pixel under the first of them
    double padded_count;
  };

  static Span span(const Axis& axis, int64_t position);
  WindowRun run_at(int64_t line, int64_t position, Tap* taps) const;

  std::array<Axis, 3> axes_;
  int64_t most_taps_ = 1;
  int64_t image_size_;
  int64_t lines_per_image_;
  int64_t lines_;
};

// Given a window with strides of 1, gives the window that carries gradients from its outputs back
// to its inputs. The filters must then be reversed along each axis.
Window turned_around(Window window);

}  // namespace tn::cpu

// Cuts a matrix product into blocks for the threads and the caches.
//
// B is packed into panels as wide as the register tile, and a block of them stays in the L2 cache.
// A is read in place, a few rows at a time, which stay in L1 while the panels stream past them.
// The order in which an element of C is summed depends only on how the depth is split, which
// follows from the shapes. Rows and columns can thus be split to suit the threads without changing
// any result. Nor does it matter whether B is packed a block at a time, all at once, or was kept
// packed from an earlier call.
#include "cpu/gemm/gemm.h"

#include "array/compute.h"
#include "cpu/gemm/blocking.h"
#include "cpu/gemm/row_finisher.h"
#include "cpu/scratch.h"
#include "cpu/simd/kernels.h"

namespace tn::cpu {
namespace {

constexpr int64_t kBlockBytesOfB = 192 << 10;
// A scattered A is gathered again for each block of columns, so its blocks are wider.
constexpr int64_t kBlockBytesBesideScatteredA = 256 << 10;
// A depth that needs several blocks anyway takes shallow ones, which leaves room for more columns.
constexpr int64_t kSplitBlockDepth = 256;
constexpr int64_t kMostBlockRows = 576;
constexpr int64_t kMostBlockColumns = 1024;
// Enough rows to pay for bringing a block of B into L2.
constexpr int64_t kLeastBlockRows = 48;
// How many multiply-adds it takes to pay for starting a task.
constexpr int64_t kTaskWork = 1 << 19;
// Enough that the threads finish together.
constexpr int64_t kTasksPerThread = 12;
// Each task packs its own part of B if A has at most this many rows, or if A's rows fit one block
// and B has at least half as many columns.
constexpr int64_t kFewRows = 192;
// A deep product with a small result is cut along its depth, into about this many tasks.
constexpr int64_t kDeepTasks = 16;
constexpr int64_t kLeastPieceDepth = 512;
// Beside more rows, packing is too small a share of the time to be worth a second copy of B.
constexpr int64_t kMostRowsToKeep = 1024;
constexpr int64_t kLeastElementsToKeep = 1024;

template <class T>
class Gemm {
 public:
  Gemm(const Matrices& c, const Matrices& a, const Matrices& b, const Epilogue& epilogue = {})
      : kernels_(gemm_kernels<T>()),
        c_(c),
        a_(a),
        b_(b),
        bias_(epilogue.bias.defined() ? row_major(epilogue.bias) : Tensor()),
        finisher_(c.tensor, epilogue),
        batches_(c.batch.size()),
        rows_(a.rows.size()),
        depth_(a.columns.size()),
        columns_(b.columns.size()),
        panel_(kernels_.panel_width),
        block_depth_(even_part(depth_, depth_ > kMostBlockDepth ? kSplitBlockDepth : depth_, 1)),
        block_columns_(even_part(columns_, most_block_columns(), panel_)) {}

  void run(const GemmOptions& options) {
    channel_stride_ = options.channel_stride;
    if (options.b_may_return) use_kept_b();
    const int64_t tall = even_part(rows_, kMostBlockRows, kTileRows);
    const int64_t pieces = std::min(kDeepTasks / tile_count(tall), depth_ / kLeastPieceDepth);
    // A few long rows can be shared out by columns, which needs no partial results.
    const int64_t deep = rows_ <= kFewRows && columns_ >= 2 * rows_ ? 8 : 2;
    if (pieces > 1 && depth_ > deep * std::max(rows_, columns_)) return run_in_pieces(pieces, tall);
    in_tiles_ = finisher_.hand_over_to_tiles();
    if (rows_ <= kFewRows || (rows_ <= kMostBlockRows && columns_ >= rows_ / 2))
      return run_few_rows();
    if (!is_packed()) pack_all();
    const int64_t worthwhile = kTaskWork / (depth_ * block_columns_);
    const int64_t shared_out = std::min(
        batches_ * divide_up(columns_, block_columns_) * rows_ / (kTasksPerThread * thread_count()),
        kFewRows);
    run_tiles(even_part(
        rows_, std::clamp(std::max(worthwhile, shared_out), kLeastBlockRows, kMostBlockRows),
        kTileRows));
  }

  void run_overlapping(int64_t rows_per_group) {
    use_kept_b();
    if (!is_packed()) pack_all();
    const int64_t task_rows = round_up(2 * kLeastBlockRows, rows_per_group);
    for_each_task(divide_up(rows_, task_rows), [&](int64_t task, T* /*packed*/) {
      const Range own(task * task_rows, task_rows, rows_);
      for (int64_t row = own.begin; row < own.end; row += kMostBlockRows) {
        for (int64_t batch = 0; batch < batches_; ++batch) {
          for (int64_t column = 0; column < columns_; column += block_columns_) {
            multiply(c_, batch, {row, kMostBlockRows, own.end}, {column, block_columns_, columns_},
                     {0, depth_, depth_}, true, nullptr);
          }
        }
      }
    });
  }

 private:
  static constexpr auto kElement = static_cast<int64_t>(sizeof(T));

  bool is_a_scattered() const { return a_.columns.stride() != 1; }

  int64_t most_block_columns() const {
    const int64_t bytes = is_a_scattered() ? kBlockBytesBesideScatteredA : kBlockBytesOfB;
    return std::min(kMostBlockColumns, bytes / kElement / block_depth_);
  }

  void run_few_rows() {
    // Makes the blocks narrower, and then shorter if need be, until each thread has a few.
    const double work =
        static_cast<double>(batches_ * rows_) * static_cast<double>(columns_ * depth_);
    const auto tasks =
        static_cast<int64_t>(std::clamp(work / kTaskWork, 1.0, 4.0 * thread_count()));
    const int64_t per_matrix = divide_up(tasks, batches_);
    block_columns_ =
        even_part(columns_,
                  std::min(block_columns_,
                           std::max(2 * panel_, round_up(divide_up(columns_, per_matrix), panel_))),
                  panel_);
    const int64_t row_blocks =
        std::max<int64_t>(1, per_matrix / divide_up(columns_, block_columns_));
    run_tiles(round_up(divide_up(rows_, row_blocks), kTileRows));
  }

  // Calls `visit(batch, rows, columns)` for one of the tiles of C.
  template <class Visit>
  void with_tile(int64_t tile, int64_t block_rows, Visit&& visit) const {
    const int64_t across = divide_up(columns_, block_columns_);
    const int64_t down = divide_up(rows_, block_rows);
    visit(tile / across / down, Range(tile / across % down * block_rows, block_rows, rows_),
          Range(tile % across * block_columns_, block_columns_, columns_));
  }

  int64_t tile_count(int64_t block_rows) const {
    return batches_ * divide_up(rows_, block_rows) * divide_up(columns_, block_columns_);
  }

  void run_tiles(int64_t block_rows) const {
    const int64_t tiles = tile_count(block_rows);
    const int64_t grain = std::max<int64_t>(1, kTaskWork / depth_ / (block_rows * block_columns_));
    for_each_task(divide_up(tiles, grain), [&](int64_t task, T* packed) {
      for (int64_t tile = task * grain; tile < std::min(tiles, (task + 1) * grain); ++tile) {
        with_tile(tile, block_rows, [&](int64_t batch, Range rows, Range columns) {
          multiply(c_, batch, rows, columns, {0, depth_, depth_}, false, packed);
          finish(batch, rows, columns);
        });
      }
    });
  }

  // Applies the rest of the epilogue to a tile that has just been summed, and so is in the cache.
  void finish(int64_t batch, Range rows, Range columns) const {
    if (!finisher_.has_work()) return;
    std::array<int64_t, kMostBlockRows> offsets;
    c_.rows.list_offsets(rows.begin, rows.size(), offsets.data());
    T* const first = c_.tensor.data<T>() + c_.batch.offset(batch) + columns.begin;
    for (int64_t row = 0, end = 1; row < rows.size(); row = end++) {
      while (end < rows.size() && offsets[end] == offsets[end - 1] + columns.size()) ++end;
      finisher_.finish(first + offsets[row], end - row, batch * channel_stride_ + columns.begin,
                       columns.size());
    }
  }

  // Each piece of the depth has a result of its own, and these are then added in order.
  void run_in_pieces(int64_t most_pieces, int64_t block_rows) const {
    const int64_t piece_depth = round_up(divide_up(depth_, most_pieces), block_depth_);
    const int64_t pieces = divide_up(depth_, piece_depth);
    const int64_t tiles = tile_count(block_rows);
    const Tensor partial = empty({pieces, batches_, rows_, columns_}, c_.tensor.dtype, backend());
    for_each_task(pieces * tiles, [&](int64_t task, T* packed) {
      const int64_t piece = task / tiles;
      Tensor own = partial;
      own.offset = piece * partial.strides[0];
      with_tile(task % tiles, block_rows, [&](int64_t batch, Range rows, Range columns) {
        multiply({own, {own, 1, 2}, {own, 2, 3}, {own, 3, 4}}, batch, rows, columns,
                 {piece * piece_depth, piece_depth, depth_}, false, packed);
      });
    });
    const auto add_rows = fold_kernels<T>(Reduction::kSum).across;
    parallel_ranges(
        batches_ * rows_, items_per_task(pieces * columns_), [&](int64_t begin, int64_t end) {
          for (int64_t row = begin; row < end; ++row) {
            T* out =
                c_.tensor.data<T>() + c_.batch.offset(row / rows_) + c_.rows.offset(row % rows_);
            add_rows(out, partial.data<T>() + row * columns_, partial.strides[0], pieces, columns_,
                     true);
            finisher_.finish(out, 1, row / rows_ * channel_stride_, columns_);
          }
        });
  }

  // `packed` has room for a block of B, unless all of B is packed already.
  template <class Task>
  void for_each_task(int64_t count, Task&& task) const {
    parallel_for_with<T>(count, is_packed() ? 0 : block_depth_ * block_columns_, task);
  }

  bool is_packed() const { return all_packed_.defined(); }

  // Packed, B is (batch, block of depth, panel, depth, lane), so that each block is contiguous.
  int64_t packed_offset(int64_t batch, Range depth, int64_t column) const {
    return (batch * depth_ + depth.begin) * round_up(columns_, panel_) + column * depth.size();
  }
  const T* packed_block(int64_t batch, Range depth, int64_t column) const {
    return reinterpret_cast<const T*>(all_packed_.data()) + packed_offset(batch, depth, column);
  }
  int64_t packed_bytes() const {
    return element_count(to_shape(Dims{batches_, depth_, round_up(columns_, panel_)})) * kElement;
  }

  // A 16-bit weight is not kept, as its copy would take twice its own memory.
  void use_kept_b() {
    if (rows_ > kMostRowsToKeep || depth_ * columns_ < kLeastElementsToKeep ||
        b_.tensor.dtype != c_.tensor.dtype) {
      return;
    }
    DerivedKey key = derived_key(&kernels_, b_.tensor);
    for (const Index* index : {&b_.batch, &b_.rows, &b_.columns}) index->append_to(key);
    all_packed_ = derived_from(b_.tensor.storage, key, packed_bytes(),
                               [&](std::byte* packed) { pack_into(packed); });
  }

  void pack_all() {
    all_packed_ = Storage(backend(), packed_bytes());
    pack_into(all_packed_.data());
  }

  void pack_into(std::byte* packed) const {
    const int64_t width =
        even_part(columns_, std::min(kMostBlockColumns, items_per_task(block_depth_)), panel_);
    const int64_t across = divide_up(columns_, width);
    const int64_t down = divide_up(depth_, block_depth_);
    parallel_ranges(
        batches_ * down * across, items_per_task(block_depth_ * width),
        [&](int64_t begin, int64_t end) {
          for (int64_t block = begin; block < end; ++block) {
            const int64_t batch = block / across / down;
            const Range depth(block / across % down * block_depth_, block_depth_, depth_);
            const Range columns(block % across * width, width, columns_);
            pack(reinterpret_cast<T*>(packed) + packed_offset(batch, depth, columns.begin), batch,
                 depth, columns);
          }
        });
  }

  void pack(T* packed, int64_t batch, Range depth, Range columns) const {
    std::array<int64_t, kMostBlockDepth> depth_offsets;
    std::array<int64_t, kMostBlockColumns> column_offsets;
    b_.rows.list_offsets(depth.begin, depth.size(), depth_offsets.data());
    b_.columns.list_offsets(columns.begin, columns.size(), column_offsets.data());
    const DType stored = b_.tensor.dtype;
    kernels_.pack_from(stored)(packed, b_.tensor.data() + b_.batch.offset(batch) * size_of(stored),
                               depth_offsets.data(), depth.size(), column_offsets.data(),
                               columns.size());
  }

  void multiply(const Matrices& c, int64_t batch, Range rows, Range columns, Range whole_depth,
                bool adds, T* packed) const {
    std::array<int64_t, kMostBlockRows> a_rows;
    std::array<int64_t, kMostBlockRows> c_rows;
    std::array<int64_t, kMostBlockDepth> a_depth;
    a_.rows.list_offsets(rows.begin, rows.size(), a_rows.data());
    c.rows.list_offsets(rows.begin, rows.size(), c_rows.data());
    GemmBlock<T> block{.rows = rows.size(),
                       .columns = columns.size(),
                       .a = a_.tensor.data<T>() + a_.batch.offset(batch),
                       .a_rows = a_rows.data(),
                       .a_depth = a_depth.data(),
                       .c = c.tensor.data<T>() + c.batch.offset(batch) + columns.begin,
                       .c_rows = c_rows.data(),
                       .is_a_scattered = is_a_scattered()};
    for (int64_t start = whole_depth.begin; start < whole_depth.end; start += block_depth_) {
      const Range depth(start, block_depth_, whole_depth.end);
      a_.columns.list_offsets(depth.begin, depth.size(), a_depth.data());
      block.depth = depth.size();
      if (is_packed()) {
        block.b = packed_block(batch, depth, columns.begin);
        block.next_b = block_after(batch, depth, columns);
      } else {
        pack(packed, batch, depth, columns);
        block.b = packed;
      }
      block.adds = adds || start != whole_depth.begin;
      block.bias = bias_.defined() && start == 0
                       ? bias_.data<T>() + batch * channel_stride_ + columns.begin
                       : nullptr;
      if (depth.end == depth_) {
        block.epilogue = in_tiles_;
        if (in_tiles_.residual != nullptr) block.epilogue.residual += block.c - c.tensor.data<T>();
      }
      kernels_.multiply(block);
    }
  }

  // The block of packed B that this thread is likeliest to need next, if there is one.
  std::span<const T> block_after(int64_t batch, Range depth, Range columns) const {
    if (depth.end == depth_) columns = {columns.end, block_columns_, columns_};
    if (columns.size() == 0) return {};
    depth = {depth.end % depth_, block_depth_, depth_};
    return {packed_block(batch, depth, columns.begin),
            static_cast<size_t>(depth.size() * columns.size())};
  }

  const GemmKernels<T>& kernels_;
  const Matrices& c_;
  const Matrices& a_;
  const Matrices& b_;
  Tensor bias_;
  RowFinisher<T> finisher_;
  TileEpilogue<T> in_tiles_;
  int64_t channel_stride_ = 0;
  int64_t batches_;
  int64_t rows_;
  int64_t depth_;
  int64_t columns_;
  int64_t panel_;
  int64_t block_depth_;
  int64_t block_columns_;
  Storage all_packed_;
};

}  // namespace

void gemm(const Matrices& c, const Matrices& a, const Matrices& b, const Epilogue& epilogue,
          const GemmOptions& options) {
  with_compute_type(c.tensor.dtype,
                    [&]<class T>(T /*type*/) { Gemm<T>(c, a, b, epilogue).run(options); });
}

void gemm_overlapping(const Matrices& c, const Matrices& a, const Matrices& b,
                      int64_t rows_per_group) {
  with_floating_type(c.tensor.dtype, [&]<class T>(T /*type*/) {
    Gemm<T>(c, a, b).run_overlapping(rows_per_group);
  });
}

}  // namespace tn::cpu

// What the kernels are launched with. The host and the GPU compiler both read this file, so it
// uses no standard header and no type whose size differs between them.
#pragma once

#include "math/rule.h"
#include "math/update.h"

namespace tn::cuda {

using Int = long long;

inline constexpr int kBlockThreads = 256;
inline constexpr int kWarpThreads = 32;
inline constexpr int kVectorBytes = 16;
inline constexpr int kMostAxes = 16;

// Divides by a multiplication where the dividend fits 31 bits, since GPUs have no integer divider.
struct Divisor {
  Int value;
  unsigned multiplier;
  unsigned shift;
};

// Turns a position in a pass into an offset for each operand. Axis 0 is the innermost.
template <int kOperands>
struct Walk {
  Int count;
  Int rank;
  Divisor sizes[kMostAxes];
  Int strides[kMostAxes][kOperands];
};

// The same for dividends, and a divisor, below 2^31.
struct ShortDivisor {
  unsigned value;
  unsigned multiplier;
  unsigned shift;
};

inline constexpr int kShortAxes = 4;

// A walk in 32 bits, which is unrolled. Axis 0 moves by a vector, so its strides are multiples of
// the lanes. Axes that are not needed take nothing from a position.
template <int kOperands>
struct ShortWalk {
  ShortDivisor sizes[kShortAxes - 1];
  int strides[kShortAxes][kOperands];
};

// Elements of any dtype or, where `data` is null, a constant.
struct Source {
  const void* data;
  Int dtype;
  union {
    float single;
    double real;
    Int integer;
  } constant;
};

struct Destination {
  void* data;
  Int dtype;
};

// ---- Pointwise work and copies

// Either the walk gives all the vectors or all the single elements, or else the operands are dense
// in one order. They may then have any size, and the walk gives only the elements after the
// vectors. In a walk of vectors, an input whose stride on axis 0 is zero gives one element for
// each.
struct VectorMapParams {
  Int vectors;
  unsigned singles;
  int is_dense;
  void* out;
  Source inputs[math::kMaxInputs];
  ShortWalk<1 + math::kMaxInputs> walk;
};

struct StridedMapParams {
  Destination out;
  Source inputs[math::kMaxInputs];
  Walk<1 + math::kMaxInputs> walk;
};

inline constexpr int kBasicInputs = 3;
inline constexpr int kBasicCopy = -1;

// The inputs that a formula does not have are constants.
struct BasicMapParams {
  Destination out;
  Int op;  // its place in BasicOps, or kBasicCopy
  Int part;
  Source inputs[kBasicInputs];
  Walk<1 + kBasicInputs> walk;
};

struct CopyParams {
  Destination to;
  Source from;
  Walk<2> walk;
};

// Within one dtype.
struct ShortCopyParams {
  void* to;
  const void* from;
  unsigned count;  // of vectors or of elements
  ShortWalk<2> walk;
};

inline constexpr int kTransposeTile = 32;

// Matrices whose columns are adjacent in `to`, and whose rows are adjacent in `from`.
struct TransposeParams {
  Destination to;
  const void* from;
  Int rows;
  Int columns;
  Int to_row_stride;
  Int from_column_stride;
  Walk<2> matrices;
};

struct UpdateParams {
  Int count;
  Int vectors;  // how many whole, aligned vectors come first
  void* weight;
  const void* grad;
  void* state[math::kMaxUpdateStates];
  math::UpdateSettings settings;
  const bool* skip;  // may be null
};

// A sequence's start and step, or a distribution's two parameters.
struct GenerateParams {
  Int count;
  void* out;
  double reals[2];
  Int integers[2];
  unsigned long long seed;
  unsigned long long position;
  Int is_normal;
};

// ---- Folds

// How a block's threads share `lines` lines of `length` elements. A team of `lanes` threads takes
// one piece of a line; its members are `step` threads apart, so that a warp's reads are adjacent.
struct Teams {
  Int lines;
  Int length;
  Int jobs;  // how many blocks' worth of work there is
  Divisor pieces;
  Int piece_length;
  int lanes;  // a power of two, as is `step`
  int step;
};

// A line that is cut into several pieces leaves a state for each, which a second kernel merges.
inline constexpr int kMostStateBytes = 32;

// How a fold reads: single elements, vectors along a line, or vectors that span adjacent lines.
enum FoldForm { kElements, kVectorsAlong, kVectorsAcross, kFoldForms };

// A fold whose lines or whose elements are counted in vectors. Its teams are the ones that are
// launched, in any form, and the Fold's own have as many pieces.
struct VectorFold {
  Teams teams;
  ShortWalk<1> across;
  ShortWalk<1> along;
};

struct Fold {
  Teams teams;
  Teams merging;
  void* states;
  Walk<1> across;  // from line to line
  Walk<1> along;   // within a line
  VectorFold vectors;
};

// After the values of Reduction.
enum ReduceChoice { kSum, kProduct, kMax, kMin, kArgMax, kArgMin, kReduceChoices };

struct ReduceParams {
  void* out;
  Source x;
  Fold fold;
};

// Operand 0 is the result. Going forward, 1 is x; going backward, 1 is y and 2 its gradient.
struct SoftmaxParams {
  void* out;
  const void* inputs[2];
  Int steps[3];
  Int logarithm;
  Teams teams;
  Walk<3> across;
};

// A warp holds a row of up to kWarpThreads * (kLeastRowShare << kChoice) elements in registers.
inline constexpr int kLeastRowShare = 8;
inline constexpr int kRowChoices = 3;

// Adjacent rows of whole vectors. Going forward, input 0 is x; going backward, y and its gradient.
struct SoftmaxRowsParams {
  void* out;
  const void* inputs[2];
  Int rows;
  int vectors;  // in a row
  int logarithm;
};

inline constexpr int kPivotSamples = 8;

// One element for each channel. Null if it was left out.
struct ChannelVector {
  void* data;
  Int stride;
};

// x, grad and out are dense, in one order.
struct NormalizeParams {
  void* out;
  const void* x;
  const void* grad;
  Int count;
  Divisor inner;
  Divisor channels;
  double epsilon;
  double momentum;
  Int from_batch;
  ChannelVector mean;
  ChannelVector variance;
  ChannelVector gamma;
  ChannelVector beta;
  ChannelVector running_mean;
  ChannelVector running_variance;
  ChannelVector grad_gamma;
  ChannelVector grad_beta;
  Int pivot_offsets[kPivotSamples];  // from the start of a channel
  Fold fold;
};

// ---- Indexing and sorting

// The first bad index that a kernel met since the host last looked.
struct BadIndex {
  int raised;
  int is_real;
  double real;
  Int integer;
  Int size;
  const char* op;  // a host address
};

struct ResolveParams {
  Int* out;
  Source indices;
  Int are_real;  // whether a message shows one as a real number
  Int lowest;
  Int size;
  const char* op;
  BadIndex* bad;
  Walk<2> walk;
};

struct GatherParams {
  void* out;
  const void* from;
  const Int* indices;
  Int step;
  Int element_bytes;
  Walk<3> walk;
};

enum ScatterChoice { kAssign, kAddFloats, kAddDoubles, kAddIntegers };

// The walk's operands are values, to, indices and the place along the axis. The first two are held
// at the start of the axis.
struct ScatterParams {
  void* to;
  const void* values;
  const Int* indices;
  const Int* order;  // where the indices are sorted: the place that each came from
  Int length;
  Int to_step;
  Int value_step;
  Int index_step;
  Int element_bytes;
  Int choice;
  Walk<4> walk;
};

inline constexpr int kFirstSortedRun = 32;

// Row-major lines. A pass reads runs of `run` sorted keys, and writes runs twice as long.
struct SortParams {
  void* keys_out;
  Int* order_out;
  const void* keys;
  const Int* order;
  Int count;
  Divisor length;
  Int run;
  Int descending;
};

inline constexpr int kScanChunk = 32;
inline constexpr int kScanStateBytes = 16;

// Dense (outer, length, inner), whose lines are cut into chunks. `in` and `out` hold elements or,
// with `of_states`, the totals of a finer pass. `totals` has a state for each chunk.
struct ScanParams {
  void* out;
  const void* in;
  void* totals;
  Int count;  // of chunks in all
  Int length;
  Divisor inner;
  Divisor chunks;
  Int of_states;
};

// ---- Networks

inline constexpr int kProductTile = 16;

struct ProductParams {
  void* c;
  const void* a;
  const void* b;
  Int rows;
  Int depth;
  Int columns;
  Int a_strides[2];
  Int b_strides[2];
  Int accumulate;
  Walk<3> batch;
};

struct WindowAxis {
  Divisor size;
  Divisor positions;
  Divisor stride;
  Int window;
  Int padding;
  Int dilation;
};

// Depth, height and width of images. Missing axes have size 1.
struct Windows {
  WindowAxis axes[3];
  Int pixels;
  Int positions;
  Int taps;
};

// After the values of Pooling.
enum PoolChoice { kMaxPool, kAveragePool, kAverageOfUnpaddedPool };

struct PoolParams {
  void* out;
  const void* x;
  const void* y;
  const void* grad;
  Int count;
  Int choice;
  Divisor depth;  // the elements at each pixel: the channels if they come last, and otherwise 1
  Windows windows;
};

inline constexpr int kMostSmallWindow = 3;
inline constexpr int kMostSmallCovers = 2;

struct SmallWindowAxis {
  ShortDivisor size;
  ShortDivisor positions;
  ShortDivisor stride;
  int window;
  int padding;
};

enum MaxPoolChoice { kPoolImages, kPoolVectors, kMaxPoolChoices };

// Max pooling of (images, height, width, depth) in 32 bits. A thread works on an item, which is a
// vector of channels or else the same element of as many images, a `step` of elements apart.
// No window is longer than kMostSmallWindow, and no more than kMostSmallCovers overlap on an axis.
struct MaxPoolParams {
  void* out;
  const void* in;          // x, or the gradient of y
  unsigned char* winners;  // for each element of y, the tap that has its first maximum
  unsigned count;          // of items written
  unsigned in_step;
  ShortDivisor depth;  // in items
  SmallWindowAxis height;
  SmallWindowAxis width;
};

// The columns are a matrix of (channels * taps, images * positions).
struct UnfoldParams {
  void* out;
  const void* in;
  Int count;
  Int images;
  Divisor channels;
  Windows windows;
};

}  // namespace tn::cuda

/*
 * Tenon: a deep-learning array engine. This is its whole binary interface, in C99. The headers
 * beside it only make calls shorter: call.h for C11 and C++, and tenon.hpp for C++.
 * SPDX-License-Identifier: Apache-2.0
 *
 * Rules that hold for every function:
 *  - It may be called from any thread, with any handle, at any time.
 *  - It never aborts, exits or throws. A failure returns a status other than TN_OK and leaves a
 *    message for tn_last_error(). No handle is created by a failed call.
 *  - Pointers are borrowed for the length of the call.
 *  - Strings are UTF-8. Returned strings live as long as the process, unless stated otherwise.
 *  - Every handle that a call gives out belongs to the caller, who frees it once, unless the call
 *    was made in a scope.
 */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <stdint.h>

#if defined(_WIN32) && defined(TN_BUILDING_LIBRARY)
#define TN_API __declspec(dllexport)
#elif defined(_WIN32)
#define TN_API __declspec(dllimport)
#else
#define TN_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Version ------------------------------------------------------------------------------- */

/** Grows whenever the interface does. A library serves every version up to its own. */
#define TN_ABI_VERSION 2

/** The TN_ABI_VERSION that the library was built with. */
TN_API int32_t tn_abi_version(void);

/** The release, as "major.minor.patch". */
TN_API const char* tn_version(void);

/* ---- Errors and logging -------------------------------------------------------------------- */

/** TN_OK or the kind of failure. Treat a value that is not listed here as a failure too. */
typedef int32_t tn_status;
enum {
  TN_OK = 0,
  TN_ERROR_ARGUMENT = 1,           /* a wrong shape, dtype, value, name or pointer */
  TN_ERROR_HANDLE = 2,             /* a null, freed or made-up handle */
  TN_ERROR_OUT_OF_MEMORY = 3,      /* the engine stays usable */
  TN_ERROR_UNSUPPORTED = 4,        /* a valid request that Tenon cannot serve */
  TN_ERROR_DEVICE_UNAVAILABLE = 5, /* the device is absent or cannot be used */
  TN_ERROR_DEVICE_FAILURE = 6,     /* the device failed while working */
  TN_ERROR_IO = 7,                 /* a file could not be read or written */
  TN_ERROR_INTERNAL = 8,           /* a bug in Tenon */
  TN_ERROR_STATE = 9               /* a call out of order, such as backward with nothing recorded */
};

/**
 * The message of the latest failed call on this thread, or "" if none has failed. It stays valid
 * until the next failure on this thread, or the thread's end.
 */
TN_API const char* tn_last_error(void);

/** The name of a status, such as "TN_ERROR_HANDLE", or "unknown status". */
TN_API const char* tn_status_name(tn_status status);

/**
 * Sets how much is logged to standard error: "trace" (every op), "debug", "info", "warn", "error"
 * or "off". The default is TENON_LOG, or else "warn", at which a healthy run prints nothing.
 */
TN_API tn_status tn_log_set_level(const char* level);

/**
 * Turns a switch of the whole process on, or off with 0. Each starts from the environment variable
 * of its name in capitals, such as TENON_TF32=1. Only "cudnn" and "optimize_models" are on by
 * default.
 *
 *   "tf32"            GPU products and convolutions may round float32 inputs to 11 bits, for speed
 *   "cudnn"           GPU convolutions use cuDNN, if the search found a usable one
 *   "cuda_path_only"  CUDA is looked for in the given paths alone: see tn_cuda_add_path()
 *   "gpu_fallback"    if no GPU is usable, a request for one gets the CPU, and a warning
 *   "verify"          each GPU op is repeated on the CPU, and fails if the two disagree
 *   "check_finite"    an op or gradient that makes a NaN or an infinity fails
 *   "optimize_models" a model's constants are folded and its patterns fused before it runs
 *   "mixed_float16"   TN_MIXED uses float16 even where it could use bfloat16
 */
TN_API tn_status tn_switch_set(const char* name, int32_t on);

/** Reads a switch, as 0 or 1. */
TN_API tn_status tn_switch_get(const char* name, int32_t* on);

/* ---- Element types ------------------------------------------------------------------------- */

/**
 * An element type. Elements are in the machine's byte order. A TN_BOOL is one byte, and a
 * TN_COMPLEX64 is two floats: the real part, then the imaginary one.
 */
typedef int32_t tn_dtype;
enum {
  TN_FLOAT32 = 0,
  TN_FLOAT64 = 1,
  TN_FLOAT16 = 2,
  TN_UINT8 = 3,
  TN_INT32 = 4,
  TN_INT8 = 5,
  TN_INT64 = 6,
  TN_BOOL = 7,
  TN_BFLOAT16 = 8,
  TN_INT16 = 9,
  TN_UINT16 = 10,
  TN_UINT32 = 11,
  TN_UINT64 = 12,
  TN_COMPLEX64 = 13
};

/** The name of a dtype, such as "float32", or "unknown dtype". */
TN_API const char* tn_dtype_name(tn_dtype dtype);

/** The bytes in one element, or 0 for an unknown dtype. */
TN_API int32_t tn_dtype_size(tn_dtype dtype);

/* ---- Devices ------------------------------------------------------------------------------- */

/** Where an array lives: TN_CPU or TN_GPU(index), for an index from 0 to 65535. */
typedef int32_t tn_device;
#define TN_CPU 0
#define TN_GPU(index) (0x10000 + (index))

/**
 * Counts the GPUs that Tenon can use, from index 0 up to the first that it cannot. None is not an
 * error; tn_device_check() tells why.
 */
TN_API tn_status tn_gpu_count(int32_t* count);

/** Counts the NVIDIA cards that this process is meant to see, usable or not. */
TN_API tn_status tn_gpu_count_present(int32_t* count);

/**
 * Makes the search for CUDA start with `paths`: folders or install roots, separated as in PATH. If
 * no GPU is usable yet, the next request searches again. Libraries that are in use stay.
 */
TN_API tn_status tn_cuda_add_path(const char* paths);

/** Succeeds if the device can be used, and otherwise fails with the cause. */
TN_API tn_status tn_device_check(tn_device device);

/** Waits for the work queued on a device, and reports any failure in it. */
TN_API tn_status tn_device_synchronize(tn_device device);

/** The number of threads that share a CPU op, the calling thread included. */
TN_API tn_status tn_cpu_threads(int32_t* count);

/**
 * Sets that number, up to 256, for the whole process. 0 restores the default: TENON_THREADS, or
 * else every core that the affinity mask and cgroup quota allow. Results do not depend on it.
 */
TN_API tn_status tn_cpu_set_threads(int32_t count);

/** The instruction sets that both the library and this CPU have, best first: "avx2,sse4,...". */
TN_API const char* tn_cpu_simd_targets(void);

/** The instruction set in use. The default is TENON_SIMD, or else the best. */
TN_API const char* tn_cpu_simd(void);

/** Picks one of tn_cpu_simd_targets() for the whole process. Results may differ in rounding. */
TN_API tn_status tn_cpu_set_simd(const char* target);

/* ---- Memory -------------------------------------------------------------------------------- */

/** A figure that tn_memory_stat() reports for a device. Counts run from the process's start. */
typedef int32_t tn_stat;
enum {
  TN_STAT_BYTES_IN_USE = 0,       /* held by arrays, graphs and running ops */
  TN_STAT_PEAK_BYTES = 1,         /* the most in use since tn_memory_reset_peak() */
  TN_STAT_BYTES_CACHED = 2,       /* freed, and kept for reuse */
  TN_STAT_BYTE_LIMIT = 3,         /* the most that may be in use */
  TN_STAT_ALLOCATIONS = 4,        /* buffers handed out */
  TN_STAT_SYSTEM_ALLOCATIONS = 5, /* those of them that the cache could not serve */
  TN_STAT_COPIES_ON_WRITE = 6,    /* writes that needed a new buffer, as the old one was shared */
  TN_STAT_LAYOUT_COPIES = 7       /* inputs that a kernel had to copy into another stride order */
};

/** Reads one figure. */
TN_API tn_status tn_memory_stat(tn_device device, tn_stat stat, int64_t* value);

/** Restarts TN_STAT_PEAK_BYTES from what is in use now. */
TN_API tn_status tn_memory_reset_peak(tn_device device);

/** Returns the device's cached buffers to the system, and drops all packed copies of weights. */
TN_API tn_status tn_memory_trim(tn_device device);

/**
 * Makes allocations fail with TN_ERROR_OUT_OF_MEMORY past `bytes` in use. The last one that fits is
 * still rounded up, by an eighth of its size at most. 0 restores the default, which is all the
 * memory that the device, or the process's cgroup, has.
 */
TN_API tn_status tn_memory_set_limit(tn_device device, int64_t bytes);

/* ---- Arrays -------------------------------------------------------------------------------- */

/**
 * A handle on an array, checked on every use; 0 is never valid.
 *
 * Arrays are values: writing to one never changes another, even one that was reshaped or sliced
 * from it. Several handles may name the same array, and all of them see a write.
 */
typedef uint64_t tn_array;

/** The most axes that an array can have. */
#define TN_MAX_RANK 16

/** Bits of tn_array_info.flags. */
enum {
  TN_ARRAY_REQUIRES_GRAD = 1, /* it collects a gradient: see tn_array_set_requires_grad() */
  TN_ARRAY_RECORDED = 2       /* a recorded op made its value, so backward can start from it */
};

/** What an array is. Its dtype, device and shape never change. */
typedef struct tn_array_info {
  tn_array array;
  tn_dtype dtype;
  tn_device device;
  uint32_t flags;
  int32_t rank;
  int64_t shape[TN_MAX_RANK]; /* only the first `rank` are set */
} tn_array_info;

/**
 * Makes an array from a copy of `data`: row-major host memory of exactly `bytes` bytes, which must
 * be the size of the array. With NULL `data` and 0 `bytes`, the array holds zeros. `shape` may be
 * NULL for rank 0, a scalar. A TN_BOOL is true where its byte is not zero.
 */
TN_API tn_status tn_array_create(tn_dtype dtype, const int64_t* shape, int32_t rank,
                                 const void* data, int64_t bytes, tn_device device, tn_array* out);

/** Copies the elements to host memory in row-major order. `bytes` must be the array's size. */
TN_API tn_status tn_array_read(tn_array array, void* data, int64_t bytes);

/** tn_array_read() that fails with TN_ERROR_ARGUMENT unless the array's dtype is `dtype`. */
TN_API tn_status tn_array_read_checked(tn_array array, tn_dtype dtype, void* data, int64_t bytes);

/** Replaces the elements from row-major host memory, as a write that is not recorded. */
TN_API tn_status tn_array_write(tn_array array, const void* data, int64_t bytes);

/** Makes a new array with the same value on `device`. The op "to_device" can also be recorded. */
TN_API tn_status tn_array_to_device(tn_array array, tn_device device, tn_array* out);

/** Gives the dtype, device and shape. */
TN_API tn_status tn_array_describe(tn_array array, tn_array_info* info);

/**
 * Writes the elements as text in nested brackets, with the middle left out of a large array.
 * As with snprintf, the text is cut to fit `capacity` and ends with a NUL, `text` may be NULL if
 * `capacity` is 0, and `length`, unless NULL, gets the length of the whole text without its NUL.
 */
TN_API tn_status tn_array_format(tn_array array, char* text, int64_t capacity, int64_t* length);

/** Makes a second handle on the same array. The op "copy" makes an independent array. */
TN_API tn_status tn_array_share(tn_array array, tn_array* out);

/**
 * Frees a handle. The memory stays for as long as another array, a graph or a running call needs
 * it. Freeing 0, or freeing twice, fails with TN_ERROR_HANDLE and harms nothing.
 */
TN_API tn_status tn_array_free(tn_array array);

/** Frees `count` handles, skipping zeros. If some are invalid it frees the rest, and fails. */
TN_API tn_status tn_array_free_many(const tn_array* arrays, int64_t count);

/** Counts the array handles that have not been freed, to find leaks with. */
TN_API tn_status tn_array_live_count(int64_t* count);

/* ---- Random numbers ------------------------------------------------------------------------ */

/**
 * A handle on a stream of random numbers: a seed, and a position that each draw advances. The same
 * seed and draws give the same values with any number of threads.
 */
typedef uint64_t tn_generator;

/** The process's own generator. It starts from an unpredictable seed and cannot be freed. */
#define TN_DEFAULT_GENERATOR 1

/** Makes a generator at position 0 of `seed`. */
TN_API tn_status tn_generator_create(uint64_t seed, tn_generator* out);

/** Moves a generator to position 0 of `seed`. */
TN_API tn_status tn_generator_seed(tn_generator generator, uint64_t seed);

/** Reads the seed and position, so that a run can be replayed. */
TN_API tn_status tn_generator_state(tn_generator generator, uint64_t* seed, uint64_t* position);

/** Restores what tn_generator_state() gave. */
TN_API tn_status tn_generator_set_state(tn_generator generator, uint64_t seed, uint64_t position);

/** Frees a generator. */
TN_API tn_status tn_generator_free(tn_generator generator);

/* ---- Arguments ----------------------------------------------------------------------------- */

/** What a tn_arg holds, or what a parameter takes. */
typedef int32_t tn_kind;
enum {
  TN_KIND_NONE = 0,       /* leaves a parameter at its default */
  TN_KIND_ARRAY = 1,      /* value.handle */
  TN_KIND_INT = 2,        /* value.integer; also serves as a FLOAT, or as INTS of one */
  TN_KIND_FLOAT = 3,      /* value.real */
  TN_KIND_BOOL = 4,       /* value.integer, true unless 0 */
  TN_KIND_INTS = 5,       /* `count` integers at value.integers */
  TN_KIND_FLOATS = 6,     /* `count` numbers at value.reals */
  TN_KIND_ARRAYS = 7,     /* `count` handles at value.handles */
  TN_KIND_STRING = 8,     /* NUL-terminated text at value.text */
  TN_KIND_DTYPE = 9,      /* value.integer */
  TN_KIND_DEVICE = 10,    /* value.integer */
  TN_KIND_GENERATOR = 11, /* value.handle */
  TN_KIND_SCALAR = 12,    /* parameters only: takes an INT, a FLOAT or a BOOL */
  TN_KIND_OPERAND = 13,   /* parameters only: takes an ARRAY or a scalar */
  TN_KIND_NAME = 14       /* value.text names the parameter that the next argument is for */
};

/** One argument of an op, in 16 bytes. Make them with the helpers below. */
typedef struct tn_arg {
  tn_kind kind;
  int32_t count;
  union {
    uint64_t handle;
    int64_t integer;
    double real;
    const int64_t* integers;
    const double* reals;
    const tn_array* handles;
    const char* text;
  } value;
} tn_arg;

/** An argument of the given kind whose value is `integer`; the helpers below build on it. */
static inline tn_arg tn_arg_of(tn_kind kind, int32_t count, int64_t integer) {
  tn_arg arg;
  arg.kind = kind;
  arg.count = count;
  arg.value.integer = integer;
  return arg;
}

/** Leaves a parameter at its default. */
static inline tn_arg tn_arg_none(void) { return tn_arg_of(TN_KIND_NONE, 0, 0); }

/** An integer. */
static inline tn_arg tn_arg_int(int64_t value) { return tn_arg_of(TN_KIND_INT, 0, value); }

/** True unless `value` is 0. */
static inline tn_arg tn_arg_bool(int32_t value) { return tn_arg_of(TN_KIND_BOOL, 0, value); }

/** A dtype. */
static inline tn_arg tn_arg_dtype(tn_dtype dtype) { return tn_arg_of(TN_KIND_DTYPE, 0, dtype); }

/** A device. */
static inline tn_arg tn_arg_device(tn_device device) {
  return tn_arg_of(TN_KIND_DEVICE, 0, device);
}

/** An array. */
static inline tn_arg tn_arg_array(tn_array array) {
  tn_arg arg = tn_arg_of(TN_KIND_ARRAY, 0, 0);
  arg.value.handle = array;
  return arg;
}

/** A generator. */
static inline tn_arg tn_arg_generator(tn_generator generator) {
  tn_arg arg = tn_arg_of(TN_KIND_GENERATOR, 0, 0);
  arg.value.handle = generator;
  return arg;
}

/** A real number. */
static inline tn_arg tn_arg_float(double value) {
  tn_arg arg = tn_arg_of(TN_KIND_FLOAT, 0, 0);
  arg.value.real = value;
  return arg;
}

/** A list of integers, such as a shape. The list must outlive the call that it is passed to. */
static inline tn_arg tn_arg_ints(const int64_t* values, int32_t count) {
  tn_arg arg = tn_arg_of(TN_KIND_INTS, count, 0);
  arg.value.integers = values;
  return arg;
}

/** A list of real numbers, borrowed likewise. */
static inline tn_arg tn_arg_floats(const double* values, int32_t count) {
  tn_arg arg = tn_arg_of(TN_KIND_FLOATS, count, 0);
  arg.value.reals = values;
  return arg;
}

/** A list of arrays, borrowed likewise. */
static inline tn_arg tn_arg_arrays(const tn_array* arrays, int32_t count) {
  tn_arg arg = tn_arg_of(TN_KIND_ARRAYS, count, 0);
  arg.value.handles = arrays;
  return arg;
}

/** Text, borrowed likewise. */
static inline tn_arg tn_arg_string(const char* text) {
  tn_arg arg = tn_arg_of(TN_KIND_STRING, 0, 0);
  arg.value.text = text;
  return arg;
}

/**
 * Says which parameter the next argument is for. Named arguments follow the positional ones, in any
 * order. By name, an integer also serves as a bool, a dtype or a device.
 */
static inline tn_arg tn_arg_name(const char* name) {
  tn_arg arg = tn_arg_of(TN_KIND_NAME, 0, 0);
  arg.value.text = name;
  return arg;
}

#ifdef __cplusplus
/* C++ has no compound literals, so there the lists below last only until their statement ends. */
extern "C++" {
namespace tenon_detail {
template <class T, int Count>
struct List {
  T items[Count];
  const T* data() const { return items; }
};
template <class T, class... Items>
List<T, sizeof...(Items)> list(Items... items) {
  return {{static_cast<T>(items)...}};
}
} /* namespace tenon_detail */
}
#define TN_ARGS(...)                              \
  tenon_detail::list<tn_arg>(__VA_ARGS__).data(), \
      int32_t(sizeof(tenon_detail::list<tn_arg>(__VA_ARGS__)) / sizeof(tn_arg))
#define TN_INTS(...)                                           \
  tn_arg_ints(tenon_detail::list<int64_t>(__VA_ARGS__).data(), \
              int32_t(sizeof(tenon_detail::list<int64_t>(__VA_ARGS__)) / sizeof(int64_t)))
#else
/** Stands for `args, n_args`: tn_call("add", 0, TN_ARGS(tn_arg_array(x), tn_arg_int(1)), &y, 1). */
#define TN_ARGS(...) \
  (const tn_arg[]){__VA_ARGS__}, (int32_t)(sizeof((const tn_arg[]){__VA_ARGS__}) / sizeof(tn_arg))

/** A list of integers written in place: TN_INTS(128, 10). */
#define TN_INTS(...)                          \
  tn_arg_ints((const int64_t[]){__VA_ARGS__}, \
              (int32_t)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))
#endif

/* ---- Ops ----------------------------------------------------------------------------------- */

/** An op. Names are stable between releases, but these numbers only within a process. */
typedef int32_t tn_op;

/** Bits of tn_op_info.flags. */
enum {
  TN_OP_DIFFERENTIABLE = 1, /* gradients flow through it */
  TN_OP_TAKES_COMPLEX = 2   /* its arrays may be TN_COMPLEX64 */
};

/** tn_op_info.n_results of an op whose arguments decide how many results it has. */
#define TN_VARIADIC (-1)

/** What an op is. */
typedef struct tn_op_info {
  const char* name;
  const char* schema;  /* "sum(x: array, axes: ints = none, keepdims: bool = false) -> array" */
  const char* summary; /* what it computes, in a sentence or two */
  int32_t n_params;
  int32_t n_results;
  uint32_t flags;
  int32_t reserved;
} tn_op_info;

/** Bits of tn_param_info.flags. */
enum {
  TN_PARAM_WRITTEN = 1 /* the op writes to this array; its schema says "array!" */
};

/** One parameter of an op. */
typedef struct tn_param_info {
  const char* name;
  const char* default_value; /* as the schema shows it, or NULL if the argument is required */
  tn_kind kind;
  uint32_t flags;
} tn_param_info;

/** Counts the ops. */
TN_API tn_status tn_op_count(int32_t* count);

/** Gives the op at `index`, from 0, in order of name. */
TN_API tn_status tn_op_at(int32_t index, tn_op* op);

/** Finds an op by name. For an unknown name, the message suggests the nearest one. */
TN_API tn_status tn_op_find(const char* name, tn_op* op);

/** Describes an op. */
TN_API tn_status tn_op_describe(tn_op op, tn_op_info* info);

/** Describes an op's parameter at `index`, from 0. */
TN_API tn_status tn_op_describe_param(tn_op op, int32_t index, tn_param_info* info);

/** Flags of a call. */
enum {
  /** Records the op for tn_backward(), if an input requires a gradient or was itself recorded. */
  TN_RECORD = 1,
  /**
   * Stores the op's one result in its first array argument, and returns no result. The shape must
   * match, and the dtype must be of the same kind (bool, integer, floating) or a lower one.
   * Recorded, this extends that array's history. Otherwise it drops the history, and an array that
   * requires a gradient keeps that gradient.
   */
  TN_IN_PLACE = 2,
  /**
   * Mixed precision. Products, convolutions and attention take their float32 inputs in 16 bits and
   * give 16 bits, norms keep the dtype of x, and losses, sums and softmax give float32. The 16-bit
   * dtype is bfloat16, except on a card that lacks it or under the switch "mixed_float16". With
   * float16, scale the loss: see the optimisers' setting "mixed_precision".
   */
  TN_MIXED = 16
};

/**
 * Runs an op. Arguments go by position or by tn_arg_name(), and those with defaults may be left
 * out. `n_outs` must be the number of results; `outs` gets a new handle for each, or zeros on
 * failure. On the CPU the op is finished on return. On a GPU it is queued, and only a read waits.
 */
TN_API tn_status tn_invoke(tn_op op, uint32_t flags, const tn_arg* args, int32_t n_args,
                           tn_array* outs, int32_t n_outs);

/** tn_op_find() and tn_invoke() in one. */
TN_API tn_status tn_call(const char* name, uint32_t flags, const tn_arg* args, int32_t n_args,
                         tn_array* outs, int32_t n_outs);

/** A call of tn_invoke_described(). */
typedef struct tn_invocation {
  tn_op op;
  uint32_t flags;
  const tn_arg* args;
  tn_array_info* results; /* room for `capacity` of them */
  int32_t n_args;
  int32_t capacity;
  int32_t n_results; /* set by the call */
  int32_t reserved;  /* must be 0 */
} tn_invocation;

/**
 * tn_invoke() for bindings, which pay for each call and each parameter: it takes one pointer, and
 * each result comes with its description. If the results do not fit, the call changes nothing,
 * fails with TN_ERROR_ARGUMENT and still sets `n_results`.
 */
TN_API tn_status tn_invoke_described(tn_invocation* invocation);

/* ---- Gradients ----------------------------------------------------------------------------- */

/**
 * Says whether gradients add up or start afresh. Besides the two constants, any number that the
 * caller picks names a round: a gradient starts afresh the first time that a round reaches it, and
 * adds up after that. So several backward calls can share a round with no zeroing in between.
 */
typedef uint64_t tn_round;
#define TN_GRAD_REPLACE ((tn_round)0)
#define TN_GRAD_ADD (~(tn_round)0)

/** Flags of tn_backward() and tn_grad(). */
enum {
  /** Keeps the saved values, so that backward can pass here again. */
  TN_KEEP_GRAPH = 1,
  /** For tn_grad() alone: keeps the graph, and records the gradients for a further pass. */
  TN_RECORD_GRAD = 2,
  /** For tn_grad() alone: an input that the root does not depend on gets the handle 0. */
  TN_OMIT_UNREACHED = 4,
  /** For tn_backward() alone: keeps the saved values until tn_release_held_graphs(). */
  TN_HOLD_GRAPH = 8
};

/**
 * With `on` not 0, makes a floating array collect a gradient, which starts as zeros; one that it
 * has already is kept. With 0, drops the gradient. Either way the array's history is dropped.
 */
TN_API tn_status tn_array_set_requires_grad(tn_array array, int32_t on);

/**
 * Like tn_array_set_requires_grad(array, 1), but a recorded result keeps its history until a
 * backward pass has released it. It collects the gradient of the ops that use it from now on,
 * and that gradient still flows on to the arrays that it was computed from.
 */
TN_API tn_status tn_array_retain_grad(tn_array array);

/**
 * Computes the gradient of `root` for every array in its history that requires one. `seed` is the
 * gradient of `root` itself, of the same shape, or 0 for ones. Saved values are released on the
 * way, so a second pass over the same ops fails with TN_ERROR_STATE, unless TN_KEEP_GRAPH was set.
 */
TN_API tn_status tn_backward(tn_array root, tn_array seed, tn_round round, uint32_t flags);

/**
 * tn_backward() with loss scaling. The seed is multiplied by `scale`, a float32 array with no axes,
 * and each gradient is divided by it before it is stored. So small gradients survive in float16 on
 * their way. One that overflowed holds a NaN or an infinity, which the op update_loss_scale finds.
 */
TN_API tn_status tn_backward_scaled(tn_array root, tn_array seed, tn_array scale, tn_round round,
                                    uint32_t flags);

/**
 * Releases the graphs that passes with TN_HOLD_GRAPH have gone through, on any thread. With
 * `as_constants` 0, a later pass that reaches one of them fails. Otherwise their values count as
 * constants from now on, and so do those of the held graphs that were released before.
 */
TN_API tn_status tn_release_held_graphs(int32_t as_constants);

/**
 * Gives a new handle on the gradient of `array`. It is always the same array: later backward calls
 * show through the handle, and a write to it changes the gradient. Fails with TN_ERROR_STATE if
 * `array` requires no gradient.
 */
TN_API tn_status tn_array_grad(tn_array array, tn_array* out);

/**
 * tn_array_grad() as of a round: a gradient that `round` has not reached is first set to zeros,
 * and from then on counts as reached. With either constant it is tn_array_grad().
 */
TN_API tn_status tn_array_grad_in_round(tn_array array, tn_round round, tn_array* out);

/** Sets the gradient of `array` to zeros. */
TN_API tn_status tn_array_zero_grad(tn_array array);

/**
 * Gives the gradient of `root` for each of `inputs` as a new array in `grads`, and changes no
 * array's own gradient. `seed` is as in tn_backward(). Each input must require a gradient or have
 * been recorded, and one that `root` does not depend on gets zeros by default. With TN_RECORD_GRAD
 * the results can be differentiated again, to any order. That later pass fails with
 * TN_ERROR_UNSUPPORTED, and names the op, if it needs a derivative that an op lacks. On failure
 * `grads` holds zeros.
 */
TN_API tn_status tn_grad(tn_array root, tn_array seed, const tn_array* inputs, int32_t n_inputs,
                         uint32_t flags, tn_array* grads);

/** What a custom gradient's function is given. Its handles are lent until the function returns. */
typedef struct tn_gradient_call {
  void* context;
  const tn_array* inputs;       /* with the values that they had in tn_custom_gradient() */
  const tn_array* outputs;      /* likewise */
  const tn_array* output_grads; /* zeros for an output that the pass did not reach */
  /**
   * The function stores a handle for each input here, on an array of that input's shape. Tenon
   * frees these, also after a failure. A lent handle may be stored, and 0 stands for zeros.
   */
  tn_array* input_grads;
  int32_t n_inputs;
  int32_t n_outputs;
  uint32_t flags; /* pass these to each op: TN_RECORD if the gradient itself is being recorded */
  int32_t reserved;
  char error[512]; /* why the function failed; if it is left empty, tn_last_error() is used */
} tn_gradient_call;

/** Computes a custom gradient, on the thread of the backward call. It may call any function. */
typedef tn_status (*tn_gradient_function)(tn_gradient_call* call);

/** Lets go of a context, on any thread. It may free handles, but must make no other call. */
typedef void (*tn_release_function)(void* context);

/** A gradient that the caller computes. */
typedef struct tn_gradient {
  const char* name; /* for messages */
  tn_gradient_function backward;
  tn_release_function release; /* may be NULL */
  void* context;
} tn_gradient;

/**
 * Records that `values` were computed from `inputs`, with `gradient` as the derivative. `outs` gets
 * a new array for each value, whose own history is ignored, or zeros on failure. Nothing is
 * recorded unless an input requires a gradient or was recorded. A status other than TN_OK from the
 * function fails the backward call with that status. `release` is called exactly once, when no
 * graph needs the context any more: before this call returns, if it fails or records nothing.
 */
TN_API tn_status tn_custom_gradient(const tn_gradient* gradient, const tn_array* inputs,
                                    int32_t n_inputs, const tn_array* values, int32_t n_values,
                                    tn_array* outs);

/* ---- Optimisers ---------------------------------------------------------------------------- */

/** A handle on an update rule, with the weights that it trains and all of its state. */
typedef uint64_t tn_optimizer;

/**
 * Makes an optimiser for distinct floating arrays, and makes each of them require a gradient. It
 * keeps them alive. `rule` is one of these, shown with its settings and their defaults:
 *
 *   "sgd", "nag"  learning_rate 0.01, momentum 0
 *   "adam"        learning_rate 0.001, beta1 0.9, beta2 0.999, epsilon 1e-8
 *   "adamw"       the same, but weight_decay shrinks the weights directly, and is 0.01
 *   "adagrad"     learning_rate 0.01, epsilon 1e-8
 *   "adadelta"    rho 0.9, epsilon 1e-8
 *   "rmsprop"     learning_rate 0.001, rho 0.9, epsilon 1e-8
 *
 * Each also has weight_decay 0, and max_norm 0. Unless that is 0, the gradients are scaled down so
 * that the 2-norm of all of them together is at most max_norm.
 *
 * Set mixed_precision to 1 for a loss that is computed with TN_MIXED. Where that means float16,
 * tn_optimizer_minimize() then scales the loss, and a step whose gradients overflowed changes
 * nothing but the scale.
 */
TN_API tn_status tn_optimizer_create(const char* rule, const tn_array* weights, int32_t n_weights,
                                     tn_optimizer* out);

/** Changes a setting for the steps that follow. */
TN_API tn_status tn_optimizer_set(tn_optimizer optimizer, const char* setting, double value);

/** Updates each weight from the gradient that it holds, and leaves that gradient as it is. */
TN_API tn_status tn_optimizer_step(tn_optimizer optimizer);

/**
 * Replaces the gradients with those of `loss`, and takes a step. A weight that `loss` does not
 * depend on gets a gradient of zeros. If the backward pass fails, no step is taken.
 */
TN_API tn_status tn_optimizer_minimize(tn_optimizer optimizer, tn_array loss);

/** Saves the weights, the state and the count of steps, as tn_weights_save() would. */
TN_API tn_status tn_optimizer_save(tn_optimizer optimizer, const char* path);

/**
 * Restores what tn_optimizer_save() wrote, and keeps the settings. A file for another rule or other
 * weights fails with TN_ERROR_ARGUMENT, and changes nothing.
 */
TN_API tn_status tn_optimizer_load(tn_optimizer optimizer, const char* path);

/** Frees the optimiser and its state. */
TN_API tn_status tn_optimizer_free(tn_optimizer optimizer);

/* ---- Shared memory ------------------------------------------------------------------------- */

/*
 * Tenon never writes to memory that it shares with other code. A write to such an array first moves
 * that array to memory of its own. But Tenon cannot see the other side's writes: they show in every
 * array that still shares the memory, and in the values that were saved from it for backward.
 */

/** Host memory that holds an array. A TN_BOOL must be 0 or 1. */
typedef struct tn_buffer {
  const void* data; /* the element whose indices are all 0, at a multiple of the element's size */
  const int64_t* shape;
  const int64_t* strides; /* in elements, of any sign; NULL for row-major */
  tn_dtype dtype;
  int32_t rank;
  tn_release_function release; /* may be NULL, if the memory outlives all that is made from it */
  void* context;
} tn_buffer;

/**
 * Makes an array on the CPU that reads the caller's memory, with no copy. After a success,
 * `release` is called once, when no array or graph needs the memory any more. After a failure it is
 * not.
 */
TN_API tn_status tn_array_wrap(const tn_buffer* buffer, tn_array* out);

/** Flags of DLPack's exchanges. */
enum {
  TN_DLPACK_COPY = 1,  /* shares nothing; an exported copy may be written to */
  TN_DLPACK_LEGACY = 2 /* the tensor is a DLManagedTensor, of DLPack before 1.0 */
};

/**
 * Makes an array from a DLManagedTensorVersioned in host memory, as tn_array_wrap() does. After a
 * success the tensor is Tenon's, which calls its deleter. After a failure it is still the caller's.
 */
TN_API tn_status tn_array_from_dlpack(void* tensor, uint32_t flags, tn_array* out);

/**
 * Gives the present value of an array on the CPU as a DLManagedTensorVersioned, whose deleter the
 * caller must call once. It shares the array's memory and is marked read-only, unless it is marked
 * as a copy. An array with a negative stride is copied, since PyTorch takes none, and so is a
 * legacy tensor, which has no such marks.
 */
TN_API tn_status tn_array_to_dlpack(tn_array array, uint32_t flags, void** tensor);

/* ---- Weight files -------------------------------------------------------------------------- */

/**
 * A handle on an open file of named arrays. Strings that come from it live until it is freed.
 * Arrays that were loaded from it are independent of it.
 */
typedef uint64_t tn_weights;

/** What a weight file holds. */
typedef struct tn_weights_info {
  const char* format; /* "safetensors", "npy", "npz" or "mxnet" */
  int32_t n_arrays;
  int32_t n_metadata;
} tn_weights_info;

/** tn_weights_entry.dtype of an array that Tenon cannot load, such as one of strings. */
#define TN_NO_DTYPE (-1)

/** One array of a weight file. */
typedef struct tn_weights_entry {
  const char* name; /* "arr_0", "arr_1"... where the file has no names */
  tn_dtype dtype;
  int32_t rank;
  int64_t shape[TN_MAX_RANK]; /* only the first `rank` are set */
} tn_weights_entry;

/**
 * Opens a safetensors, NumPy (.npy, .npz) or MXNet (.params) file, told apart by content, and
 * checks its headers against its size. The JSON index of a sharded model opens as one file that
 * holds all the shards' arrays. 8-bit floats are described and loaded as bfloat16. No array is
 * loaded yet. A file that is missing, foreign, damaged or past a limit fails with TN_ERROR_IO, and
 * a sparse one with TN_ERROR_UNSUPPORTED.
 */
TN_API tn_status tn_weights_open(const char* path, tn_weights* out);

/** Gives the file's format, and counts its arrays and metadata. */
TN_API tn_status tn_weights_describe(tn_weights weights, tn_weights_info* info);

/** Describes the array at `index`, from 0, in the file's order. */
TN_API tn_status tn_weights_describe_entry(tn_weights weights, int32_t index,
                                           tn_weights_entry* entry);

/** Gives the pair of metadata at `index`, from 0. Only safetensors files have any. */
TN_API tn_status tn_weights_metadata(tn_weights weights, int32_t index, const char** key,
                                     const char** value);

/**
 * Reads the array called `name` into a new array on `device`. One of TN_NO_DTYPE fails with
 * TN_ERROR_UNSUPPORTED, and the file's other arrays can still be loaded.
 */
TN_API tn_status tn_weights_load(tn_weights weights, const char* name, tn_device device,
                                 tn_array* out);

/** Closes the file and frees the handle. */
TN_API tn_status tn_weights_free(tn_weights weights);

/**
 * Saves `n_arrays` arrays, from any devices, under distinct `names`, as a safetensors file with
 * `n_metadata` pairs of `keys` and `values`. An empty list may be NULL. A file at `path` is
 * replaced only once the new one is whole and on the disk.
 */
TN_API tn_status tn_weights_save(const char* path, const char* const* names, const tn_array* arrays,
                                 int32_t n_arrays, const char* const* keys,
                                 const char* const* values, int32_t n_metadata);

/* ---- Models -------------------------------------------------------------------------------- */

/**
 * A handle on a network that was read from a file. Any number of threads may run it at once.
 * Strings that come from it live until it is freed.
 */
typedef uint64_t tn_model;

/** What a model holds. */
typedef struct tn_model_info {
  const char* format; /* "onnx" or "mxnet" */
  tn_device device;   /* of its parameters */
  int32_t n_inputs;
  int32_t n_outputs;
  int32_t n_parameters;
  int32_t n_inner; /* the values that its nodes make, outputs included */
  int32_t n_nodes; /* those of nested graphs too */
  int32_t n_metadata;
  int32_t reserved;
} tn_model_info;

/** One of a model's lists of values. Inner values are in the order in which they are made. */
typedef int32_t tn_model_list;
enum { TN_MODEL_INPUTS = 0, TN_MODEL_OUTPUTS = 1, TN_MODEL_PARAMETERS = 2, TN_MODEL_INNER = 3 };

/** What a parameter is for. */
typedef int32_t tn_role;
enum {
  TN_ROLE_NONE = -1,     /* the value is not a parameter */
  TN_ROLE_WEIGHT = 0,    /* training may change it */
  TN_ROLE_STATISTIC = 1, /* a running mean or variance, which no optimiser should change */
  TN_ROLE_FIXED = 2      /* stored beside the weights but never trained, as anchors are */
};

/** One value of a model, as far as its file describes it. */
typedef struct tn_model_value {
  const char* name;
  tn_dtype dtype; /* TN_NO_DTYPE if it is not known */
  tn_role role;
  int32_t rank; /* -1 if it is not known */
  int32_t reserved;
  int64_t shape[TN_MAX_RANK]; /* only the first `rank` are set, and a free size is -1 */
} tn_model_value;

/** A flag of tn_model_run: MXNet's dropout acts, and its batch norm uses and updates statistics. */
#define TN_TRAINING 4u

/**
 * Reads an ONNX file or an MXNet symbol, told apart by content, and puts its parameters on
 * `device`. `weights_path` is only for a symbol, and may be any file that tn_weights_open reads. If
 * it is NULL, the latest NAME-NNNN.params beside NAME-symbol.json is taken. A file that is missing,
 * foreign, damaged or past a limit fails with TN_ERROR_IO. A model that needs what Tenon lacks
 * fails with TN_ERROR_UNSUPPORTED, and the message lists all of that.
 */
TN_API tn_status tn_model_load(const char* path, const char* weights_path, tn_device device,
                               tn_model* out);

/** Gives the model's format, and counts what it holds. */
TN_API tn_status tn_model_describe(tn_model model, tn_model_info* info);

/** Describes the value at `index`, from 0, of one of the model's lists. */
TN_API tn_status tn_model_describe_value(tn_model model, tn_model_list which, int32_t index,
                                         tn_model_value* value);

/** Gives the pair of metadata at `index`, from 0. */
TN_API tn_status tn_model_metadata(tn_model model, int32_t index, const char** key,
                                   const char** value);

/**
 * Makes a second model whose outputs are the inner values called `names`. It has only the inputs,
 * nodes and parameters that those need, and shares the parameters with the first.
 */
TN_API tn_status tn_model_select(tn_model model, const char* const* names, int32_t n_names,
                                 tn_model* out);

/**
 * Gives a new handle on the model's own array for a parameter. Ask for its gradient and update it
 * in place to train the model. The array outlives the model if the handle does.
 */
TN_API tn_status tn_model_parameter(tn_model model, const char* name, tn_array* out);

/** Stores `value`, which must have the parameter's shape, in its dtype and on its device. */
TN_API tn_status tn_model_set_parameter(tn_model model, const char* name, tn_array value);

/**
 * Runs the model on an array for each of its inputs, and fills `outs` with a new array for each of
 * its outputs. `flags` may hold TN_RECORD, TN_TRAINING and TN_MIXED. With no `parameters` the model
 * uses its own; otherwise there must be one for each, in order. The work is done on the parameters'
 * device, and inputs on the CPU are copied there. With no `parameters` and none of its own, a model
 * works on the device that it was loaded for, or else on the GPU of an input.
 */
TN_API tn_status tn_model_run(tn_model model, uint32_t flags, const tn_array* inputs,
                              int32_t n_inputs, const tn_array* parameters, int32_t n_parameters,
                              tn_array* outs, int32_t n_outs);

/**
 * Writes the model in the format that it was read from, with `parameters` as in tn_model_run.
 * `weights_path` is only for an MXNet symbol; if it is NULL, NAME-symbol.json gets
 * NAME-0000.params. A file is replaced only once the new one is whole and on the disk.
 */
TN_API tn_status tn_model_save(tn_model model, const char* path, const char* weights_path,
                               const tn_array* parameters, int32_t n_parameters);

/** Frees the handle. A run that is under way finishes first. */
TN_API tn_status tn_model_free(tn_model model);

/* ---- Scopes -------------------------------------------------------------------------------- */

/**
 * A handle on a group of calls. A scope owns the arrays that its calls make, and records every op
 * that has an input which needs a gradient. It keeps its first failure: later calls in it do
 * nothing but fail in the same way, so that only tn_scope_close() has to be checked.
 */
typedef uint64_t tn_scope;

/** A flag of tn_scope_open(): nothing is recorded, so all results are constants. */
#define TN_NO_GRAD 8u

/**
 * Opens a scope. `flags` may hold TN_NO_GRAD, and TN_MIXED for all of its calls. On failure it
 * gives 0, on which every call fails.
 */
TN_API tn_scope tn_scope_open(uint32_t flags);

/** tn_call() in a scope. The only flag is TN_IN_PLACE. */
TN_API tn_status tn_scope_call(tn_scope scope, const char* name, uint32_t flags, const tn_arg* args,
                               int32_t n_args, tn_array* outs, int32_t n_outs);

/** tn_model_run() in a scope, with the model's own parameters. The only flag is TN_TRAINING. */
TN_API tn_status tn_scope_run_model(tn_scope scope, tn_model model, uint32_t flags,
                                    const tn_array* inputs, int32_t n_inputs, tn_array* outs,
                                    int32_t n_outs);

/** Hands an array over to the scope, and returns it. On failure it frees the array, and gives 0. */
TN_API tn_array tn_scope_adopt(tn_scope scope, tn_array array);

/**
 * Counts the status that another function has just returned on this thread as the scope's own.
 * Returns the scope's first failure, or TN_OK.
 */
TN_API tn_status tn_scope_check(tn_scope scope, tn_status status);

/**
 * Frees the scope and those of its arrays that have not been freed, and returns its first failure.
 * To keep an array, take a second handle on it with tn_array_share().
 */
TN_API tn_status tn_scope_close(tn_scope scope);

/* ---- Export -------------------------------------------------------------------------------- */

/**
 * Computes a network's outputs with ops, on the calling thread. The inputs are lent until it
 * returns. It stores a handle for each output, which may be a lent one, and Tenon frees these, also
 * after a failure.
 */
typedef tn_status (*tn_forward_function)(void* context, const tn_array* inputs, tn_array* outputs);

/** tn_network_input.batch_axis of an input whose shape is fixed. */
#define TN_NO_BATCH_AXIS (-1)

/** One input of a network. */
typedef struct tn_network_input {
  const char* name;
  tn_array example; /* a batch of any size from 1, with values that the network accepts */
  int32_t batch_axis;
  int32_t reserved; /* must be 0 */
} tn_network_input;

/** A network that the caller computes. All of its names must differ. */
typedef struct tn_network {
  tn_forward_function forward;
  void* context;
  const tn_network_input* inputs;
  const char* const* output_names;
  const char* const* parameter_names;
  const tn_array* parameters; /* any other array that `forward` reads is stored as a constant */
  int32_t n_inputs;
  int32_t n_outputs;
  int32_t n_parameters;
  int32_t reserved; /* must be 0 */
} tn_network;

/**
 * Writes a network as an ONNX file that takes any batch size. It calls `forward` on three batches
 * of the examples' items, of different sizes, and notes the ops. It then runs the new file, and
 * replaces a file at `path` only if that gives the same outputs. A network that cannot be exported
 * fails with TN_ERROR_UNSUPPORTED, and the message lists every op and other obstacle. A status
 * other than TN_OK from `forward` fails the call with that status.
 */
TN_API tn_status tn_export_onnx(const tn_network* network, const char* path);

/* ---- The doctor ---------------------------------------------------------------------------- */

/** Flags of the doctor's report. */
enum {
  TN_DOCTOR_JSON = 1,   /* one JSON object, which holds every detail */
  TN_DOCTOR_VERBOSE = 2 /* also the folders searched, and the files that were not needed */
};

/**
 * Writes a report on the build, the CPU, the driver, the cards, each CUDA library that was chosen
 * or rejected, and the cards' self-tests. It succeeds whether or not a GPU works. The last three
 * arguments are as in tn_array_format().
 */
TN_API tn_status tn_doctor_report(uint32_t flags, char* text, int64_t capacity, int64_t* length);

/**
 * Writes that report to a file, and sets `working` to the number of GPUs that work. Before each
 * call into a library, the file gets the report that would be true if that call crashed. So a
 * program that runs this in a child process has a report whatever happens.
 */
TN_API tn_status tn_doctor_write(uint32_t flags, const char* path, int32_t* working);

/* ---- Monitoring ---------------------------------------------------------------------------- */

/** What the elements of an array amount to. The first three are NaN if no element is finite. */
typedef struct tn_summary {
  double rms; /* the root mean square of the finite elements */
  double min; /* of the finite elements */
  double max;
  int64_t size;
  int64_t nans;
  int64_t infinities;
} tn_summary;

/** Summarises an array of any dtype on its own device, and waits for the answer. */
TN_API tn_status tn_array_summarize(tn_array array, tn_summary* summary);

/** A handle on a monitor, which summarises named arrays in every so many steps of training. */
typedef uint64_t tn_monitor;

/** Flags of a monitor. */
enum {
  /**
   * Reads the result of every op, on all threads. The step's second relu is named "relu#2", and the
   * gradient that a backward pass brings to that result is "relu#2.grad".
   */
  TN_MONITOR_OPS = 1,
  /** Prints each step's report to standard error. */
  TN_MONITOR_PRINT = 2
};

/** One line of a monitor's report. */
typedef struct tn_reading {
  const char* name; /* lives until the monitor's next step ends, or the monitor is freed */
  int64_t step;
  tn_summary summary;
} tn_reading;

/**
 * Makes a monitor, and begins its step 0. It reads in steps 0, `interval`, 2 * `interval`... and
 * costs nothing in the others. It reads the names that match `pattern` as a whole, where `*` is any
 * text, `?` is any byte and `|` separates alternatives: "conv*|*.grad". NULL matches every name.
 */
TN_API tn_status tn_monitor_create(int64_t interval, const char* pattern, uint32_t flags,
                                   tn_monitor* out);

/**
 * Has `array` read as `name` at the end of each step that is due, and its gradient, if it has one,
 * as `name` + ".grad". A name that is watched already is given to the new array. The monitor does
 * not keep the array alive.
 */
TN_API tn_status tn_monitor_watch(tn_monitor monitor, const char* name, tn_array array);

/** Reads `array` once, now, if this step is due and `name` matches. */
TN_API tn_status tn_monitor_observe(tn_monitor monitor, const char* name, tn_array array);

/**
 * Ends a step and begins the next. `n_readings`, unless NULL, gets the number of readings of the
 * step that ended: 0 if it was not due. A step keeps its first 100,000 readings of ops.
 */
TN_API tn_status tn_monitor_step(tn_monitor monitor, int32_t* n_readings);

/** Gives the reading at `index`, from 0, of the step that ended last, in the order taken. */
TN_API tn_status tn_monitor_reading(tn_monitor monitor, int32_t index, tn_reading* reading);

/** Writes those readings as a table, or "" if none. The arguments are as in tn_array_format(). */
TN_API tn_status tn_monitor_report(tn_monitor monitor, char* text, int64_t capacity,
                                   int64_t* length);

/** Stops a monitor and frees the handle. */
TN_API tn_status tn_monitor_free(tn_monitor monitor);

/* ---- Jobs of several processes ------------------------------------------------------------- */

/*
 * The processes that an MPI launcher starts are the ranks of a job. Every rank must make the same
 * collective calls in the same order, on arrays of the same shapes and dtypes, on any devices.
 *
 * If the ranks disagree, or one does not answer within TENON_JOB_TIMEOUT, the call fails with
 * TN_ERROR_STATE and the job has failed. Here alone Tenon ends processes: all ranks of a failed
 * job are ended when this one exits, or after 5 seconds. So is a rank that waits too long to join.
 */

/** This process's place in its job. */
typedef struct tn_job_info {
  const char* library; /* the MPI library's version and file, or "" if none is needed */
  int32_t rank;
  int32_t size;
  int32_t local_rank; /* among the ranks on this machine; use it to pick a GPU */
  int32_t local_size;
} tn_job_info;

/**
 * Joins the job, as the first collective otherwise does, and describes it. The first call loads MPI
 * and waits for the other ranks. Ranks that share cores divide them, unless a number of threads was
 * set. Without a launcher, this is rank 0 of 1, and needs no MPI. A process leaves as it exits.
 */
TN_API tn_status tn_job_join(tn_job_info* info);

/** How tn_job_all_reduce() combines the ranks' elements. */
typedef int32_t tn_reduction;
enum {
  TN_REDUCE_SUM = 0,  /* of integer or floating arrays */
  TN_REDUCE_MEAN = 1, /* of floating arrays */
  TN_REDUCE_MIN = 2,  /* of any real arrays; a NaN wins */
  TN_REDUCE_MAX = 3
};

/**
 * Replaces each array with its combination over the ranks, as a write that is not recorded. All
 * ranks get the same bits. Pass all of a step's gradients in one call, so that they share messages.
 */
TN_API tn_status tn_job_all_reduce(const tn_array* arrays, int32_t n_arrays,
                                   tn_reduction reduction);

/** Replaces each array with that of the rank `root`, as a write that is not recorded. */
TN_API tn_status tn_job_broadcast(const tn_array* arrays, int32_t n_arrays, int32_t root);

/** Makes a new array of all the ranks' arrays, stacked in their order along a new first axis. */
TN_API tn_status tn_job_all_gather(tn_array array, tn_array* out);

/**
 * Waits for all ranks. They must give the same `label`, which may be NULL, so a label of many lines
 * can check that their settings agree. A failure shows the first line that differs.
 */
TN_API tn_status tn_job_barrier(const char* label);

/* ---- Profiling ----------------------------------------------------------------------------- */

/**
 * Starts timing every op and gradient, on all threads, and drops any earlier profile. Each op then
 * waits for its device. Setting TENON_PROFILE to a file name does this at first use, and at exit
 * prints the report to standard error and writes the trace to that file.
 */
TN_API tn_status tn_profile_start(void);

/** Stops timing, and keeps the profile. */
TN_API tn_status tn_profile_stop(void);

/** Writes a table of the time that each op took. The arguments are as in tn_array_format(). */
TN_API tn_status tn_profile_report(char* text, int64_t capacity, int64_t* length);

/** Writes the first million calls, with their shapes, to a file in Chrome's trace format. */
TN_API tn_status tn_profile_write_trace(const char* path);

#ifdef __cplusplus
}
#endif

#endif /* TENON_TENON_H */

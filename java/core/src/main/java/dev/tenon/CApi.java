package dev.tenon;

import com.sun.jna.Pointer;

/**
 * The functions and struct layouts of tenon.h. Pointers travel as {@code long}, because JNA's
 * direct mapping passes primitives without converting them.
 *
 * <p>Nothing here works before {@link LibraryLoader#load()}. Holding a {@link Frame} or a handle
 * proves that it has run.
 */
final class CApi {
  static final int ABI_VERSION = 2;

  static final int RECORD = 1;
  static final int IN_PLACE = 2;
  static final int TRAINING = 4;
  static final int MIXED = 16;
  static final int KEEP_GRAPH = 1;
  static final int RECORD_GRAD = 2;
  static final int OMIT_UNREACHED = 4;
  static final int HOLD_GRAPH = 8;
  static final int ERROR_STATE = 9;
  static final int ARRAY_REQUIRES_GRAD = 1;
  static final int ARRAY_RECORDED = 2;
  static final int OP_DIFFERENTIABLE = 1;
  static final int PARAM_WRITTEN = 1;
  static final int DOCTOR_JSON = 1;
  static final int DOCTOR_VERBOSE = 2;
  static final int MONITOR_OPS = 1;
  static final int VARIADIC = -1;
  static final long DEFAULT_GENERATOR = 1;

  // tn_array_info
  static final int INFO_DTYPE = 8;
  static final int INFO_DEVICE = 12;
  static final int INFO_FLAGS = 16;
  static final int INFO_RANK = 20;
  static final int INFO_SHAPE = 24;
  static final int INFO_BYTES = 152;

  // tn_arg
  static final int ARG_COUNT = 4;
  static final int ARG_VALUE = 8;
  static final int ARG_BYTES = 16;

  // tn_invocation
  static final int CALL_FLAGS = 4;
  static final int CALL_ARGS = 8;
  static final int CALL_RESULTS = 16;
  static final int CALL_ARG_COUNT = 24;
  static final int CALL_CAPACITY = 28;
  static final int CALL_RESULT_COUNT = 32;
  static final int CALL_RESERVED = 36;

  // tn_op_info
  static final int OP_SCHEMA = 8;
  static final int OP_SUMMARY = 16;
  static final int OP_PARAMS = 24;
  static final int OP_RESULTS = 28;
  static final int OP_FLAGS = 32;

  // tn_param_info
  static final int PARAM_DEFAULT = 8;
  static final int PARAM_KIND = 16;
  static final int PARAM_FLAGS = 20;

  // tn_gradient
  static final int GRADIENT_BACKWARD = 8;
  static final int GRADIENT_RELEASE = 16;
  static final int GRADIENT_CONTEXT = 24;

  // tn_gradient_call
  static final int GRADIENT_CALL_INPUTS = 8;
  static final int GRADIENT_CALL_OUTPUTS = 16;
  static final int GRADIENT_CALL_OUTPUT_GRADS = 24;
  static final int GRADIENT_CALL_INPUT_GRADS = 32;
  static final int GRADIENT_CALL_INPUT_COUNT = 40;
  static final int GRADIENT_CALL_OUTPUT_COUNT = 44;
  static final int GRADIENT_CALL_FLAGS = 48;

  // tn_weights_info
  static final int WEIGHTS_ARRAYS = 8;
  static final int WEIGHTS_METADATA = 12;

  // tn_weights_entry
  static final int ENTRY_DTYPE = 8;
  static final int ENTRY_RANK = 12;
  static final int ENTRY_SHAPE = 16;

  // tn_model_list
  static final int MODEL_INPUTS = 0;
  static final int MODEL_OUTPUTS = 1;
  static final int MODEL_PARAMETERS = 2;
  static final int MODEL_INNER = 3;

  // tn_model_info, in which the counts of the four lists follow each other
  static final int MODEL_DEVICE = 8;
  static final int MODEL_COUNTS = 12;
  static final int MODEL_NODES = 28;
  static final int MODEL_METADATA = 32;

  // tn_model_value
  static final int VALUE_DTYPE = 8;
  static final int VALUE_ROLE = 12;
  static final int VALUE_RANK = 16;
  static final int VALUE_SHAPE = 24;

  // tn_job_info
  static final int JOB_RANK = 8;
  static final int JOB_SIZE = 12;
  static final int JOB_LOCAL_RANK = 16;
  static final int JOB_LOCAL_SIZE = 20;

  // tn_summary
  static final int SUMMARY_MIN = 8;
  static final int SUMMARY_MAX = 16;
  static final int SUMMARY_SIZE = 24;
  static final int SUMMARY_NANS = 32;
  static final int SUMMARY_INFINITIES = 40;

  // tn_reading
  static final int READING_STEP = 8;
  static final int READING_SUMMARY = 16;

  private CApi() {}

  /** Throws for a failed call. It must run on the calling thread, which holds the message. */
  static void check(int status) {
    if (status != 0) {
      throw TenonException.of(status, string(tn_last_error()));
    }
  }

  /** The UTF-8 text at an address, or null for NULL. */
  static String string(long address) {
    return address == 0 ? null : new Pointer(address).getString(0, "UTF-8");
  }

  static native long tn_version();

  static native long tn_last_error();

  static native int tn_log_set_level(long level);

  static native int tn_gpu_count(long count);

  static native int tn_gpu_count_present(long count);

  static native int tn_cuda_add_path(long paths);

  static native int tn_switch_set(long name, int on);

  static native int tn_switch_get(long name, long on);

  static native int tn_doctor_report(int flags, long text, long capacity, long length);

  static native int tn_doctor_write(int flags, long path, long working);

  static native int tn_device_check(int device);

  static native int tn_device_synchronize(int device);

  static native int tn_cpu_threads(long count);

  static native int tn_cpu_set_threads(int count);

  static native long tn_cpu_simd_targets();

  static native long tn_cpu_simd();

  static native int tn_cpu_set_simd(long target);

  static native int tn_memory_stat(int device, int stat, long value);

  static native int tn_memory_reset_peak(int device);

  static native int tn_memory_trim(int device);

  static native int tn_memory_set_limit(int device, long bytes);

  static native int tn_array_create(
      int dtype, long shape, int rank, long data, long bytes, int device, long out);

  static native int tn_array_read(long array, long data, long bytes);

  static native int tn_array_write(long array, long data, long bytes);

  static native int tn_array_describe(long array, long info);

  static native int tn_array_format(long array, long text, long capacity, long length);

  static native int tn_array_share(long array, long out);

  static native int tn_array_free(long array);

  static native int tn_array_live_count(long count);

  static native int tn_generator_create(long seed, long out);

  static native int tn_generator_state(long generator, long seed, long position);

  static native int tn_generator_set_state(long generator, long seed, long position);

  static native int tn_generator_free(long generator);

  static native int tn_op_count(long count);

  static native int tn_op_at(int index, long op);

  static native int tn_op_find(long name, long op);

  static native int tn_op_describe(int op, long info);

  static native int tn_op_describe_param(int op, int index, long info);

  static native int tn_invoke_described(long invocation);

  static native int tn_array_set_requires_grad(long array, int on);

  static native int tn_array_retain_grad(long array);

  static native int tn_backward(long root, long seed, long round, int flags);

  static native int tn_backward_scaled(long root, long seed, long scale, long round, int flags);

  static native int tn_release_held_graphs(int asConstants);

  static native int tn_array_grad_in_round(long array, long round, long out);

  static native int tn_array_zero_grad(long array);

  static native int tn_grad(
      long root, long seed, long inputs, int inputCount, int flags, long grads);

  static native int tn_custom_gradient(
      long gradient, long inputs, int inputCount, long values, int valueCount, long outs);

  static native int tn_optimizer_create(long rule, long weights, int weightCount, long out);

  static native int tn_optimizer_set(long optimizer, long setting, double value);

  static native int tn_optimizer_step(long optimizer);

  static native int tn_optimizer_minimize(long optimizer, long loss);

  static native int tn_optimizer_save(long optimizer, long path);

  static native int tn_optimizer_load(long optimizer, long path);

  static native int tn_optimizer_free(long optimizer);

  static native int tn_weights_open(long path, long out);

  static native int tn_weights_describe(long weights, long info);

  static native int tn_weights_describe_entry(long weights, int index, long entry);

  static native int tn_weights_metadata(long weights, int index, long key, long value);

  static native int tn_weights_load(long weights, long name, int device, long out);

  static native int tn_weights_free(long weights);

  static native int tn_weights_save(
      long path, long names, long arrays, int arrayCount, long keys, long values, int pairCount);

  static native int tn_model_load(long path, long weightsPath, int device, long out);

  static native int tn_model_describe(long model, long info);

  static native int tn_model_describe_value(long model, int which, int index, long value);

  static native int tn_model_metadata(long model, int index, long key, long value);

  static native int tn_model_select(long model, long names, int nameCount, long out);

  static native int tn_model_parameter(long model, long name, long out);

  static native int tn_model_set_parameter(long model, long name, long value);

  static native int tn_model_run(
      long model,
      int flags,
      long inputs,
      int inputCount,
      long parameters,
      int parameterCount,
      long outs,
      int outCount);

  static native int tn_model_save(
      long model, long path, long weightsPath, long parameters, int parameterCount);

  static native int tn_model_free(long model);

  static native int tn_array_summarize(long array, long summary);

  static native int tn_export_onnx(long network, long path);

  static native int tn_monitor_create(long interval, long pattern, int flags, long out);

  static native int tn_monitor_watch(long monitor, long name, long array);

  static native int tn_monitor_observe(long monitor, long name, long array);

  static native int tn_monitor_step(long monitor, long readingCount);

  static native int tn_monitor_reading(long monitor, int index, long reading);

  static native int tn_monitor_report(long monitor, long text, long capacity, long length);

  static native int tn_monitor_free(long monitor);

  static native int tn_job_join(long info);

  static native int tn_job_all_reduce(long arrays, int arrayCount, int reduction);

  static native int tn_job_broadcast(long arrays, int arrayCount, int root);

  static native int tn_job_all_gather(long array, long out);

  static native int tn_job_barrier(long label);

  static native int tn_profile_start();

  static native int tn_profile_stop();

  static native int tn_profile_report(long text, long capacity, long length);

  static native int tn_profile_write_trace(long path);
}

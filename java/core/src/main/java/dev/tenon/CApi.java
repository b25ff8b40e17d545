package dev.tenon;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.lang.reflect.Proxy;

/**
 * The functions, constants and struct layouts of tenon.h.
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

  private static final Libffi CALLS = new Libffi();

  static final CFunctions LIB =
      (CFunctions)
          Proxy.newProxyInstance(
              CFunctions.class.getClassLoader(), new Class<?>[] {CFunctions.class}, CALLS);

  private CApi() {}

  static void bind(NativeLibrary library) {
    CALLS.bind(CFunctions.class, library);
  }

  /** Throws for a failed call. It must run on the calling thread, which holds the message. */
  static void check(int status) {
    if (status != 0) {
      throw TenonException.of(status, string(LIB.tn_last_error()));
    }
  }

  /** The UTF-8 text at an address, or null for NULL. */
  static String string(long address) {
    return address == 0 ? null : new Pointer(address).getString(0, "UTF-8");
  }
}

package dev.tenon;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;

/**
 * A C function of pointers that runs Java code. It works for as long as this object is reachable
 * and open. Unlike a JNA {@code Callback}, it leaves nothing in JNA that refers to our classes.
 */
final class NativeCallback implements Native.ffi_callback, AutoCloseable {
  private final int parameterCount;
  private final ToIntFunction<long[]> body;
  private final boolean givesStatus;
  private final long closure;

  private NativeCallback(int parameterCount, boolean givesStatus, ToIntFunction<long[]> body) {
    this.parameterCount = parameterCount;
    this.givesStatus = givesStatus;
    this.body = body;
    Class<?>[] parameters = new Class<?>[parameterCount];
    Arrays.fill(parameters, long.class);
    long signature = Libffi.signature(givesStatus ? int.class : void.class, parameters);
    closure = Native.ffi_prep_closure(signature, this);
  }

  /** {@code body} must not throw. */
  static NativeCallback givingStatus(int parameterCount, ToIntFunction<long[]> body) {
    return new NativeCallback(parameterCount, true, body);
  }

  /** {@code body} must not throw. */
  static NativeCallback givingNothing(int parameterCount, Consumer<long[]> body) {
    return new NativeCallback(
        parameterCount,
        false,
        arguments -> {
          body.accept(arguments);
          return 0;
        });
  }

  /** The function pointer, with which JNA's record of a closure starts. */
  long address() {
    return new Pointer(closure).getLong(0);
  }

  @Override
  public void invoke(long signature, long result, long slots) {
    long[] arguments = new long[parameterCount];
    for (int i = 0; i < parameterCount; i++) {
      arguments[i] = new Pointer(slots).getPointer((long) i * Long.BYTES).getLong(0);
    }
    int status = body.applyAsInt(arguments);
    if (givesStatus) {
      new Pointer(result).setLong(0, status);
    }
  }

  @Override
  public void close() {
    Native.ffi_free_closure(closure);
  }
}

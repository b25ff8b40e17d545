package dev.tenon;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Supplier;

/**
 * Closes the arrays that a block of code makes. The garbage collector cannot see native memory, so
 * a loop should not leave its temporaries to it.
 *
 * <pre>{@code
 * Scope.run(() -> weight.assign(weight.subtract(weight.grad().multiply(0.1))));
 * NDArray hidden = Scope.call(() -> x.matmul(weight).add(bias).relu());
 * }</pre>
 *
 * <p>Scopes nest. One takes only the arrays made on its own thread, and {@link NDArray#keep()}
 * takes an array out again. A scope can also keep its thread's ops from being recorded:
 *
 * <pre>{@code
 * NDArray scores = Scope.callWithoutRecording(() -> x.matmul(weight));
 * }</pre>
 */
public final class Scope {
  private static final ThreadLocal<Scope> INNERMOST = new ThreadLocal<>();

  private final List<NDArray> arrays = new ArrayList<>();
  private final boolean records;

  private Scope(boolean records) {
    this.records = records;
  }

  /** Runs {@code body}, then closes the arrays that it made, even if it throws. */
  public static void run(Runnable body) {
    run(isRecording(), body);
  }

  static void run(boolean records, Runnable body) {
    call(
        records,
        () -> {
          body.run();
          return null;
        });
  }

  /**
   * Like {@link #run(Runnable)}, but nothing that this thread computes meanwhile is recorded, in
   * nested scopes either. So results are constants, and no values are saved for a backward pass.
   */
  public static void runWithoutRecording(Runnable body) {
    run(false, body);
  }

  /** Like {@link #runWithoutRecording}, and returns the result as {@link #call(Supplier)} does. */
  public static <T> T callWithoutRecording(Supplier<T> body) {
    return call(false, body);
  }

  /**
   * Like {@link #run(Runnable)}, and returns the result. If that is an array, or a collection of
   * them, it stays open and passes to the enclosing scope, if any.
   */
  public static <T> T call(Supplier<T> body) {
    return call(isRecording(), body);
  }

  private static <T> T call(boolean records, Supplier<T> body) {
    Scope enclosing = INNERMOST.get();
    Scope scope = new Scope(records);
    INNERMOST.set(scope);
    try {
      T result = body.get();
      if (result instanceof Collection) {
        ((Collection<?>) result).forEach(element -> scope.pass(element, enclosing));
      } else {
        scope.pass(result, enclosing);
      }
      return result;
    } finally {
      INNERMOST.set(enclosing);
      scope.closeArrays();
    }
  }

  /** Whether this thread may record. */
  static boolean isRecording() {
    Scope scope = INNERMOST.get();
    return scope == null || scope.records;
  }

  /** The flags of a call, less the one for recording if this thread may not record. */
  static int allowed(int flags) {
    return (flags & CApi.RECORD) == 0 || isRecording() ? flags : flags & ~CApi.RECORD;
  }

  /** Hands a new array to this thread's innermost scope, if any. */
  static void adopt(NDArray array) {
    assign(array, INNERMOST.get());
  }

  private static void assign(NDArray array, Scope scope) {
    array.scope = scope;
    if (scope != null) {
      scope.arrays.add(array);
    }
  }

  private void pass(Object result, Scope enclosing) {
    if (result instanceof NDArray && ((NDArray) result).scope == this) {
      assign((NDArray) result, enclosing);
    }
  }

  private void closeArrays() {
    for (NDArray array : arrays) {
      if (array.scope == this) {
        array.keep().close();
      }
    }
  }
}

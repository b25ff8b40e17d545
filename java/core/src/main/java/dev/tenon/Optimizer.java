package dev.tenon;

import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.List;

/**
 * An update rule, with the weights that it trains and all of its state.
 *
 * <pre>{@code
 * try (Optimizer optimizer = new Optimizer("adam", List.of(weight)).set("learning_rate", 0.1)) {
 *   for (int step = 0; step < 100; step++) {
 *     Scope.run(() -> optimizer.minimize(x.matmul(weight).subtract(y).square().mean()));
 *   }
 * }
 * }</pre>
 *
 * <p>These are the rules, with their settings and the defaults:
 *
 * <ul>
 *   <li>"sgd" and "nag": learning_rate 0.01, momentum 0
 *   <li>"adam": learning_rate 0.001, beta1 0.9, beta2 0.999, epsilon 1e-8
 *   <li>"adamw": the same, but weight_decay shrinks the weights directly, and is 0.01
 *   <li>"adagrad": learning_rate 0.01, epsilon 1e-8
 *   <li>"adadelta": rho 0.9, epsilon 1e-8
 *   <li>"rmsprop": learning_rate 0.001, rho 0.9, epsilon 1e-8
 * </ul>
 *
 * <p>Each also has weight_decay 0, and max_norm 0. Unless that is 0, the gradients are scaled down
 * so that the 2-norm of all of them together is at most max_norm. Set mixed_precision to 1 for a
 * loss that is computed under {@link MixedPrecision}. Where that means float16, {@link #minimize}
 * then scales the loss, and a step whose gradients overflowed changes nothing but the scale.
 */
public final class Optimizer implements AutoCloseable {
  private final Handle handle;
  private final Device device;

  /** Makes each weight require a gradient. The weights must be distinct floating arrays. */
  public Optimizer(String rule, List<NDArray> weights) {
    long[] handles = NDArray.handles(weights);
    Frame frame = Frame.open(Frame.sizeOf(rule) + (long) handles.length * Long.BYTES);
    long ruleAt = frame.put(rule);
    long weightsAt = frame.put(handles);
    BackwardPass.noteNewGraph();
    int status =
        Garbage.retrying(
            () -> CApi.LIB.tn_optimizer_create(ruleAt, weightsAt, handles.length, frame.address));
    Reference.reachabilityFence(weights);
    CApi.check(status);
    handle = new Handle(this, frame.bytes.getLong(0), CApi.LIB::tn_optimizer_free);
    device = weights.get(0).device();
  }

  /** Changes a setting for the steps that follow, and returns this optimiser. */
  public Optimizer set(String setting, double value) {
    check(
        CApi.LIB.tn_optimizer_set(handle(), Frame.open(Frame.sizeOf(setting)).put(setting), value));
    return this;
  }

  /** Updates each weight from the gradient that it holds, and leaves that gradient as it is. */
  public void step() {
    // Some weights may have changed by the time that memory runs out, so there is no second try.
    Garbage.makeRoom(device);
    check(CApi.LIB.tn_optimizer_step(handle()));
  }

  /**
   * Replaces the gradients with those of {@code loss}, and takes a step. A weight that the loss
   * does not depend on gets a gradient of zeros.
   */
  public void minimize(NDArray loss) {
    loss.requireTracked("minimize");
    long optimizer = handle();
    Garbage.makeRoom(device);
    BackwardPass.run(() -> CApi.LIB.tn_optimizer_minimize(optimizer, loss.handle()));
    Reference.reachabilityFence(this);
    Reference.reachabilityFence(loss);
  }

  /** Saves the weights, the state and the count of steps as a safetensors file. */
  public void save(Path file) {
    check(CApi.LIB.tn_optimizer_save(handle(), put(file)));
  }

  /**
   * Restores what {@link #save} wrote, and keeps the settings. A file for another rule or other
   * weights is refused, and changes nothing.
   */
  public void load(Path file) {
    check(Garbage.retrying(() -> CApi.LIB.tn_optimizer_load(handle(), put(file))));
  }

  private static long put(Path file) {
    String path = WeightFile.nativePath(file);
    return Frame.open(Frame.sizeOf(path)).put(path);
  }

  private long handle() {
    if (handle.isClosed()) {
      throw new InvalidHandleException("the optimiser is closed");
    }
    return handle.value;
  }

  /** Checks a call that used {@link #handle()}, and keeps the Cleaner away until it is over. */
  private void check(int status) {
    Reference.reachabilityFence(this);
    CApi.check(status);
  }

  /** Frees the state. The weights stay as they are, and closing again does nothing. */
  @Override
  public void close() {
    handle.close();
  }
}

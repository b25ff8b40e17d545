package dev.tenon.djl;

import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import dev.tenon.CustomGradient;
import dev.tenon.InvalidStateException;
import dev.tenon.NDArray;
import dev.tenon.TenonException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;

/** Runs a program's backward function on DJL's arrays, and brings its exceptions out unchanged. */
final class BackwardAdapter implements CustomGradient.Backward {
  private final Autograd.Backward backward;

  BackwardAdapter(Autograd.Backward backward) {
    this.backward = Objects.requireNonNull(backward, "backward");
  }

  /** Makes a backward call, whose own failures become DJL's exceptions. */
  static <T> T pass(String method, Supplier<T> call) {
    try {
      return call.get();
    } catch (InvalidStateException e) {
      // The callers rule out the other states that the engine refuses.
      throw new IllegalStateException(
          method
              + ": part of the graph was released, by an optimiser's step after an earlier backward"
              + " pass. Compute those values again, call stopGradient() on them, or take the step"
              + " after the last pass",
          e);
    } catch (TenonException e) {
      throw Errors.translate(e);
    } catch (Untranslated e) {
      throw (TenonException) e.getCause();
    }
  }

  @Override
  public List<NDArray> apply(
      List<NDArray> inputs, List<NDArray> outputs, List<NDArray> outputGradients) {
    try (NDManager manager =
        TenonNDManager.system().newSubManager(Types.toDjl(inputs.get(0).device()))) {
      NDList gradients =
          call(
              TenonNDArray.ownAll(manager, inputs),
              TenonNDArray.ownAll(manager, outputs),
              TenonNDArray.ownAll(manager, outputGradients));
      if (gradients == null) {
        return null;
      }
      // The copies outlive the manager, and close with the scope that this method runs in.
      List<NDArray> copies = new ArrayList<>();
      Ops.values(gradients).forEach(value -> copies.add(value == null ? null : value.copy()));
      return copies;
    }
  }

  private NDList call(NDList inputs, NDList outputs, NDList outputGradients) {
    try {
      return backward.apply(inputs, outputs, outputGradients);
    } catch (TenonException e) {
      throw new Untranslated(e);
    }
  }

  /** Carries an exception of the program's past the translation of the engine's own. */
  private static final class Untranslated extends RuntimeException {
    private static final long serialVersionUID = 1L;

    Untranslated(TenonException cause) {
      super(cause);
    }
  }
}

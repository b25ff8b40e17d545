package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.Parameter;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;

/** See {@link TenonBlocks#rmsNorm}. */
final class RmsNorm extends AbstractBlock {
  private final float epsilon;
  private final Parameter gamma =
      addParameter(Parameter.builder().setName("gamma").setType(Parameter.Type.GAMMA).build());

  RmsNorm(float epsilon) {
    this.epsilon = epsilon;
  }

  @Override
  protected void prepare(Shape[] shapes) {
    if (shapes[0].dimension() < 1) {
      throw Errors.badArgument("the input must be (..., features), but is %s", shapes[0]);
    }
    gamma.setShape(new Shape(shapes[0].tail()));
  }

  @Override
  protected NDList forwardInternal(
      ParameterStore store, NDList inputs, boolean training, PairList<String, Object> params) {
    NDArray x = inputs.singletonOrThrow();
    NDArray scale = store.getValue(gamma, x.getDevice(), training);
    return new NDList(
        TenonNDArray.own(x.getManager(), Ops.op("rms_norm", x, scale.size(), scale, epsilon)));
  }

  @Override
  public Shape[] getOutputShapes(Shape[] shapes) {
    return new Shape[] {shapes[0]};
  }
}

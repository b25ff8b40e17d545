package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.Parameter;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;

/** See {@link TenonBlocks#groupNorm}. */
final class GroupNorm extends AbstractBlock {
  /** Stands for as many groups as there are channels. */
  static final int EACH_CHANNEL = 0;

  private final int groups;
  private final float epsilon;
  private final Parameter gamma = parameter("gamma", Parameter.Type.GAMMA);
  private final Parameter beta = parameter("beta", Parameter.Type.BETA);

  GroupNorm(int groups, float epsilon) {
    this.groups = groups;
    this.epsilon = epsilon;
  }

  private Parameter parameter(String name, Parameter.Type type) {
    return addParameter(Parameter.builder().setName(name).setType(type).build());
  }

  @Override
  protected void prepare(Shape[] shapes) {
    if (shapes[0].dimension() < 2) {
      throw Errors.badArgument("the input must be (batch, channels, ...), but is %s", shapes[0]);
    }
    gamma.setShape(new Shape(shapes[0].get(1)));
    beta.setShape(new Shape(shapes[0].get(1)));
  }

  @Override
  protected NDList forwardInternal(
      ParameterStore store, NDList inputs, boolean training, PairList<String, Object> params) {
    NDArray x = inputs.singletonOrThrow();
    NDArray scale = store.getValue(gamma, x.getDevice(), training);
    NDArray shift = store.getValue(beta, x.getDevice(), training);
    long count = groups == EACH_CHANNEL ? scale.size() : groups;
    return new NDList(
        TenonNDArray.own(x.getManager(), Ops.op("group_norm", x, count, scale, shift, epsilon)));
  }

  @Override
  public Shape[] getOutputShapes(Shape[] shapes) {
    return new Shape[] {shapes[0]};
  }
}

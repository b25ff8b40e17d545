import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.core.Linear;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;

/** One step of an LSTM cell: the input, hidden state and memory give the next hidden state. */
final class LstmStep extends AbstractBlock {
  private static final int GATES = 4;

  private final Block fromInput;
  private final Block fromHidden;

  LstmStep(int width) {
    fromInput = addChildBlock("input", Linear.builder().setUnits(GATES * width).build());
    fromHidden = addChildBlock("hidden", Linear.builder().setUnits(GATES * width).build());
  }

  @Override
  protected NDList forwardInternal(
      ParameterStore store, NDList inputs, boolean training, PairList<String, Object> options) {
    NDArray input = fromInput.forward(store, new NDList(inputs.get(0)), training).head();
    NDArray hidden = fromHidden.forward(store, new NDList(inputs.get(1)), training).head();
    NDList gates = input.add(hidden).split(GATES, 1);
    NDArray written = Activation.sigmoid(gates.get(0)).mul(gates.get(2).tanh());
    NDArray memory = Activation.sigmoid(gates.get(1)).mul(inputs.get(2)).add(written);
    return new NDList(Activation.sigmoid(gates.get(3)).mul(memory.tanh()));
  }

  @Override
  protected void initializeChildBlocks(NDManager manager, DataType type, Shape... shapes) {
    fromInput.initialize(manager, type, shapes[0]);
    fromHidden.initialize(manager, type, shapes[1]);
  }

  @Override
  public Shape[] getOutputShapes(Shape[] shapes) {
    return new Shape[] {shapes[1]};
  }
}

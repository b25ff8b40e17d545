package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.MalformedModelException;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractSymbolBlock;
import ai.djl.nn.Parameter;
import ai.djl.nn.ParameterList;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;
import dev.tenon.GraphModel;
import dev.tenon.GraphModel.Mode;
import dev.tenon.GraphValue;
import dev.tenon.Scope;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The block of a model that was loaded from an ONNX file or an MXNet symbol.
 *
 * <pre>{@code
 * model.load(Path.of("resnet18.onnx"));
 * TenonSymbolBlock features = (TenonSymbolBlock) model.getBlock();
 * features.removeLastBlock();
 * model.setBlock(new SequentialBlock().add(features).add(Linear.builder().setUnits(2).build()));
 * }</pre>
 *
 * <p>Any number of predictors may run one block at once. It lives as long as the model that loaded
 * it.
 */
public final class TenonSymbolBlock extends AbstractSymbolBlock {
  private final NDManager manager;

  /** Null in a block that waits for {@link #loadParameters}. */
  private volatile BoundGraph graph;

  /** The symbol for a checkpoint that is too old to hold its own, or null. */
  private final String spareSymbol;

  TenonSymbolBlock(NDManager manager, String spareSymbol) {
    this.manager = manager;
    this.spareSymbol = spareSymbol;
  }

  /** A block whose graph closes with {@code manager}. */
  static TenonSymbolBlock of(NDManager manager, BoundGraph graph) {
    TenonSymbolBlock block = new TenonSymbolBlock(manager, null);
    block.take(graph);
    return block;
  }

  private void take(BoundGraph next) {
    manager.attachUncappedInternal(NDManager.nextUid(), next.model);
    graph = next;
  }

  BoundGraph graph() {
    BoundGraph present = graph;
    if (present == null) {
      throw new IllegalStateException("the symbol block is empty; load its parameters first");
    }
    return present;
  }

  // ---- Description

  /** "onnx" or "mxnet". */
  public String getFormat() {
    return graph().model.format();
  }

  /** The names of the values that the nodes make, outputs included, in the order of making. */
  public List<String> getLayerNames() {
    return BoundGraph.names(Errors.get(graph().model::innerValues));
  }

  /** The inputs' names and shapes. A free size is -1, and a shape that the file lacks is empty. */
  @Override
  public PairList<String, Shape> describeInput() {
    return describe(graph().model.inputs());
  }

  /** The outputs' names and shapes, as in {@link #describeInput()}. */
  @Override
  public PairList<String, Shape> describeOutput() {
    return describe(graph().model.outputs());
  }

  private static PairList<String, Shape> describe(List<GraphValue> values) {
    PairList<String, Shape> shapes = new PairList<>();
    values.forEach(value -> shapes.add(value.name(), new Shape(value.shape().orElse(new long[0]))));
    return shapes;
  }

  @Override
  public Map<String, String> getCustomMetadata() {
    return graph().model.metadata();
  }

  /** The floating parameters, by their names in the file. DJL could not unfreeze the others. */
  @Override
  public ParameterList getDirectParameters() {
    ParameterList list = new ParameterList();
    BoundGraph present = graph;
    if (present != null) {
      for (GraphValue value : present.model.parameters()) {
        if (value.dtype().map(dtype -> dtype.isFloating()).orElse(true)) {
          list.add(value.name(), present.parameters.get(value.name()));
        }
      }
    }
    return list;
  }

  /** Converts the floating parameters, as {@link TenonBlocks#cast} does. */
  @Override
  public void cast(DataType type) {
    TenonBlocks.cast(this, type);
  }

  /** True from the moment of loading, as the file holds the parameters' shapes and values. */
  @Override
  public boolean isInitialized() {
    BoundGraph present = graph;
    return present != null
        && present.parameters.values().stream().allMatch(Parameter::isInitialized);
  }

  @Override
  public void initialize(NDManager owner, DataType dataType, Shape... shapes) {
    graph().freezeAllButWeights();
    super.initialize(owner, dataType, shapes);
  }

  /** Finds the shapes by running the graph once, or twice if a given size is -1. */
  @Override
  public Shape[] getOutputShapes(Shape[] shapes) {
    return getOutputShapes(shapes, null);
  }

  @Override
  public Shape[] getOutputShapes(Shape[] shapes, DataType[] dataTypes) {
    TrialRun trial = new TrialRun(graph(), shapes, dataTypes);
    outputDataTypes = trial.dataTypes;
    return trial.shapes;
  }

  /** The format, the inputs and the outputs. */
  @Override
  public String toString() {
    BoundGraph present = graph;
    return "TenonSymbolBlock: " + (present == null ? "empty" : present.model);
  }

  // ---- Cutting and freezing

  /**
   * A second block, whose outputs are the values with these {@link #getLayerNames() names}. It has
   * only the inputs and parameters that those need, and it shares the parameters with this block,
   * so training one trains the other.
   */
  public TenonSymbolBlock selectOutputs(String... names) {
    return of(manager, graph().select(names));
  }

  /**
   * Makes the last value but one the only output, and drops the parameters that it does not need. A
   * value that no input affects, such as a transposed weight, does not count.
   */
  @Override
  public void removeLastBlock() {
    List<String> names = getLayerNames();
    for (int place = names.size() - 2; place >= 0; place--) {
      BoundGraph shorter = graph().select(names.get(place));
      if (!shorter.model.inputs().isEmpty()) {
        take(shorter);
        return;
      }
      shorter.model.close();
    }
    throw new IllegalStateException("removeLastBlock: the graph has only one layer left");
  }

  /** Running statistics and fixed values, such as anchors, stay frozen. */
  @Override
  public void freezeParameters(boolean freeze) {
    super.freezeParameters(freeze);
    graph().freezeAllButWeights();
  }

  // ---- Running

  @Override
  protected NDList forwardInternal(
      ParameterStore store, NDList inputs, boolean training, PairList<String, Object> options) {
    BoundGraph present = graph();
    GraphModel model = present.model;
    List<NDArray> arranged = GraphInputs.arrange(model.inputs(), inputs);
    NDManager owner = ownerOfResults(store, inputs);
    Device device = inputs.isEmpty() ? owner.getDevice() : inputs.head().getDevice();

    Set<Mode> modes = EnumSet.noneOf(Mode.class);
    if (training) {
      modes.add(Mode.TRAINING);
    }
    if (Gradients.isRecording()) {
      present.freezeAllButWeights();
    } else {
      modes.add(Mode.UNRECORDED);
    }
    List<dev.tenon.NDArray> weights = new ArrayList<>(present.parameters.size());
    for (Parameter parameter : present.parameters.values()) {
      // Programs that were written for engines with no parameters may pass no store.
      weights.add(
          Ops.value(
              store == null ? parameter.getArray() : store.getValue(parameter, device, training)));
    }

    NDList outputs =
        TenonNDArray.ownAll(
            owner,
            Scope.call(
                () -> {
                  List<dev.tenon.NDArray> values = new ArrayList<>();
                  arranged.forEach(
                      array -> values.add(ForeignArrays.read(array, Types.toTenon(device))));
                  return Errors.get(() -> model.run(values, weights, modes));
                }));
    for (int i = 0; i < outputs.size(); i++) {
      outputs.get(i).setName(model.outputs().get(i).name());
    }
    return outputs;
  }

  private NDManager ownerOfResults(ParameterStore store, NDList inputs) {
    if (!inputs.isEmpty()) {
      return inputs.head().getManager();
    }
    return store == null ? manager : store.getManager();
  }

  // ---- DJL's files

  /** An MXNet symbol is written with its parameters, as DJL's MXNet engine writes it. */
  @Override
  public void saveParameters(DataOutputStream out) throws IOException {
    SymbolRecord.write(graph(), out);
  }

  /** A symbol in the stream takes the place of this block's graph. */
  @Override
  public void loadParameters(NDManager owner, DataInputStream in)
      throws IOException, MalformedModelException {
    BoundGraph loaded = SymbolRecord.read(in, graph, spareSymbol, owner);
    if (loaded != graph) {
      take(loaded);
    }
  }
}

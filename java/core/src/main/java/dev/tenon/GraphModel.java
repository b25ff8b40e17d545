package dev.tenon;

import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A network that was read from an ONNX file or an MXNet symbol. Any number of threads may run it at
 * once.
 *
 * <pre>{@code
 * try (GraphModel model = GraphModel.load(Path.of("resnet18.onnx"))) {
 *   NDArray logits = model.run(images).get(0);
 * }
 * }</pre>
 *
 * <p>Like an op, a run is recorded whenever an input or a parameter needs a gradient. The caller
 * owns every array that a method gives.
 */
public final class GraphModel implements AutoCloseable {
  private final String source;
  private final Handle handle;
  private final String format;
  private final Device device;
  private final int nodeCount;
  private final int[] listSizes = new int[CApi.MODEL_INNER + 1];
  private final List<GraphValue> inputs;
  private final List<GraphValue> outputs;
  private final List<GraphValue> parameters;
  private final Map<String, String> metadata = new LinkedHashMap<>();

  private GraphModel(String source, long created) {
    this.source = source;
    handle = new Handle(this, created, CApi.LIB::tn_model_free);

    Frame frame = Frame.open();
    check(CApi.LIB.tn_model_describe(created, frame.address));
    format = frame.stringAt(0);
    device = Device.of(frame.bytes.getInt(CApi.MODEL_DEVICE));
    nodeCount = frame.bytes.getInt(CApi.MODEL_NODES);
    for (int list = 0; list < listSizes.length; list++) {
      listSizes[list] = frame.bytes.getInt(CApi.MODEL_COUNTS + list * Integer.BYTES);
    }
    int pairs = frame.bytes.getInt(CApi.MODEL_METADATA);
    for (int index = 0; index < pairs; index++) {
      check(CApi.LIB.tn_model_metadata(created, index, frame.address, frame.address + Long.BYTES));
      metadata.put(frame.stringAt(0), frame.stringAt(Long.BYTES));
    }
    inputs = describe(CApi.MODEL_INPUTS);
    outputs = describe(CApi.MODEL_OUTPUTS);
    parameters = describe(CApi.MODEL_PARAMETERS);
  }

  /** Loads a model onto the CPU; see {@link #load(Path, Path, Device)}. */
  public static GraphModel load(Path file) {
    return load(file, null, Device.CPU);
  }

  /** Loads a model onto a device; see {@link #load(Path, Path, Device)}. */
  public static GraphModel load(Path file, Device device) {
    return load(file, null, device);
  }

  /**
   * Reads an ONNX file or an MXNet symbol, told apart by content.
   *
   * @param weights only for a symbol: any file that {@link WeightFile} reads, or null for the
   *     latest NAME-NNNN.params beside NAME-symbol.json
   * @throws FileException if a file is missing, foreign, damaged or past a limit
   * @throws UnsupportedException with a list of all that the model needs and Tenon lacks
   */
  public static GraphModel load(Path file, Path weights, Device device) {
    String path = WeightFile.nativePath(file);
    String weightsPath = weights == null ? null : WeightFile.nativePath(weights);
    int code = device.code();
    Garbage.keepUp();
    Frame frame = Frame.open(Frame.sizeOf(path) + sizeOfOptional(weightsPath));
    long text = frame.put(path);
    long weightsText = putOptional(frame, weightsPath);
    CApi.check(
        Garbage.retrying(() -> CApi.LIB.tn_model_load(text, weightsText, code, frame.address)));
    return new GraphModel(path, frame.bytes.getLong(0));
  }

  // ---- Description

  /** "onnx" or "mxnet". */
  public String format() {
    return format;
  }

  /** Where the model's own parameters are. */
  public Device device() {
    return device;
  }

  /** The number of nodes, with those of nested graphs. */
  public int nodeCount() {
    return nodeCount;
  }

  /** The inputs, in the order in which a run takes them. */
  public List<GraphValue> inputs() {
    return inputs;
  }

  /** The outputs, in the order in which a run gives them. */
  public List<GraphValue> outputs() {
    return outputs;
  }

  /** The parameters, in the order in which a run takes them. */
  public List<GraphValue> parameters() {
    return parameters;
  }

  /** The values that the nodes make, outputs included, in the order in which they are made. */
  public List<GraphValue> innerValues() {
    return describe(CApi.MODEL_INNER);
  }

  /** The file's metadata. */
  public Map<String, String> metadata() {
    return Collections.unmodifiableMap(metadata);
  }

  private List<GraphValue> describe(int list) {
    Frame frame = Frame.open();
    List<GraphValue> values = new ArrayList<>();
    for (int index = 0; index < listSizes[list]; index++) {
      check(CApi.LIB.tn_model_describe_value(handle(), list, index, frame.address));
      values.add(new GraphValue(frame));
    }
    Reference.reachabilityFence(this);
    return List.copyOf(values);
  }

  /**
   * A second model, whose outputs are the {@link #innerValues() inner values} with these names. It
   * has only the inputs, nodes and parameters that those need, and shares the parameters with this
   * one. Each of the two is closed by itself.
   */
  public GraphModel select(String... names) {
    List<String> wanted = List.of(names);
    Frame frame =
        Frame.open(wanted.stream().mapToLong(name -> Frame.sizeOf(name) + Long.BYTES).sum());
    long texts = WeightFile.putAll(frame, wanted);
    check(CApi.LIB.tn_model_select(handle(), texts, wanted.size(), frame.address));
    return new GraphModel(source, frame.bytes.getLong(0));
  }

  // ---- Parameters

  /**
   * The model's own array for a parameter, not a copy. To train the model, make the array require a
   * gradient and update it in place. Closing it harms nothing, and it may outlive the model.
   */
  public NDArray parameter(String name) {
    Frame frame = Frame.open(Frame.sizeOf(name));
    check(CApi.LIB.tn_model_parameter(handle(), frame.put(name), frame.address));
    return NDArray.adoptAll(frame.longsAt(0, 1)).get(0);
  }

  /**
   * Stores {@code value}, which must have the parameter's shape, in its dtype and on its device.
   */
  public void setParameter(String name, NDArray value) {
    Frame frame = Frame.open(Frame.sizeOf(name));
    long text = frame.put(name);
    int status =
        Garbage.retrying(() -> CApi.LIB.tn_model_set_parameter(handle(), text, value.handle()));
    Reference.reachabilityFence(value);
    check(status);
  }

  // ---- Running

  /** Runs the model on an array for each of its inputs, and gives one for each of its outputs. */
  public List<NDArray> run(NDArray... arrays) {
    return run(List.of(arrays), List.of(), Set.of());
  }

  /** Like {@link #run(NDArray...)}, with the inputs and the outputs by name. */
  public Map<String, NDArray> run(Map<String, NDArray> arrays) {
    List<String> names = inputs.stream().map(GraphValue::name).collect(Collectors.toList());
    if (!arrays.keySet().equals(Set.copyOf(names))) {
      throw new InvalidArgumentException(
          "run: the model's inputs are " + names + ", but it was given " + arrays.keySet());
    }
    List<NDArray> results = run(names.stream().map(arrays::get).toArray(NDArray[]::new));
    Map<String, NDArray> named = new LinkedHashMap<>();
    for (int i = 0; i < results.size(); i++) {
      if (named.putIfAbsent(outputs.get(i).name(), results.get(i)) != null) {
        results.get(i).close();
      }
    }
    return named;
  }

  /**
   * Runs the model on the device of the parameters, to which inputs on the CPU are copied.
   *
   * @param parameterArrays one for each of {@link #parameters()}, or none for the model's own
   */
  public List<NDArray> run(List<NDArray> arrays, List<NDArray> parameterArrays, Set<Mode> modes) {
    long[] given = NDArray.handles(arrays);
    long[] weights = NDArray.handles(parameterArrays);
    int count = outputs.size();
    boolean training = modes.contains(Mode.TRAINING);
    boolean records = !modes.contains(Mode.UNRECORDED) && Scope.isRecording();
    int flags =
        (training ? CApi.TRAINING : 0) | (records ? CApi.RECORD : 0) | MixedPrecision.flag();
    Garbage.keepUp();
    Frame frame = Frame.open(((long) given.length + weights.length + count) * Long.BYTES);
    long givenAt = frame.put(given);
    long weightsAt = weights.length == 0 ? 0 : frame.put(weights);
    int results = frame.reserve(count * Long.BYTES);
    long resultsAt = frame.address + results;
    // A failed run in training mode may already have updated some statistics.
    int status =
        Garbage.retrying(
            () ->
                CApi.LIB.tn_model_run(
                    handle(),
                    flags,
                    givenAt,
                    given.length,
                    weightsAt,
                    weights.length,
                    resultsAt,
                    count),
            () -> !training || !hasStatistics());
    Reference.reachabilityFence(arrays);
    Reference.reachabilityFence(parameterArrays);
    check(status);
    return List.copyOf(NDArray.adoptAll(frame.longsAt(results, count)));
  }

  private boolean hasStatistics() {
    return parameters.stream().anyMatch(each -> each.role() == GraphValue.Role.STATISTIC);
  }

  // ---- Saving and closing

  /** Saves the model with its own parameters; see {@link #save(Path, Path, List)}. */
  public void save(Path file) {
    save(file, null, List.of());
  }

  /**
   * Writes the model in the format that it was read from. A file is replaced only once the new one
   * is whole and on the disk.
   *
   * @param weights only for a symbol. If it is null, NAME-symbol.json gets NAME-0000.params.
   * @param parameterArrays one for each of {@link #parameters()}, or none for the model's own
   */
  public void save(Path file, Path weights, List<NDArray> parameterArrays) {
    String path = WeightFile.nativePath(file);
    String weightsPath = weights == null ? null : WeightFile.nativePath(weights);
    long[] handles = NDArray.handles(parameterArrays);
    Frame frame =
        Frame.open(
            Frame.sizeOf(path) + sizeOfOptional(weightsPath) + (long) handles.length * Long.BYTES);
    int status =
        CApi.LIB.tn_model_save(
            handle(),
            frame.put(path),
            putOptional(frame, weightsPath),
            handles.length == 0 ? 0 : frame.put(handles),
            handles.length);
    Reference.reachabilityFence(parameterArrays);
    check(status);
  }

  /** Frees the model. A run that is under way finishes, and closing again does nothing. */
  @Override
  public void close() {
    handle.close();
  }

  /** The format, the inputs and the outputs. */
  @Override
  public String toString() {
    return format + " model " + inputs + " -> " + outputs;
  }

  private long handle() {
    if (handle.isClosed()) {
      throw new InvalidHandleException("the model " + source + " was used after it was closed");
    }
    return handle.value;
  }

  /** Checks a call that used {@link #handle()}, and keeps the Cleaner away until it is over. */
  private void check(int status) {
    Reference.reachabilityFence(this);
    CApi.check(status);
  }

  private static long sizeOfOptional(String text) {
    return text == null ? 0 : Frame.sizeOf(text);
  }

  private static long putOptional(Frame frame, String text) {
    return text == null ? 0 : frame.put(text);
  }

  /** What changes a run. */
  public enum Mode {
    /** MXNet's dropout acts, and its batch norm uses the batch's statistics and updates its own. */
    TRAINING,
    /** Nothing is recorded, so the outputs are constants to a backward pass. */
    UNRECORDED
  }
}

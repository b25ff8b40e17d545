package dev.tenon.djl;

import ai.djl.BaseModel;
import ai.djl.Device;
import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.initializer.Initializer;
import ai.djl.translate.Translator;
import ai.djl.util.Pair;
import ai.djl.util.Utils;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A block with its parameters. It saves DJL's {@code .params}, and loads weight files too. With no
 * block, it loads an ONNX or MXNet model, which it saves in the same format.
 */
final class TenonModel extends BaseModel {
  private static final String MODEL_FILES = "(?s).*(\\.(params|safetensors|onnx)|-symbol\\.json)";

  /** The device that the program asked for, or null. */
  private final Device asked;

  private final NDManager ownManager;

  /**
   * The model of another engine that has taken over, for a graph that Tenon cannot run; or null.
   */
  private Model standIn;

  TenonModel(String name, Device asked) {
    super(name);
    this.asked = asked;
    ownManager = TenonNDManager.system().newSubManager(asked);
    manager = ownManager;
    manager.setName("model " + name);
    dataType = DataType.FLOAT32;
  }

  @Override
  public Trainer newTrainer(TrainingConfig config) {
    if (standIn != null) {
      return standIn.newTrainer(config);
    }
    requireBlock("newTrainer");
    for (Pair<Initializer, Predicate<Parameter>> rule : config.getInitializers()) {
      if (rule.getKey() != null && rule.getValue() != null) {
        block.setInitializer(
            rule.getKey(), rule.getValue().and(each -> !StoredValue.waitsIn(each)));
      }
    }
    // Loaded parameters collect no gradients until now, which spares inference their memory.
    for (Parameter parameter : block.getParameters().values()) {
      if (parameter.isInitialized() && parameter.requiresGradient()) {
        parameter.getArray().setRequiresGradient(true);
      }
    }
    return TenonTrainer.create(this, config);
  }

  @Override
  public <I, O> Predictor<I, O> newPredictor(Translator<I, O> translator, Device device) {
    if (standIn != null) {
      return standIn.newPredictor(translator, device);
    }
    return new TenonPredictor<>(this, translator, device);
  }

  /** Converts the floating parameters, as {@link TenonBlocks#cast} does. */
  @Override
  public void cast(DataType type) {
    if (standIn != null) {
      standIn.cast(type);
      return;
    }
    requireBlock("cast");
    TenonBlocks.cast(block, type);
    dataType = type;
  }

  @Override
  public void setBlock(Block network) {
    super.setBlock(network);
    if (standIn != null) {
      standIn.setBlock(network);
    }
  }

  @Override
  public void close() {
    if (standIn != null) {
      standIn.close();
    }
    ownManager.close();
  }

  @Override
  public void save(Path folder, String name) throws IOException {
    if (standIn != null) {
      standIn.save(folder, name);
      return;
    }
    if (block == null || !block.isInitialized()) {
      throw new IllegalStateException(
          "save: the model has no parameters yet; initialise or load it first");
    }
    if (Distributed.isFollower()) {
      return;
    }
    String prefix = name == null || name.isEmpty() ? modelName : name;
    Files.createDirectories(folder);
    if (block instanceof TenonSymbolBlock) {
      saveGraph(((TenonSymbolBlock) block).graph(), folder, prefix);
    } else {
      saveParameters(folder, prefix);
    }
    modelDir = folder.toAbsolutePath();
  }

  private void saveGraph(BoundGraph graph, Path folder, String name) throws IOException {
    if (graph.isMxnet()) {
      String prefix = GraphFiles.withoutEnding(name, GraphFiles.SYMBOL);
      graph.save(folder.resolve(prefix + GraphFiles.SYMBOL), nextEpoch(folder, prefix));
    } else {
      Path file = folder.resolve(GraphFiles.onnxName(name));
      Files.createDirectories(file.toAbsolutePath().getParent());
      graph.save(file, null);
    }
  }

  private void saveParameters(Path folder, String prefix) throws IOException {
    // A loaded block that was never initialised cannot describe its inputs, but its file did.
    ParameterFile.Header header =
        new ParameterFile.Header(
            prefix, dataType, wasLoaded ? inputData : block.describeInput(), properties);
    ParameterFile.write(nextEpoch(folder, prefix), header, block);
  }

  private Path nextEpoch(Path folder, String prefix) throws IOException {
    String epoch = getProperty("Epoch");
    int number =
        epoch == null ? Utils.getCurrentEpoch(folder, prefix) + 1 : Integer.parseInt(epoch);
    return folder.resolve(GraphFiles.epochName(prefix, number));
  }

  @Override
  public void load(Path path, String prefix, Map<String, ?> options)
      throws IOException, MalformedModelException {
    if (standIn != null) {
      standIn.load(path, prefix, options);
      block = standIn.getBlock();
      return;
    }
    if (!Files.exists(path)) {
      throw new FileNotFoundException(path + " does not exist");
    }
    if ((block == null || replacesOnnx(path, prefix)) && loadGraph(path, prefix, options)) {
      return;
    }
    requireBlock("load");
    boolean isFile = !Files.isDirectory(path);
    Path previous = modelDir;
    modelDir = isFile ? path.toAbsolutePath().getParent() : Utils.getNestedModelDir(path);
    try {
      if (new LoadOptions(options).hasParameters()) {
        try (LocalFile file = LocalFile.of(isFile ? path : find(prefix, options))) {
          read(file, options);
        }
      }
    } catch (IOException | MalformedModelException | RuntimeException e) {
      modelDir = previous;
      throw e;
    }
  }

  @Override
  public void load(InputStream in, Map<String, ?> options)
      throws IOException, MalformedModelException {
    if (block == null) {
      loadGraph(in, options);
      requireBlock("load");
      return;
    }
    try (LocalFile file = LocalFile.copyOf(in, "the stream")) {
      if (block instanceof TenonSymbolBlock && GraphFiles.isOnnx(file)) {
        try (InputStream again = Files.newInputStream(file.path)) {
          loadGraph(again, options);
        }
      } else {
        read(file, options);
      }
    }
  }

  /** An ONNX model has no file of weights alone, so loading a saved one replaces the block. */
  private boolean replacesOnnx(Path path, String prefix) {
    if (!(block instanceof TenonSymbolBlock)) {
      return false;
    }
    String name = prefix == null ? modelName : prefix;
    return Files.isDirectory(path)
        ? Files.exists(path.resolve(GraphFiles.onnxName(name)))
        : path.toString().endsWith(GraphFiles.ONNX);
  }

  private void loadGraph(InputStream in, Map<String, ?> options)
      throws IOException, MalformedModelException {
    try (GraphPlace place = GraphPlace.copyOf(in, "the stream")) {
      loadOrHandOver(place, null, options);
    }
  }

  /** False if there is no graph at the path. */
  private boolean loadGraph(Path path, String prefix, Map<String, ?> options)
      throws IOException, MalformedModelException {
    Optional<GraphFormat> format = GraphFormat.at(Utils.getNestedModelDir(path));
    if (format.isPresent() && !format.get().isRead) {
      handOver(format.get(), path, prefix, options);
      return true;
    }
    try (GraphPlace place = GraphPlace.of(path)) {
      return loadOrHandOver(place, prefix, options);
    }
  }

  /**
   * What Tenon refuses goes to the format's own engine, if that is there, so that adding Tenon to a
   * program that worked does not break it.
   */
  private boolean loadOrHandOver(GraphPlace place, String prefix, Map<String, ?> options)
      throws IOException, MalformedModelException {
    LoadOptions parsed = new LoadOptions(options);
    Optional<GraphFormat> format = GraphFormat.at(place.path);
    try {
      Optional<GraphFiles> files = place.find(prefix, modelName, parsed);
      if (files.isEmpty()) {
        return false;
      }
      format = Optional.of(files.get().format());
      readGraph(place, files.get(), parsed);
    } catch (IOException | MalformedModelException refusal) {
      if (format.isEmpty() || !format.get().hasEngine()) {
        throw refusal;
      }
      try {
        handOver(format.get(), place.path, prefix, options);
      } catch (IOException | MalformedModelException | RuntimeException e) {
        e.addSuppressed(refusal);
        throw e;
      }
    }
    place.leaveTo(ownManager);
    return true;
  }

  private void readGraph(GraphPlace place, GraphFiles files, LoadOptions options)
      throws IOException, MalformedModelException {
    Block previous = block;
    try {
      if (files.isCheckpoint()) {
        String symbol = files.graph == null ? null : Files.readString(files.graph);
        TenonSymbolBlock whole = new TenonSymbolBlock(manager, symbol);
        block = whole;
        readInOrder(LocalFile.of(files.weights));
        block = options.outputs().length == 0 ? whole : whole.selectOutputs(options.outputs());
      } else {
        TenonSymbolBlock loaded = files.load(manager, options);
        block = loaded;
        inputData = null;
        if (loaded.graph().isMxnet()) {
          dataType = Types.toDjl(TrialRun.weightType(loaded.graph().model));
        }
      }
    } catch (MalformedModelException e) {
      block = previous;
      throw new MalformedModelException(place.withName(e.getMessage()), e.getCause());
    } catch (IOException | RuntimeException e) {
      block = previous;
      throw e;
    }
    modelDir = place.folder();
    if (place.path.toString().endsWith(GraphFiles.ONNX) && !place.isFolder()) {
      modelName = GraphFiles.withoutEnding(place.path.getFileName().toString(), GraphFiles.ONNX);
    }
  }

  private void handOver(GraphFormat format, Path path, String prefix, Map<String, ?> options)
      throws IOException, MalformedModelException {
    if (!format.hasEngine()) {
      throw new MalformedModelException(
          String.format(
              "%s holds %s, and the graph files that Tenon runs are ONNX's and MXNet's. Export the"
                  + " model to ONNX; or put DJL's %s engine on the class path; or call setBlock, and"
                  + " load the weights alone",
              path, format.description, format.engine));
    }
    Model other = Engine.getEngine(format.engine).newModel(modelName, asked);
    try {
      properties.forEach(other::setProperty);
      other.load(path, prefix, options);
    } catch (IOException | MalformedModelException | RuntimeException e) {
      other.close();
      throw e;
    }
    standIn = other;
    block = other.getBlock();
    manager = other.getNDManager();
    modelDir = other.getModelPath();
    modelName = other.getName();
    dataType = other.getDataType();
    properties = other.getProperties();
  }

  private Path find(String prefix, Map<String, ?> options) throws IOException {
    String name = prefix == null ? modelName : prefix;
    if (options != null && options.get("epoch") != null) {
      return paramPathResolver(name, options);
    }
    ModelFolder folder = new ModelFolder(modelDir);
    Optional<Path> saved = folder.latestEpoch(name);
    if (saved.isEmpty() && prefix == null && modelDir.getFileName() != null) {
      saved = folder.latestEpoch(modelDir.getFileName().toString());
    }
    return saved.isPresent() ? saved.get() : folder.weights(name, prefix != null);
  }

  private void read(LocalFile file, Map<String, ?> options)
      throws IOException, MalformedModelException {
    if (ParameterFile.recognizes(file)) {
      readInOrder(file);
      return;
    }
    try {
      Weights.at(file.path).with(options).loadInto(block, manager);
    } catch (MalformedModelException e) {
      throw new MalformedModelException(file.withName(e.getMessage()), e.getCause());
    }
  }

  private void readInOrder(LocalFile file) throws IOException, MalformedModelException {
    ParameterFile.Header header;
    try (InputStream in = Files.newInputStream(file.path)) {
      header = ParameterFile.read(in, file.name, Files.size(file.path), block, manager);
    }
    dataType = header.dataType;
    inputData = header.inputs;
    properties.putAll(header.properties);
    wasLoaded = true;
  }

  @Override
  public String[] getArtifactNames() {
    if (modelDir == null) {
      return new String[0];
    }
    try (Stream<Path> files = Files.walk(modelDir)) {
      return files
          .filter(file -> Files.isRegularFile(file) && !file.toString().matches(MODEL_FILES))
          .map(file -> modelDir.relativize(file).toString())
          .sorted()
          .toArray(String[]::new);
    } catch (IOException e) {
      throw new UncheckedIOException("cannot list " + modelDir, e);
    }
  }

  private void requireBlock(String method) {
    if (block == null) {
      throw new IllegalStateException(
          method + ": the model has no block; call setBlock first, or load an ONNX or MXNet model");
    }
  }
}

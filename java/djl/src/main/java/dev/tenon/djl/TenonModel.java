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
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A block with its parameters. It saves DJL's {@code .params}, and loads weight files too. */
final class TenonModel extends BaseModel {
  private static final String WEIGHT_FILES = "(?s).*\\.(params|safetensors)";

  /** The device that the program asked for, or null. */
  private final Device asked;

  private final NDManager ownManager;

  /** The model of another engine that has taken over, because the file was a graph; or null. */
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
    return block != null && block.getParameters().values().stream().anyMatch(StoredValue::waitsIn)
        ? new InitializingPredictor<>(this, translator, device)
        : super.newPredictor(translator, device);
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
    String prefix = name == null || name.isEmpty() ? modelName : name;
    Files.createDirectories(folder);
    String epoch = getProperty("Epoch");
    int number =
        epoch == null ? Utils.getCurrentEpoch(folder, prefix) + 1 : Integer.parseInt(epoch);
    // A loaded block that was never initialised cannot describe its inputs, but its file did.
    ParameterFile.Header header =
        new ParameterFile.Header(
            prefix, dataType, wasLoaded ? inputData : block.describeInput(), properties);
    ParameterFile.write(
        folder.resolve(String.format(Locale.ROOT, "%s-%04d.params", prefix, number)),
        header,
        block);
    modelDir = folder.toAbsolutePath();
  }

  @Override
  public void load(Path path, String prefix, Map<String, ?> options)
      throws IOException, MalformedModelException {
    if (standIn != null) {
      standIn.load(path, prefix, options);
      block = standIn.getBlock();
      return;
    }
    Optional<GraphFormat> graph = block == null ? GraphFormat.at(path) : Optional.empty();
    if (graph.isPresent() && Files.exists(path)) {
      handOver(graph.get(), path, prefix, options);
      return;
    }
    requireBlock("load");
    if (!Files.exists(path)) {
      throw new FileNotFoundException(path + " does not exist");
    }
    boolean isFile = !Files.isDirectory(path);
    Path previous = modelDir;
    modelDir = isFile ? path.toAbsolutePath().getParent() : Utils.getNestedModelDir(path);
    try {
      if (options == null
          || !"false".equalsIgnoreCase(String.valueOf(options.get("hasParameter")))) {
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
    requireBlock("load");
    try (LocalFile file = LocalFile.copyOf(in, "the stream")) {
      read(file, options);
    }
  }

  private void handOver(GraphFormat format, Path path, String prefix, Map<String, ?> options)
      throws IOException, MalformedModelException {
    if (!format.hasEngine()) {
      throw new MalformedModelException(
          String.format(
              "%s holds %s, and Tenon runs no graph files. Put DJL's %s engine on the class path,"
                  + " and name it with optEngine(\"%3$s\") or in Model.newInstance; or call setBlock,"
                  + " and load the weights alone",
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
          .filter(file -> Files.isRegularFile(file) && !file.toString().matches(WEIGHT_FILES))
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
          method
              + ": the model has no block; call setBlock first, as a file holds only parameters");
    }
  }
}

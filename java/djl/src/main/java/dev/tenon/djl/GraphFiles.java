package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.MalformedModelException;
import ai.djl.ndarray.NDManager;
import dev.tenon.FileException;
import dev.tenon.GraphModel;
import dev.tenon.TenonException;
import dev.tenon.UnsupportedException;
import dev.tenon.WeightFile;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The files of one network, found as DJL's ONNX Runtime and MXNet engines find them. */
final class GraphFiles {
  static final String ONNX = ".onnx";
  static final String SYMBOL = "-symbol.json";

  private static final byte[] ONNX_START = {0x08};
  private static final Pattern EPOCH = Pattern.compile("(?s)(.*?)(-[0-9]{4})?\\.params");

  /** An ONNX file or a symbol. It is null if the checkpoint holds the symbol. */
  final Path graph;

  /** A symbol's weights, or null. */
  final Path weights;

  private GraphFiles(Path graph, Path weights) {
    this.graph = graph;
    this.weights = weights;
  }

  /** The network that a file is, or is part of. */
  static Optional<GraphFiles> ofFile(Path file, LoadOptions options) throws IOException {
    String name = file.getFileName().toString();
    Path folder = file.toAbsolutePath().getParent();
    if (name.endsWith(SYMBOL)) {
      return Optional.of(ofSymbol(folder, withoutEnding(name, SYMBOL), options));
    }
    Matcher epoch = EPOCH.matcher(name);
    if (epoch.matches() && Files.exists(folder.resolve(epoch.group(1) + SYMBOL))) {
      return Optional.of(new GraphFiles(folder.resolve(epoch.group(1) + SYMBOL), file));
    }
    if (ParameterFile.recognizes(LocalFile.of(file))) {
      return ofCheckpoint(file);
    }
    return holdsOnlyWeights(file) ? Optional.empty() : Optional.of(new GraphFiles(file, null));
  }

  /** The network under the first of these names that the folder has. */
  static Optional<GraphFiles> named(Path folder, List<String> names, LoadOptions options)
      throws IOException {
    for (String name : names) {
      if (Files.isRegularFile(folder.resolve(name + SYMBOL))) {
        return ofFile(folder.resolve(name + SYMBOL), options);
      }
      for (Path file : List.of(folder.resolve(name), folder.resolve(name + ONNX))) {
        Optional<GraphFiles> found =
            Files.isRegularFile(file) ? ofFile(file, options) : Optional.empty();
        if (found.isPresent()) {
          return found;
        }
      }
      Optional<Path> saved = epochFile(folder, name, options).filter(Files::isRegularFile);
      if (saved.isPresent() && ofCheckpoint(saved.get()).isPresent()) {
        return ofCheckpoint(saved.get());
      }
    }
    return Optional.empty();
  }

  /** The folder's network, under any name, if it has just one. */
  static Optional<GraphFiles> onlyOne(Path folder, LoadOptions options) throws IOException {
    List<String> found =
        new ModelFolder(folder)
            .names().stream()
                .filter(name -> !name.startsWith("."))
                .filter(name -> name.endsWith(ONNX) || name.endsWith(SYMBOL))
                .collect(Collectors.toList());
    return found.size() == 1 ? ofFile(folder.resolve(found.get(0)), options) : Optional.empty();
  }

  private static GraphFiles ofSymbol(Path folder, String name, LoadOptions options)
      throws IOException {
    Path symbol = folder.resolve(name + SYMBOL);
    if (!options.hasParameters()) {
      return new GraphFiles(symbol, null);
    }
    Optional<Path> saved = epochFile(folder, name, options);
    return new GraphFiles(
        symbol, saved.isPresent() ? saved.get() : new ModelFolder(folder).weights(name, true));
  }

  private static Optional<Path> epochFile(Path folder, String name, LoadOptions options)
      throws IOException {
    Optional<Integer> epoch = options.epoch();
    return epoch.isPresent()
        ? Optional.of(folder.resolve(epochName(name, epoch.get())))
        : new ModelFolder(folder).latestEpoch(name);
  }

  private static Optional<GraphFiles> ofCheckpoint(Path file) throws IOException {
    return ParameterFile.holdsSymbol(file)
        ? Optional.of(new GraphFiles(null, file))
        : Optional.empty();
  }

  /** Whether a file starts as ONNX's do, with the version's field, and is no file of weights. */
  static boolean isOnnx(LocalFile file) throws IOException {
    return Arrays.equals(file.start(1), ONNX_START) && !holdsOnlyWeights(file.path);
  }

  private static boolean holdsOnlyWeights(Path file) {
    try {
      WeightFile.open(file).close();
      return true;
    } catch (FileException | UnsupportedException e) {
      return false;
    }
  }

  static String epochName(String name, int epoch) {
    return String.format(Locale.ROOT, "%s-%04d.params", name, epoch);
  }

  static String withoutEnding(String name, String ending) {
    return name.endsWith(ending) ? name.substring(0, name.length() - ending.length()) : name;
  }

  static String onnxName(String name) {
    return withoutEnding(name, ONNX) + ONNX;
  }

  /** As far as the names tell. */
  GraphFormat format() {
    boolean isSymbol = weights != null || graph.toString().endsWith(SYMBOL);
    return isSymbol ? GraphFormat.MXNET : GraphFormat.ONNX;
  }

  /** Whether the weights are in DJL's format, which a block reads for itself. */
  boolean isCheckpoint() throws IOException {
    return weights != null && ParameterFile.recognizes(LocalFile.of(weights));
  }

  /** The block for files that are not a checkpoint. */
  TenonSymbolBlock load(NDManager manager, LoadOptions options)
      throws IOException, MalformedModelException {
    GraphModel model =
        format() == GraphFormat.MXNET && weights == null
            ? openWithoutWeights(manager.getDevice())
            : open(graph, weights, manager.getDevice());
    String[] outputs = options.outputs();
    if (outputs.length > 0) {
      try (GraphModel whole = model) {
        model = Errors.get(() -> whole.select(outputs));
      }
    }
    boolean trainable = model.format().equals("mxnet") || options.trainsParameters();
    return TenonSymbolBlock.of(manager, BoundGraph.of(model, Map.of(), manager, trainable));
  }

  private GraphModel openWithoutWeights(Device device) throws IOException, MalformedModelException {
    try (ScratchFolder scratch = new ScratchFolder()) {
      Path empty = scratch.path.resolve("empty.safetensors");
      Errors.run(() -> WeightFile.save(empty, Map.of()));
      return open(graph, empty, device);
    }
  }

  static GraphModel open(Path graph, Path weights, Device device)
      throws IOException, MalformedModelException {
    Weights.requireReadable(graph);
    try {
      return GraphModel.load(graph, weights, Types.toTenon(device));
    } catch (FileException | UnsupportedException e) {
      throw new MalformedModelException(e.getMessage(), e);
    } catch (TenonException e) {
      throw Errors.translate(e);
    }
  }

  static FileNotFoundException noneIn(Path folder, List<String> names) throws IOException {
    return new FileNotFoundException(
        String.format(
            "%s has no %s or %s file for any of the names %s. It holds %s",
            folder, ONNX, SYMBOL, names, new ModelFolder(folder).listing()));
  }
}

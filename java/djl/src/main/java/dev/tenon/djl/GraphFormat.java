package dev.tenon.djl;

import ai.djl.engine.Engine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The files that hold a whole network, and the engines that DJL has for them. DJL gives such a file
 * to its default engine, so a program that names no engine sends it to Tenon as soon as Tenon's jar
 * is there.
 */
enum GraphFormat {
  MXNET("an MXNet model", "MXNet", GraphFiles.SYMBOL, true),
  TORCHSCRIPT("a TorchScript model", "PyTorch", ".pt", false),
  TENSORFLOW("a TensorFlow model", "TensorFlow", "saved_model.pb", false),
  ONNX("an ONNX model", "OnnxRuntime", GraphFiles.ONNX, true);

  final String description;
  final String engine;

  /** Whether Tenon reads it. */
  final boolean isRead;

  private final String ending;

  GraphFormat(String description, String engine, String ending, boolean isRead) {
    this.description = description;
    this.engine = engine;
    this.ending = ending;
    this.isRead = isRead;
  }

  /** The format of a file, or of a folder's files. Of several, it is one that can be run. */
  static Optional<GraphFormat> at(Path path) throws IOException {
    List<String> names =
        Files.isDirectory(path)
            ? new ModelFolder(path).names()
            : List.of(String.valueOf(path.getFileName()));
    List<GraphFormat> found =
        Stream.of(values())
            .filter(format -> names.stream().anyMatch(name -> name.endsWith(format.ending)))
            .collect(Collectors.toList());
    return found.stream()
        .filter(format -> format.isRead || format.hasEngine())
        .findFirst()
        .or(() -> found.stream().findFirst());
  }

  /** Whether the engine itself is there, and not Tenon under its name. This starts the engine. */
  boolean hasEngine() {
    return Engine.hasEngine(engine) && Engine.getEngine(engine) != TenonEngine.INSTANCE;
  }
}

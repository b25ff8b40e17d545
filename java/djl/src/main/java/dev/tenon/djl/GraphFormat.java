package dev.tenon.djl;

import ai.djl.engine.Engine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The files that hold a whole network, which other engines run. DJL gives such a file to its
 * default engine, so a program that names no engine sends it to Tenon as soon as Tenon's jar is
 * there.
 */
enum GraphFormat {
  MXNET("an MXNet model", "MXNet", "-symbol.json"),
  TORCHSCRIPT("a TorchScript model", "PyTorch", ".pt"),
  TENSORFLOW("a TensorFlow model", "TensorFlow", "saved_model.pb"),
  ONNX("an ONNX model", "OnnxRuntime", ".onnx");

  final String description;
  final String engine;
  private final String ending;

  GraphFormat(String description, String engine, String ending) {
    this.description = description;
    this.engine = engine;
    this.ending = ending;
  }

  /** The format of a file, or of a folder's files. Of several, it is one whose engine is there. */
  static Optional<GraphFormat> at(Path path) throws IOException {
    List<String> names =
        Files.isDirectory(path)
            ? new ModelFolder(path).names()
            : List.of(String.valueOf(path.getFileName()));
    return Stream.of(values())
        .filter(format -> names.stream().anyMatch(name -> name.endsWith(format.ending)))
        .min(Comparator.comparing(format -> !format.hasEngine()));
  }

  boolean hasEngine() {
    return Engine.hasEngine(engine);
  }
}

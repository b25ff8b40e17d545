package dev.tenon.djl;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds the weights among the files of a model's folder. */
final class ModelFolder {
  static final String INDEX = ".safetensors.index.json";

  private static final int MOST_LISTED = 20;
  private static final String SHARD = "(?s).*-[0-9]+-of-[0-9]+(\\.\\w+)?\\.safetensors";

  private final Path folder;
  private final List<String> names;

  ModelFolder(Path folder) throws IOException {
    this.folder = folder;
    try (Stream<Path> files = Files.list(folder)) {
      names =
          files.map(file -> file.getFileName().toString()).sorted().collect(Collectors.toList());
    }
  }

  List<String> names() {
    return names;
  }

  /** The last file that {@code Model.save} wrote. DJL's own search cannot look into an archive. */
  Optional<Path> latestEpoch(String name) {
    return names.stream()
        .filter(each -> each.matches(Pattern.quote(name) + "-[0-9]{4}\\.params"))
        .max(String::compareTo)
        .map(folder::resolve);
  }

  /**
   * The file for the model of that name. If the program did not ask for the name, a folder's only
   * weights serve under any name.
   */
  Path weights(String name, boolean wasAskedFor) throws FileNotFoundException {
    List<String> usual =
        List.of(
            name + ".safetensors",
            name + INDEX,
            name + ".npz",
            name + ".params",
            "model.safetensors",
            "model" + INDEX);
    if (wasAskedFor && name.matches("(?s).+\\.(safetensors|json|npz|npy|params|bin|pt|onnx)")) {
      Path file = folder.resolve(name);
      if (Files.isRegularFile(file)) {
        return file;
      }
    }
    Optional<Path> found = usual.stream().map(folder::resolve).filter(Files::exists).findFirst();
    return found
        .or(() -> wasAskedFor ? Optional.empty() : onlyWeights())
        .orElseThrow(
            () ->
                new FileNotFoundException(
                    String.format(
                        "%s has none of %s-NNNN.params, %s. It holds %s",
                        folder, name, String.join(", ", usual), listing())));
  }

  private Optional<Path> onlyWeights() {
    List<String> found =
        names.stream()
            .filter(name -> name.matches("(?s)[^.].*\\.safetensors(\\.index(\\.\\w+)?\\.json)?"))
            .filter(name -> !name.matches(SHARD))
            .collect(Collectors.toList());
    return found.size() == 1 ? Optional.of(folder.resolve(found.get(0))) : Optional.empty();
  }

  String listing() {
    if (names.isEmpty()) {
      return "nothing";
    }
    String shown = names.stream().limit(MOST_LISTED).collect(Collectors.joining(", "));
    int more = names.size() - MOST_LISTED;
    return shown.replaceAll("\\p{Cc}", "?") + (more > 0 ? " and " + more + " more" : "");
  }
}

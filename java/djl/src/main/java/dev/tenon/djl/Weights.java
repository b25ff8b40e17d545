package dev.tenon.djl;

import ai.djl.MalformedModelException;
import ai.djl.ndarray.NDManager;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.util.Pair;
import dev.tenon.FileException;
import dev.tenon.NDArray;
import dev.tenon.TenonException;
import dev.tenon.UnsupportedException;
import dev.tenon.WeightFile;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Moves a block's parameters to and from a {@link WeightFile}, by name. A parameter's name is its
 * key in {@link Block#getParameters()}, such as "01Linear_weight". Instances are immutable.
 *
 * <pre>{@code
 * block.initialize(manager, DataType.FLOAT32, new Shape(1, 784));
 * Weights.at(Path.of("model.safetensors"))
 *     .mapping(Map.of("01Linear_weight", "fc.weight", "01Linear_bias", "fc.bias"))
 *     .ignoring(name -> name.startsWith("head."))
 *     .loadInto(block);
 * }</pre>
 */
public final class Weights {
  private final Path file;
  private final Function<String, String> mapping;
  private final Predicate<String> ignored;

  private Weights(Path file, Function<String, String> mapping, Predicate<String> ignored) {
    this.file = Objects.requireNonNull(file, "file");
    this.mapping = Objects.requireNonNull(mapping, "mapping");
    this.ignored = Objects.requireNonNull(ignored, "ignored");
  }

  /** The weights in a file whose names are the block's own. The file is not opened yet. */
  public static Weights at(Path file) {
    return new Weights(file, name -> name, name -> false);
  }

  /**
   * Gives each parameter's name in the file. A parameter for which the function gives null is left
   * out: it keeps its value in a load, and is not saved.
   */
  public Weights mapping(Function<String, String> nameInFile) {
    return new Weights(file, nameInFile, ignored);
  }

  /** Gives some parameters' names in the file. The others keep their own. */
  public Weights mapping(Map<String, String> namesInFile) {
    Map<String, String> names = new LinkedHashMap<>(namesInFile);
    return mapping(name -> names.getOrDefault(name, name));
  }

  /** Lets the file have arrays that no parameter takes, if their names pass this test too. */
  public Weights ignoring(Predicate<String> nameInFile) {
    return new Weights(file, mapping, ignored.or(nameInFile));
  }

  /**
   * Gives the parameters of an initialised block the file's values, all of them or none. Each keeps
   * its device and its dtype; floating types are converted.
   *
   * @throws MalformedModelException if the file is foreign or damaged, or does not fit the block,
   *     with a list of what is missing, extra, or of the wrong shape or type
   */
  public void loadInto(Block block) throws IOException, MalformedModelException {
    loadInto(block, null);
  }

  /**
   * @param keeper holds the values of parameters that are not initialised yet, until they are. If
   *     it is null, such parameters are refused.
   */
  void loadInto(Block block, NDManager keeper) throws IOException, MalformedModelException {
    try (LocalFile local = LocalFile.of(file)) {
      loadInto(block, keeper, local);
    }
  }

  private void loadInto(Block block, NDManager keeper, LocalFile local)
      throws MalformedModelException {
    try (WeightFile source = WeightFile.open(local.path)) {
      WeightMatch match = new WeightMatch(source, block, mapping, ignored, keeper);
      if (!match.faults().isEmpty()) {
        throw new MalformedModelException(file + " does not fit the block:" + match.faults());
      }
      match.load();
    } catch (FileException | UnsupportedException e) {
      throw new MalformedModelException(local.withName(e.getMessage()), e);
    } catch (TenonException e) {
      throw Errors.translate(e);
    }
  }

  /** Saves a block with no metadata; see {@link #save(Block, Map)}. */
  public void save(Block block) throws IOException {
    save(block, Map.of());
  }

  /** Saves a block's parameters as safetensors. A file is replaced only by a whole one. */
  public void save(Block block, Map<String, String> metadata) throws IOException {
    Map<String, NDArray> arrays = new LinkedHashMap<>();
    for (Pair<String, Parameter> entry : block.getParameters()) {
      String name = mapping.apply(entry.getKey());
      if (name != null) {
        NDArray value = WeightMatch.valueOf(entry);
        if (arrays.computeIfAbsent(name, unused -> value) != value) {
          throw Errors.badArgument("two parameters would be saved as \"%s\"", name);
        }
      }
    }
    try {
      WeightFile.save(file, arrays, metadata);
    } catch (FileException e) {
      throw new IOException(e.getMessage(), e);
    } catch (TenonException e) {
      throw Errors.translate(e);
    }
  }

  /** Tells a file that cannot be read from one whose content is wrong. */
  static void requireReadable(Path file) throws IOException {
    if (!Files.exists(file)) {
      throw new FileNotFoundException(file + " does not exist");
    }
    if (!Files.isReadable(file)) {
      throw new AccessDeniedException(file.toString(), null, "it may not be read");
    }
  }

  /** Applies the options "mapping" and "ignore" of {@code Model.load}. */
  @SuppressWarnings("unchecked")
  Weights with(Map<String, ?> options) {
    Object names = options == null ? null : options.get("mapping");
    Object ignore = options == null ? null : options.get("ignore");
    Weights weights = this;
    if (names instanceof Map) {
      weights = mapping((Map<String, String>) names);
    } else if (names instanceof Function) {
      weights = mapping((Function<String, String>) names);
    } else if (names != null) {
      throw Errors.badArgument("the option \"mapping\" takes a Map or a Function, not %s", names);
    }
    if (ignore instanceof String) {
      return weights.ignoring(name -> name.matches((String) ignore));
    } else if (ignore != null) {
      throw Errors.badArgument("the option \"ignore\" takes a regular expression, as a String");
    }
    return weights;
  }
}

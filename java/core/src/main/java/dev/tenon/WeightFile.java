package dev.tenon;

import java.lang.ref.Reference;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * An open file of named arrays: safetensors, NumPy's .npy or .npz, or MXNet's .params, told apart
 * by content. The JSON index of a sharded model opens as one file.
 *
 * <pre>{@code
 * WeightFile.save(path, Map.of("weight", weight, "bias", bias));
 * try (WeightFile file = WeightFile.open(path)) {
 *   NDArray again = file.load("weight", Device.CPU);
 * }
 * }</pre>
 */
public final class WeightFile implements AutoCloseable {
  private final String path;
  private final Handle handle;
  private final String format;
  private final Map<String, Entry> entries = new LinkedHashMap<>();
  private final Map<String, String> metadata = new LinkedHashMap<>();

  private WeightFile(String path) {
    this.path = path;
    Frame frame = Frame.open(Frame.sizeOf(path));
    CApi.check(CApi.LIB.tn_weights_open(frame.put(path), frame.address));
    handle = new Handle(this, frame.bytes.getLong(0), CApi.LIB::tn_weights_free);

    CApi.check(CApi.LIB.tn_weights_describe(handle.value, frame.address));
    format = frame.stringAt(0);
    int arrays = frame.bytes.getInt(CApi.WEIGHTS_ARRAYS);
    int pairs = frame.bytes.getInt(CApi.WEIGHTS_METADATA);
    for (int index = 0; index < arrays; index++) {
      CApi.check(CApi.LIB.tn_weights_describe_entry(handle.value, index, frame.address));
      entries.put(frame.stringAt(0), new Entry(frame));
    }
    for (int index = 0; index < pairs; index++) {
      CApi.check(
          CApi.LIB.tn_weights_metadata(
              handle.value, index, frame.address, frame.address + Long.BYTES));
      metadata.put(frame.stringAt(0), frame.stringAt(Long.BYTES));
    }
    Reference.reachabilityFence(this);
  }

  /**
   * Reads and checks a file's headers, but no array yet.
   *
   * @throws FileException if the file is missing, foreign, damaged or past a limit
   */
  public static WeightFile open(Path file) {
    return new WeightFile(nativePath(file));
  }

  /** Saves arrays with no metadata; see {@link #save(Path, Map, Map)}. */
  public static void save(Path file, Map<String, NDArray> arrays) {
    save(file, arrays, Map.of());
  }

  /**
   * Saves arrays from any devices as safetensors, in the map's order. An existing file is replaced
   * only once the new one is whole and on the disk.
   */
  public static void save(Path file, Map<String, NDArray> arrays, Map<String, String> metadata) {
    String path = nativePath(file);
    // Copies, so that the lists below agree whatever happens to the caller's maps.
    Map<String, NDArray> named = new LinkedHashMap<>(arrays);
    Map<String, String> pairs = new LinkedHashMap<>(metadata);
    long[] handles = named.values().stream().mapToLong(NDArray::handle).toArray();
    long textBytes =
        Stream.of(List.of(path), named.keySet(), pairs.keySet(), pairs.values())
            .flatMap(Collection::stream)
            .mapToLong(text -> Frame.sizeOf(Objects.requireNonNull(text, "a name, key or value")))
            .sum();
    Frame frame = Frame.open(textBytes + 2L * Long.BYTES * (named.size() + pairs.size()));
    int status =
        CApi.LIB.tn_weights_save(
            frame.put(path),
            putAll(frame, named.keySet()),
            frame.put(handles),
            handles.length,
            putAll(frame, pairs.keySet()),
            putAll(frame, pairs.values()),
            pairs.size());
    Reference.reachabilityFence(named);
    CApi.check(status);
  }

  static long putAll(Frame frame, Collection<String> texts) {
    return frame.put(texts.stream().mapToLong(frame::put).toArray());
  }

  static String nativePath(Path file) {
    if (file.getFileSystem() != FileSystems.getDefault()) {
      throw new InvalidArgumentException(file.toUri() + " is not a file of the operating system");
    }
    return file.toAbsolutePath().toString();
  }

  /** "safetensors", "npy", "npz" or "mxnet". */
  public String format() {
    return format;
  }

  /** The arrays by name, in the file's order. Unnamed ones are "arr_0", "arr_1" and so on. */
  public Map<String, Entry> entries() {
    return Collections.unmodifiableMap(entries);
  }

  /** The metadata, which only safetensors files have. */
  public Map<String, String> metadata() {
    return Collections.unmodifiableMap(metadata);
  }

  /**
   * Reads one array. It belongs to the caller, and outlives the file.
   *
   * @throws UnsupportedException if its entry has no dtype
   */
  public NDArray load(String name, Device device) {
    if (handle.isClosed()) {
      throw new InvalidHandleException(path + " was used after it was closed");
    }
    Garbage.keepUp();
    Frame frame = Frame.open(Frame.sizeOf(name));
    long text = frame.put(name);
    int code = device.code();
    int status =
        Garbage.retrying(() -> CApi.LIB.tn_weights_load(handle.value, text, code, frame.address));
    Reference.reachabilityFence(this);
    CApi.check(status);
    CApi.check(CApi.LIB.tn_array_describe(frame.bytes.getLong(0), frame.address));
    return NDArray.described(frame, 0);
  }

  /** Reads every array, in the file's order, or none if one fails. */
  public Map<String, NDArray> loadAll(Device device) {
    Map<String, NDArray> arrays = new LinkedHashMap<>();
    Scope.call(
        () -> {
          entries.keySet().forEach(name -> arrays.put(name, load(name, device)));
          return arrays.values();
        });
    return arrays;
  }

  /** Closes the file. Closing it again does nothing. */
  @Override
  public void close() {
    handle.close();
  }

  /** What the headers say of one array. */
  public static final class Entry {
    private final DType dtype;
    private final long[] shape;

    private Entry(Frame frame) {
      int code = frame.bytes.getInt(CApi.ENTRY_DTYPE);
      dtype = code < 0 ? null : DType.of(code);
      shape = new long[frame.bytes.getInt(CApi.ENTRY_RANK)];
      for (int axis = 0; axis < shape.length; axis++) {
        shape[axis] = frame.bytes.getLong(CApi.ENTRY_SHAPE + axis * Long.BYTES);
      }
    }

    /** Empty for an array that Tenon cannot load, such as one of strings. */
    public Optional<DType> dtype() {
      return Optional.ofNullable(dtype);
    }

    /** A copy of the sizes of the axes. */
    public long[] shape() {
      return shape.clone();
    }
  }
}

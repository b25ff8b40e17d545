package dev.tenon.djl;

import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import dev.tenon.FileException;
import dev.tenon.NDArray;
import dev.tenon.TenonException;
import dev.tenon.WeightFile;
import dev.tenon.djl.workarounds.CountGuard;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Reads every array of a file, for {@code NDManager.load}. */
final class ArrayFiles {
  /** In DJL's own encoding of a list, this follows the count of arrays. */
  private static final byte[] FIRST_ARRAY = {0, 4, 'N', 'D', 'A', 'R'};

  private ArrayFiles() {}

  static NDList load(NDManager manager, Path path) throws IOException {
    try (LocalFile file = LocalFile.of(path)) {
      byte[] start = file.start(Integer.BYTES + FIRST_ARRAY.length);
      if (Arrays.equals(start, new byte[Integer.BYTES])) {
        return new NDList();
      }
      boolean encodedByDjl =
          start.length > Integer.BYTES
              && Arrays.equals(Arrays.copyOfRange(start, Integer.BYTES, start.length), FIRST_ARRAY);
      return encodedByDjl ? decodeList(manager, file) : loadWeights(manager, file);
    }
  }

  private static NDList decodeList(NDManager manager, LocalFile file) throws IOException {
    try (InputStream stream = Files.newInputStream(file.path);
        NDManager staging = new StagingManager(manager, Files.size(file.path))) {
      DataInputStream in = CountGuard.around(stream);
      NDList arrays = new NDList();
      try {
        for (int left = in.readInt(); left > 0; left--) {
          arrays.add(staging.decode(in));
        }
        if (in.read() != -1) {
          throw Errors.badArgument("it goes on after its last array");
        }
      } catch (IOException | IllegalArgumentException e) {
        throw new IllegalArgumentException(
            "cannot load " + file.name + ": it is cut short or damaged: " + e, e);
      }
      arrays.attach(manager);
      return arrays;
    }
  }

  private static NDList loadWeights(NDManager manager, LocalFile file) {
    try (WeightFile source = WeightFile.open(file.path)) {
      Map<String, NDArray> values = source.loadAll(Types.toTenon(manager.getDevice()));
      NDList arrays = TenonNDArray.ownAll(manager, new ArrayList<>(values.values()));
      List<String> names = new ArrayList<>(values.keySet());
      for (int i = 0; i < names.size(); i++) {
        arrays.get(i).setName(names.get(i));
      }
      return arrays;
    } catch (FileException e) {
      throw new IllegalArgumentException(file.withName(e.getMessage()), e);
    } catch (TenonException e) {
      throw Errors.translate(e);
    }
  }
}

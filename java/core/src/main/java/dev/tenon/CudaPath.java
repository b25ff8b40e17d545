package dev.tenon;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import java.nio.charset.StandardCharsets;

/** Hands folders to the library's search for CUDA. */
final class CudaPath {
  private static final String PROPERTY = "tenon.cuda.path";

  private static volatile String propertySeen = "";

  private CudaPath() {}

  /** Runs before each request for a GPU, since a notebook may set the property at any time. */
  static void readProperty() {
    if (!System.getProperty(PROPERTY, "").equals(propertySeen)) {
      synchronized (CudaPath.class) {
        String paths = System.getProperty(PROPERTY, "");
        if (!paths.isEmpty()) {
          add(paths);
        }
        propertySeen = paths;
      }
    }
  }

  /** Uses memory of its own, as the thread's frame may be half filled. */
  static void add(String paths) {
    if (paths.indexOf('\0') >= 0) {
      throw new InvalidArgumentException("a CUDA path holds a NUL: " + paths.replace("\0", "\\0"));
    }
    LibraryLoader.load();
    byte[] bytes = (paths + '\0').getBytes(StandardCharsets.UTF_8);
    try (Memory text = new Memory(bytes.length)) {
      text.write(0, bytes, 0, bytes.length);
      CApi.check(CApi.LIB.tn_cuda_add_path(Pointer.nativeValue(text)));
    }
  }
}

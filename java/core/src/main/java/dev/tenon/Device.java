package dev.tenon;

/** Where an array lives. Naming a device does not check that it exists; using it does. */
public final class Device {
  /** Host memory and the CPU's cores. */
  public static final Device CPU = new Device(0);

  private static final int FIRST_GPU = 0x10000;
  private static final int LAST_INDEX = 0xffff;

  private final int code;

  private Device(int code) {
    this.code = code;
  }

  /** The GPU at {@code index}, from 0. */
  public static Device gpu(int index) {
    if (index < 0 || index > LAST_INDEX) {
      throw new InvalidArgumentException(
          "a GPU's index must be from 0 to " + LAST_INDEX + ", not " + index);
    }
    return new Device(FIRST_GPU + index);
  }

  /** Counts the usable GPUs. If there are none, {@code gpu(0).check()} tells why. */
  public static int gpuCount() {
    CudaPath.readProperty();
    Frame frame = Frame.open();
    CApi.check(CApi.LIB.tn_gpu_count(frame.address));
    return frame.bytes.getInt(0);
  }

  /** Counts the NVIDIA cards that this process is meant to see, usable or not. */
  public static int presentGpuCount() {
    CudaPath.readProperty();
    Frame frame = Frame.open();
    CApi.check(CApi.LIB.tn_gpu_count_present(frame.address));
    return frame.bytes.getInt(0);
  }

  static Device of(int code) {
    return code == CPU.code ? CPU : new Device(code);
  }

  int code() {
    if (isGpu()) {
      CudaPath.readProperty();
    }
    return code;
  }

  /** Whether this is a GPU. */
  public boolean isGpu() {
    return code >= FIRST_GPU;
  }

  /** A GPU's index, or 0 for the CPU. */
  public int index() {
    return code & LAST_INDEX;
  }

  /** Throws {@link DeviceUnavailableException}, with the cause, if the device cannot be used. */
  public void check() {
    LibraryLoader.load();
    CApi.check(CApi.LIB.tn_device_check(code()));
  }

  /** Waits for the work queued on the device, and reports any failure in it. */
  public void synchronize() {
    LibraryLoader.load();
    CApi.check(CApi.LIB.tn_device_synchronize(code()));
  }

  /** Reads one figure about the device's memory. */
  public long memory(MemoryStat stat) {
    Frame frame = Frame.open();
    CApi.check(CApi.LIB.tn_memory_stat(code(), stat.ordinal(), frame.address));
    return frame.bytes.getLong(0);
  }

  /** Restarts {@link MemoryStat#PEAK_BYTES} from what is in use now. */
  public void resetPeakMemory() {
    LibraryLoader.load();
    CApi.check(CApi.LIB.tn_memory_reset_peak(code()));
  }

  /** Returns cached buffers to the system. */
  public void trimMemory() {
    LibraryLoader.load();
    CApi.check(CApi.LIB.tn_memory_trim(code()));
  }

  /** Makes allocations fail past {@code bytes} in use. 0 restores the default, all there is. */
  public void setMemoryLimit(long bytes) {
    LibraryLoader.load();
    CApi.check(CApi.LIB.tn_memory_set_limit(code(), bytes));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Device && ((Device) other).code == code;
  }

  @Override
  public int hashCode() {
    return code;
  }

  @Override
  public String toString() {
    return isGpu() ? "gpu:" + index() : "cpu";
  }
}

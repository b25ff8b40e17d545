package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.training.TrainingConfig;
import dev.tenon.DeviceUnavailableException;
import dev.tenon.Switch;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The two cases in which the CPU stands in for a GPU, each of which warns once. */
final class Devices {
  private static final Logger LOGGER = LoggerFactory.getLogger(TenonEngine.class);
  private static final AtomicBoolean LOOKED_FOR_CARDS = new AtomicBoolean();
  private static final AtomicBoolean FELL_BACK = new AtomicBoolean();

  private Devices() {}

  static int gpuCount() {
    return Errors.get(dev.tenon.Device::gpuCount);
  }

  /** The GPUs for a program that names no device. */
  static int gpuCountForDefault() {
    int count = gpuCount();
    if (count == 0
        && !LOOKED_FOR_CARDS.getAndSet(true)
        && Errors.get(dev.tenon.Device::presentGpuCount) > 0) {
      try {
        dev.tenon.Device.gpu(0).check();
      } catch (DeviceUnavailableException e) {
        warn("Tenon uses the CPU, though this machine has an NVIDIA card. " + e.getMessage());
      }
    }
    return count;
  }

  /** Where a request for {@code device}, which may be null, really goes. */
  static Device resolve(Device device) {
    if (device == null || !device.isGpu()) {
      return device;
    }
    if (!Errors.get(Switch.GPU_FALLBACK::isOn) || gpuCount() > 0) {
      // DJL parses the bare name "gpu" to index -1, which no array reports.
      return device.getDeviceId() == -1 ? Device.gpu(0) : device;
    }
    if (!FELL_BACK.getAndSet(true)) {
      warn(
          "Tenon uses the CPU in place of "
              + device
              + ", as gpu_fallback is on and no GPU is usable. Tenon.doctor() tells why.");
    }
    return Device.cpu();
  }

  /** DJL looks a parameter's copies up by the device of the data, so the trainer must know too. */
  static TrainingConfig resolve(TrainingConfig config) {
    Device[] asked = config.getDevices();
    Device[] given = Arrays.stream(asked).map(Devices::resolve).toArray(Device[]::new);
    Device[] ordered = inStoreOrder(given);
    return Arrays.equals(asked, ordered)
        ? config
        : new ChangedConfig(config, ordered, config.getTrainingListeners());
  }

  /**
   * DJL's ParameterStore lists a parameter's copies in the order of a hash map of the devices, but
   * looks them up in the trainer's order. Unless the two agree, a device gets another's copy.
   */
  private static Device[] inStoreOrder(Device[] devices) {
    Set<Device> hashed = ConcurrentHashMap.newKeySet();
    hashed.addAll(Arrays.asList(devices));
    return hashed.toArray(Device[]::new);
  }

  /** With no SLF4J binding, as in most notebooks, the logger would swallow it. */
  static void warn(String message) {
    if (LOGGER instanceof org.slf4j.helpers.NOPLogger) {
      System.err.println("warning: " + message);
    } else {
      LOGGER.warn("{}", message);
    }
  }
}

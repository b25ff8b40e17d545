package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.ndarray.types.DataType;
import dev.tenon.DType;
import java.util.EnumMap;
import java.util.Map;

/** Converts dtypes and devices between DJL and Tenon. */
final class Types {
  private static final Map<DType, DataType> TO_DJL = new EnumMap<>(DType.class);
  private static final Map<DataType, DType> TO_TENON = new EnumMap<>(DataType.class);

  static {
    for (DType dtype : DType.values()) {
      DataType dataType = dtype == DType.BOOL ? DataType.BOOLEAN : DataType.valueOf(dtype.name());
      TO_DJL.put(dtype, dataType);
      TO_TENON.put(dataType, dtype);
    }
  }

  private Types() {}

  static DataType toDjl(DType dtype) {
    return TO_DJL.get(dtype);
  }

  static Device toDjl(dev.tenon.Device device) {
    return device.isGpu() ? Device.gpu(device.index()) : Device.cpu();
  }

  static DType toTenon(DataType dataType) {
    DType dtype = TO_TENON.get(dataType);
    if (dtype == null) {
      throw Errors.unsupported("the data type " + dataType);
    }
    return dtype;
  }

  static dev.tenon.Device toTenon(Device device) {
    if (Device.Type.CPU.equals(device.getDeviceType())) {
      return dev.tenon.Device.CPU;
    }
    if (!device.isGpu()) {
      throw Errors.unsupported("the device " + device);
    }
    // DJL parses the bare name "gpu" to index -1.
    int index = device.getDeviceId() == -1 ? 0 : device.getDeviceId();
    return Errors.get(() -> dev.tenon.Device.gpu(index));
  }

  static boolean is16BitFloat(DType dtype) {
    return dtype == DType.FLOAT16 || dtype == DType.BFLOAT16;
  }

  static boolean is16BitFloat(DataType type) {
    return type == DataType.FLOAT16 || type == DataType.BFLOAT16;
  }
}

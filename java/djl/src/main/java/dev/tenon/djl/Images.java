package dev.tenon.djl;

import static dev.tenon.djl.Ops.op;

import dev.tenon.DType;
import dev.tenon.Device;
import dev.tenon.NDArray;
import java.nio.FloatBuffer;
import java.util.List;

/**
 * DJL's image conventions. A transform takes one image or a batch, because ArrayDataset transforms
 * whole batches. Call them in a scope.
 */
final class Images {
  /** In the order of DJL's {@code Image.Interpolation}. */
  private static final List<String> MODES = List.of("nearest", "linear", "area", "cubic");

  private Images() {}

  static String mode(int interpolation) {
    if (interpolation < 0 || interpolation >= MODES.size()) {
      throw Errors.badArgument("interpolation %d is none of 0 to 3, %s", interpolation, MODES);
    }
    return MODES.get(interpolation);
  }

  /** From (height, width, channels) in 0..255 to float32 (channels, height, width) in 0..1. */
  static NDArray toTensor(NDArray images) {
    int[] order = isBatch("toTensor", images) ? new int[] {0, 3, 1, 2} : new int[] {2, 0, 1};
    return op("transpose", op("divide", op("astype", images, DType.FLOAT32), 255), order);
  }

  /**
   * Takes (channels, height, width), and a mean and deviation for each channel or for all. A gray
   * image becomes as many channels as there are means.
   */
  static NDArray normalize(NDArray images, float[] means, float[] deviations) {
    if (images.rank() == 2) {
      return normalize(op("expand_dims", op("expand_dims", images, 0), 0), means, deviations);
    }
    long channels = images.size(isBatch("normalize", images) ? 1 : 0);
    NDArray centered = op("subtract", images, perChannel(means, channels, images.device()));
    NDArray scaled = op("divide", centered, perChannel(deviations, channels, images.device()));
    return LayerForms.asNarrowAs(images, scaled);
  }

  private static NDArray perChannel(float[] values, long channels, Device device) {
    if (values.length != 1 && channels != 1 && values.length != channels) {
      throw Errors.badArgument(
          "normalize: there are %d values for %d channels", values.length, channels);
    }
    return Errors.get(
        () -> NDArray.from(FloatBuffer.wrap(values), DType.FLOAT32, device, values.length, 1, 1));
  }

  private static boolean isBatch(String method, NDArray images) {
    if (images.rank() != 3 && images.rank() != 4) {
      throw Errors.badArgument(
          "%s: needs an image of 3 axes or a batch of 4, not %s", method, Shapes.of(images));
    }
    return images.rank() == 4;
  }
}

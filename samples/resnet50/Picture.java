import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import java.awt.Color;
import java.awt.Graphics2D;
import java.awt.RenderingHints;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Path;
import net.coobird.thumbnailator.Thumbnails;
import net.coobird.thumbnailator.tasks.UnsupportedFormatException;

/** An image as the network expects it: its middle, 224 pixels a side, with ImageNet's moments. */
final class Picture {
  private static final int SIDE = 224;
  static final Shape SHAPE = new Shape(1, 3, SIDE, SIDE);

  /** timm scales the shorter side to this before it crops. */
  private static final int UNCROPPED_SIDE = 235;

  private static final float[] MEAN = {0.485f, 0.456f, 0.406f};
  private static final float[] DEVIATION = {0.229f, 0.224f, 0.225f};

  private Picture() {}

  static NDArray read(Path file, NDManager manager) throws IOException {
    BufferedImage image;
    try {
      // Unlike ImageIO, this turns a photograph upright as its EXIF data says.
      image =
          Thumbnails.of(file.toFile())
              .scale(1)
              .imageType(BufferedImage.TYPE_INT_ARGB)
              .asBufferedImage();
    } catch (UnsupportedFormatException e) {
      throw new IOException(file + " is not a JPEG, PNG, GIF, BMP or TIFF image", e);
    } catch (IOException e) {
      throw new IOException("cannot read " + file + ": " + e.getMessage(), e);
    }
    image = middle(image);
    // Java's filters skip pixels when they shrink by more than half.
    while (image.getWidth() > 2 * SIDE) {
      image = scaled(image, image.getWidth() / 2);
    }
    int[] pixels = scaled(image, SIDE).getRGB(0, 0, SIDE, SIDE, null, 0, SIDE);
    float[] planes = new float[MEAN.length * pixels.length];
    for (int channel = 0; channel < MEAN.length; channel++) {
      for (int i = 0; i < pixels.length; i++) {
        int level = pixels[i] >> (16 - 8 * channel) & 0xff;
        planes[channel * pixels.length + i] = (level / 255f - MEAN[channel]) / DEVIATION[channel];
      }
    }
    return manager.create(planes, SHAPE);
  }

  private static BufferedImage middle(BufferedImage image) {
    long shorter = Math.min(image.getWidth(), image.getHeight());
    int side = (int) Math.max(1, shorter * SIDE / UNCROPPED_SIDE);
    int left = (int) Math.rint((image.getWidth() - side) / 2.0);
    int top = (int) Math.rint((image.getHeight() - side) / 2.0);
    return image.getSubimage(left, top, side, side);
  }

  private static BufferedImage scaled(BufferedImage image, int side) {
    BufferedImage result = new BufferedImage(side, side, BufferedImage.TYPE_INT_RGB);
    Graphics2D canvas = result.createGraphics();
    canvas.setRenderingHint(
        RenderingHints.KEY_INTERPOLATION, RenderingHints.VALUE_INTERPOLATION_BICUBIC);
    canvas.drawImage(image, 0, 0, side, side, Color.WHITE, null);
    canvas.dispose();
    return result;
  }
}

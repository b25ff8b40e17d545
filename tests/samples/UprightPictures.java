import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import java.awt.Color;
import java.awt.Graphics2D;
import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.imageio.ImageIO;

/** Checks that the classifier's reader follows each of EXIF's eight orientations. */
final class UprightPictures {
  private static final int SIDE = 240;

  /** The row and column of the quarter in which a viewer shows the stored top left one. */
  private static final int[][] SHOWN_AT = {
    {0, 0}, {0, 1}, {1, 1}, {1, 0}, {0, 0}, {0, 1}, {1, 1}, {1, 0}
  };

  private UprightPictures() {}

  public static void main(String[] args) throws IOException {
    Path file = Files.createTempFile("sideways", ".jpg");
    try (NDManager manager = NDManager.newBaseManager()) {
      for (int orientation = 1; orientation <= SHOWN_AT.length; orientation++) {
        NDArray pixels = Picture.read(Files.write(file, photograph(orientation)), manager);
        int[] quarter = SHOWN_AT[orientation - 1];
        if (pixels.getFloat(0, 0, 56 + 112 * quarter[0], 56 + 112 * quarter[1]) < 0) {
          throw new AssertionError("orientation " + orientation + " was not followed");
        }
      }
    } finally {
      Files.delete(file);
    }
  }

  /** A black JPEG whose top left quarter is white. */
  private static byte[] photograph(int orientation) throws IOException {
    BufferedImage image = new BufferedImage(SIDE, SIDE, BufferedImage.TYPE_INT_RGB);
    Graphics2D canvas = image.createGraphics();
    canvas.setColor(Color.WHITE);
    canvas.fillRect(0, 0, SIDE / 2, SIDE / 2);
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ImageIO.write(image, "jpg", out);
    byte[] plain = out.toByteArray();
    // The segment goes after the start marker and the JFIF header. It is a TIFF file with one tag.
    int header = 20;
    int length = 34;
    ByteBuffer tagged = ByteBuffer.allocate(plain.length + 2 + length).put(plain, 0, header);
    tagged.putShort((short) 0xffe1).putShort((short) length);
    tagged.put("Exif\0\0MM\0*".getBytes(StandardCharsets.US_ASCII)).putInt(8).putShort((short) 1);
    tagged
        .putShort((short) 0x112)
        .putShort((short) 3)
        .putInt(1)
        .putInt(orientation << 16)
        .putInt(0);
    return tagged.put(plain, header, plain.length - header).array();
  }
}

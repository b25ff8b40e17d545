import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.dataset.ArrayDataset;
import dev.tenon.djl.DistributedSampler;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Random;

/** Labelled images of digits, and the DJL data sets over them. */
final class Digits {
  private static final int CLASSES = 10;
  private static final int SIDE = IdxFile.SIDE;
  private static final int MAX_SHIFT = 1;

  private final IdxFile images;
  private final IdxFile labels;

  /** Reads {@code set}, which is "train" or "t10k". */
  Digits(Path folder, String set) throws IOException {
    images = new IdxFile(folder, set, IdxFile.Kind.IMAGES);
    labels = new IdxFile(folder, set, IdxFile.Kind.LABELS);
    if (images.count != labels.count) {
      String imageCount = images.path + ": holds " + images.count + " images";
      throw new IOException(
          imageCount + ", but " + labels.path + " holds " + labels.count + " labels");
    }
    for (int i = 0; i < labels.count; i++) {
      int label = Byte.toUnsignedInt(labels.elements[i]);
      if (label >= CLASSES) {
        throw new IOException(labels.path + ": label " + i + " is " + label + ", not a digit");
      }
    }
  }

  int count() {
    return images.count;
  }

  /** Batches in a new order each epoch, each nudged a little so that it is not learnt by heart. */
  ArrayDataset forTraining(NDManager manager, int batchSize, Random random) {
    return builder(manager)
        .addTransform(batch -> shift(batch, random))
        .setSampling(new DistributedSampler(batchSize, true))
        .build();
  }

  ArrayDataset forTesting(NDManager manager, int batchSize) {
    return builder(manager).setSampling(new DistributedSampler(batchSize, false)).build();
  }

  /** The pixels stay bytes until a batch needs them, which takes a quarter of the memory. */
  private ArrayDataset.Builder builder(NDManager manager) {
    return new ArrayDataset.Builder()
        .setData(upload(manager, images, new Shape(count(), 1, SIDE, SIDE)))
        .optLabels(upload(manager, labels, new Shape(count())).toType(DataType.INT32, false))
        .addTransform(batch -> batch.toType(DataType.FLOAT32, false).div(255));
  }

  private static NDArray upload(NDManager manager, IdxFile file, Shape shape) {
    return manager.create(ByteBuffer.wrap(file.elements), shape, DataType.UINT8);
  }

  private static NDArray shift(NDArray batch, Random random) {
    int down = random.nextInt(2 * MAX_SHIFT + 1) - MAX_SHIFT;
    int right = random.nextInt(2 * MAX_SHIFT + 1) - MAX_SHIFT;
    NDArray shifted = batch.zerosLike();
    shifted.set(overlap(down, right), batch.get(overlap(-down, -right)));
    return shifted;
  }

  /** The part of the frame that a shifted image covers. */
  private static NDIndex overlap(int down, int right) {
    return new NDIndex()
        .addAllDim(2)
        .addSliceDim(Math.max(down, 0), SIDE + Math.min(down, 0))
        .addSliceDim(Math.max(right, 0), SIDE + Math.min(right, 0));
  }
}

import ai.djl.basicmodelzoo.cv.classification.ResNetV1;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.nn.recurrent.LSTM;
import ai.djl.nn.transformer.IdEmbedding;
import ai.djl.nn.transformer.TransformerEncoderBlock;
import ai.djl.training.ParameterStore;
import dev.tenon.djl.Onnx;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.LongFunction;

/**
 * Exports DJL's own blocks to a folder. Beside NAME.onnx, each NAME-SIZE.npz holds an input of that
 * batch size and the block's outputs for it.
 */
public final class ExportBlocks {
  /** Export traces none of these. */
  private static final long[] BATCH_SIZES = {1, 11};

  private static final int TOKENS = 1000;
  private static final int WIDTH = 128;

  private ExportBlocks() {}

  /** Takes the folder. */
  public static void main(String[] args) throws IOException {
    Engine.getInstance().setRandomSeed(1);
    Path folder = Path.of(args[0]);
    try (NDManager manager = NDManager.newBaseManager()) {
      export(folder, "lenet", LeNet.create(), n -> manager.randomNormal(new Shape(n, 1, 28, 28)));
      export(folder, "resnet50", resnet(), n -> manager.randomNormal(new Shape(n, 3, 64, 64)));
      export(folder, "lstm", lstm(), n -> manager.randomNormal(new Shape(n, 20, 32)));
      export(
          folder,
          "transformer",
          transformer(),
          n -> manager.randomInteger(0, TOKENS, new Shape(n, 24), DataType.INT64));
    }
  }

  private static Block resnet() {
    return ResNetV1.builder()
        .setImageShape(new Shape(3, 64, 64))
        .setNumLayers(50)
        .setOutSize(10)
        .build();
  }

  private static Block lstm() {
    return LSTM.builder()
        .setStateSize(64)
        .setNumLayers(2)
        .optBidirectional(true)
        .optBatchFirst(true)
        .optDropRate(0.1f)
        .optReturnState(true)
        .build();
  }

  private static Block transformer() {
    return new SequentialBlock()
        .add(new IdEmbedding.Builder().setDictionarySize(TOKENS).setEmbeddingSize(WIDTH).build())
        .add(new TransformerEncoderBlock(WIDTH, 4, 4 * WIDTH, 0.1f, Activation::gelu))
        .add(Linear.builder().setUnits(TOKENS).build());
  }

  private static void export(Path folder, String name, Block block, LongFunction<NDArray> batch)
      throws IOException {
    NDArray example = batch.apply(1);
    NDManager manager = example.getManager();
    block.initialize(manager, DataType.FLOAT32, example.getShape());
    // As they start, biases and running statistics would hide a mix-up among them.
    for (Parameter parameter : block.getParameters().values()) {
      NDArray array = parameter.getArray();
      array.addi(manager.randomUniform(-0.1f, 0.1f, array.getShape()).div(array.getShape().slice(1).size()));
    }
    Onnx.export(block, folder.resolve(name + ".onnx"), new NDList(example));

    for (long size : BATCH_SIZES) {
      NDList arrays = new NDList(batch.apply(size));
      arrays.addAll(block.forward(new ParameterStore(manager, false), arrays, false));
      for (int i = 0; i < arrays.size(); i++) {
        arrays.get(i).setName("array_" + i);
      }
      try (OutputStream out = Files.newOutputStream(folder.resolve(name + "-" + size + ".npz"))) {
        arrays.encode(out, NDList.Encoding.NPZ);
      }
    }
  }
}

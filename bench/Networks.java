import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Blocks;
import ai.djl.nn.ParallelBlock;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.nn.norm.LayerNorm;
import ai.djl.nn.pooling.Pool;
import ai.djl.nn.transformer.ScaledDotProductAttentionBlock;
import java.util.List;

/** The networks as DJL blocks. pytorch_networks.py builds the same ones. */
final class Networks {
  static final int CLASSES = 10;
  private static final int IMAGENET_CLASSES = 1000;

  /** Of the depthwise convolution, the LSTM cell and the transformer block. */
  private static final int WIDTH = 256;

  private Networks() {}

  static Block create(String name) {
    switch (name) {
      case "mlp":
        return mlp();
      case "lenet":
        return LeNet.create();
      case "resnet20":
        return resnet(convolution(16, 3, 1, false), 16, CLASSES, false, 3, 3, 3);
      case "resnet50":
        return resnet(convolution(64, 3, 1, false), 64, CLASSES, true, 3, 4, 6, 3);
      case "resnet50-imagenet":
        return resnet(imagenetStem(), 64, IMAGENET_CLASSES, true, 3, 4, 6, 3);
      case "depthwise":
        return depthwise();
      case "lstm":
        return new LstmStep(WIDTH);
      case "transformer":
        return transformer();
      default:
        throw new IllegalArgumentException("unknown network " + name);
    }
  }

  private static Block mlp() {
    return new SequentialBlock()
        .addAll(dense(128), Activation.reluBlock())
        .addAll(dense(64), Activation.reluBlock())
        .add(dense(CLASSES));
  }

  /** Each stage after the first halves the image and doubles the width. */
  private static Block resnet(
      Block stem, int stemWidth, int classes, boolean bottlenecks, int... unitsPerStage) {
    SequentialBlock network = new SequentialBlock().add(stem);
    int inputs = stemWidth;
    for (int stage = 0; stage < unitsPerStage.length; stage++) {
      int width = stemWidth << stage;
      int outputs = bottlenecks ? 4 * width : width;
      for (int unit = 0; unit < unitsPerStage[stage]; unit++) {
        int stride = stage > 0 && unit == 0 ? 2 : 1;
        Block body = bottlenecks ? bottleneck(width, stride) : basic(width, stride);
        Block shortcut =
            inputs == outputs ? Blocks.identityBlock() : normalized(outputs, 1, stride, false);
        network.add(new ParallelBlock(Networks::join, List.of(body, shortcut)));
        inputs = outputs;
      }
    }
    return network.addAll(Pool.globalAvgPool2dBlock(), dense(classes));
  }

  private static Block imagenetStem() {
    return new SequentialBlock()
        .addAll(normalized(64, 7, 2, false), Activation.reluBlock())
        .add(Pool.maxPool2dBlock(new Shape(3, 3), new Shape(2, 2), new Shape(1, 1)));
  }

  private static Block basic(int width, int stride) {
    return new SequentialBlock()
        .addAll(normalized(width, 3, stride, false), Activation.reluBlock())
        .add(normalized(width, 3, 1, false));
  }

  /** As in DJL's model zoo, the stride is in the first 1x1, and both 1x1s have a bias. */
  private static Block bottleneck(int width, int stride) {
    return new SequentialBlock()
        .addAll(normalized(width, 1, stride, true), Activation.reluBlock())
        .addAll(normalized(width, 3, 1, false), Activation.reluBlock())
        .add(normalized(4 * width, 1, 1, true));
  }

  private static NDList join(List<NDList> branches) {
    return Activation.relu(sum(branches));
  }

  private static Block depthwise() {
    return Conv2d.builder()
        .setFilters(WIDTH)
        .optGroups(WIDTH)
        .setKernelShape(new Shape(3, 3))
        .optPadding(new Shape(1, 1))
        .optBias(false)
        .build();
  }

  /** DJL's own encoder block has batch norm where PyTorch's has layer norm. */
  private static Block transformer() {
    Block attention =
        ScaledDotProductAttentionBlock.builder()
            .setEmbeddingSize(WIDTH)
            .setHeadCount(8)
            .optAttentionProbsDropoutProb(0)
            .build();
    Block feedForward =
        new SequentialBlock().addAll(dense(4 * WIDTH), Activation.reluBlock(), dense(WIDTH));
    return new SequentialBlock()
        .addAll(addAndNormalize(attention), addAndNormalize(feedForward))
        .addSingleton(tokens -> tokens.mean(new int[] {1}))
        .add(dense(CLASSES));
  }

  private static Block addAndNormalize(Block body) {
    return new SequentialBlock()
        .add(new ParallelBlock(Networks::sum, List.of(body, Blocks.identityBlock())))
        .add(LayerNorm.builder().axis(2).build());
  }

  private static NDList sum(List<NDList> branches) {
    return new NDList(branches.get(0).head().add(branches.get(1).head()));
  }

  private static Block normalized(int outputs, int window, int stride, boolean bias) {
    return new SequentialBlock()
        .addAll(convolution(outputs, window, stride, bias), BatchNorm.builder().build());
  }

  private static Block convolution(int outputs, int window, int stride, boolean bias) {
    return Conv2d.builder()
        .setFilters(outputs)
        .setKernelShape(new Shape(window, window))
        .optStride(new Shape(stride, stride))
        .optPadding(new Shape(window / 2, window / 2))
        .optBias(bias)
        .build();
  }

  private static Block dense(int outputs) {
    return Linear.builder().setUnits(outputs).build();
  }
}

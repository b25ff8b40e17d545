import ai.djl.modality.nlp.DefaultVocabulary;
import ai.djl.modality.nlp.embedding.TrainableWordEmbedding;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Blocks;
import ai.djl.nn.LambdaBlock;
import ai.djl.nn.ParallelBlock;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv1d;
import ai.djl.nn.convolutional.Conv1dTranspose;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.convolutional.Conv2dTranspose;
import ai.djl.nn.convolutional.Conv3d;
import ai.djl.nn.core.ConstantEmbedding;
import ai.djl.nn.core.Linear;
import ai.djl.nn.core.LinearCollection;
import ai.djl.nn.core.Multiplication;
import ai.djl.nn.core.Prelu;
import ai.djl.nn.core.SparseMax;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.nn.norm.Dropout;
import ai.djl.nn.norm.GhostBatchNorm;
import ai.djl.nn.norm.LayerNorm;
import ai.djl.nn.pooling.Pool;
import ai.djl.nn.recurrent.GRU;
import ai.djl.nn.recurrent.LSTM;
import ai.djl.nn.recurrent.RNN;
import ai.djl.nn.recurrent.RecurrentBlock;
import ai.djl.nn.transformer.BertBlock;
import ai.djl.nn.transformer.BertMaskedLanguageModelBlock;
import ai.djl.nn.transformer.BertNextSentenceBlock;
import ai.djl.nn.transformer.BertPretrainingBlock;
import ai.djl.nn.transformer.IdEmbedding;
import ai.djl.nn.transformer.PointwiseFeedForwardBlock;
import ai.djl.nn.transformer.ScaledDotProductAttentionBlock;
import ai.djl.nn.transformer.TransformerEncoderBlock;
import ai.djl.training.GradientCollector;
import ai.djl.training.ParameterStore;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/** Each block's prediction, and its output, gradients and running statistics in training. */
final class BlockCases {
  private final List<Case> cases = new ArrayList<>();

  private BlockCases() {}

  static List<Case> all() {
    BlockCases blocks = new BlockCases();
    blocks.addDense();
    blocks.addConvolutions();
    blocks.addNorms();
    blocks.addFunctions();
    blocks.addRecurrent();
    blocks.addTransformers();
    return blocks.cases;
  }

  private static Linear linear(int units) {
    return Linear.builder().setUnits(units).build();
  }

  private void addDense() {
    add("", () -> linear(3), "F(2,4)", "F(2,3,4)", "F(4)", "F(0,4)", "i32(2,4)");
    add("no-bias", () -> Linear.builder().setUnits(3).optBias(false).build(), "F(2,4)");
    add("", () -> LinearCollection.builder().setUnits(3).build(), "F(2,3,4)");
    add("", () -> Multiplication.builder().setUnits(2).build(), "F(2,3)");
    add("", Prelu::new, "F(2,3)", "F(2,3,2,2)");
    add("", SparseMax::new, "F(2,4)");
    add(
        "",
        () -> new SequentialBlock().add(linear(3)).add(Activation::tanh).add(linear(2)),
        "F(2,4)");
    add(
        "",
        () ->
            new ParallelBlock(
                parts ->
                    new NDList(
                        NDArrays.concat(new NDList(parts.get(0).head(), parts.get(1).head()), 1)),
                List.of(linear(2), linear(3))),
        "F(2,4)");
    String[] indices = {"i32(2,2)=0,2,2,1", "f32(3)=0,2,2", "i64()=1"};
    add(
        "",
        () -> new IdEmbedding.Builder().setDictionarySize(3).setEmbeddingSize(4).build(),
        indices);
    add(
        "",
        () -> new TrainableWordEmbedding(new DefaultVocabulary(List.of("a", "b", "c")), 4),
        indices);
    add(
        ConstantEmbedding.class,
        "",
        m -> new ConstantEmbedding(Samples.array(m, "f32(3)", 0)),
        indices);
  }

  private void addConvolutions() {
    Shape two = new Shape(2, 2);
    Shape three = new Shape(3, 3);
    Shape one = new Shape(1, 1);
    add("", () -> Conv1d.builder().setFilters(2).setKernelShape(new Shape(3)).build(), "F(2,3,5)");
    add(
        "",
        () -> Conv2d.builder().setFilters(2).setKernelShape(three).build(),
        "F(2,3,4,5)",
        "F(0,3,4,5)",
        "F(1,3,2,2)");
    add(
        "strided",
        () ->
            Conv2d.builder()
                .setFilters(2)
                .setKernelShape(three)
                .optStride(two)
                .optPadding(one)
                .optBias(false)
                .build(),
        "F(2,3,5,5)");
    add(
        "dilated",
        () -> Conv2d.builder().setFilters(2).setKernelShape(two).optDilation(two).build(),
        "F(1,2,5,5)");
    add(
        "grouped",
        () -> Conv2d.builder().setFilters(4).setKernelShape(two).optGroups(2).build(),
        "F(1,4,3,3)");
    add(
        "",
        () -> Conv3d.builder().setFilters(2).setKernelShape(new Shape(2, 2, 2)).build(),
        "F(1,2,3,3,3)");
    add(
        "",
        () -> Conv1dTranspose.builder().setFilters(2).setKernelShape(new Shape(3)).build(),
        "F(2,2,4)");
    add(
        "",
        () ->
            Conv2dTranspose.builder()
                .setFilters(2)
                .setKernelShape(three)
                .optStride(two)
                .optPadding(one)
                .optOutPadding(one)
                .build(),
        "F(1,2,3,3)",
        "F(1,3,3,3)");
  }

  private void addNorms() {
    add("", () -> BatchNorm.builder().build(), "F(4,3)", "F(2,3,2,2)", "F(1,3)", "F(1,3,1,1)");
    add("last-axis", () -> BatchNorm.builder().optAxis(2).optMomentum(0.5f).build(), "F(2,3,4)");
    add("bare", () -> BatchNorm.builder().optCenter(false).optScale(false).build(), "F(4,3)");
    add("", () -> GhostBatchNorm.builder().optVirtualBatchSize(3).build(), "F(6,3)", "F(3,3)");
    add("", () -> LayerNorm.builder().build(), "F(2,4)", "F(2,3,4)");
    add("last-axis", () -> LayerNorm.builder().axis(2).build(), "F(2,3,4)");
    add("bare", () -> LayerNorm.builder().optCenter(false).optScale(false).build(), "F(2,4)");
    add("none", () -> Dropout.builder().optRate(0).build(), "F(2,4)");
  }

  private void addFunctions() {
    String line = "F(1,2,5)";
    String image = "F(1,2,4,5)";
    String volume = "F(1,2,2,3,4)";
    add("lambda", () -> LambdaBlock.singleton(NDArray::square), line);
    add("flatten", Blocks::batchFlattenBlock, image);
    add("identity", Blocks::identityBlock, line);
    add("relu", Activation::reluBlock, line);
    add("relu6", Activation::relu6Block, line);
    add("sigmoid", Activation::sigmoidBlock, line);
    add("tanh", Activation::tanhBlock, line);
    add("softPlus", Activation::softPlusBlock, line);
    add("softSign", Activation::softSignBlock, line);
    add("leakyRelu", () -> Activation.leakyReluBlock(0.1f), line);
    add("elu", () -> Activation.eluBlock(0.5f), line);
    add("selu", Activation::seluBlock, line);
    add("gelu", Activation::geluBlock, line);
    add("swish", () -> Activation.swishBlock(2), line);
    add("mish", Activation::mishBlock, line);
    add("maxPool1d", () -> Pool.maxPool1dBlock(new Shape(2)), line);
    add("maxPool2d", () -> Pool.maxPool2dBlock(new Shape(2, 2)), image);
    add("maxPool3d", () -> Pool.maxPool3dBlock(new Shape(2, 2, 2)), volume);
    add("avgPool1d", () -> Pool.avgPool1dBlock(new Shape(2)), line);
    add("avgPool2d", () -> Pool.avgPool2dBlock(new Shape(2, 2)), image);
    add("avgPool3d", () -> Pool.avgPool3dBlock(new Shape(2, 2, 2)), volume);
    add("lpPool1d", () -> Pool.lpPool1dBlock(2, new Shape(2)), line);
    add("lpPool2d", () -> Pool.lpPool2dBlock(2, new Shape(2, 2)), image);
    add("lpPool3d", () -> Pool.lpPool3dBlock(2, new Shape(2, 2, 2)), volume);
    add("globalMaxPool", Pool::globalMaxPool2dBlock, image);
    add("globalAvgPool", Pool::globalAvgPool2dBlock, image);
    add("globalLpPool", () -> Pool.globalLpPool2dBlock(2), image);
  }

  private void addRecurrent() {
    for (String form :
        List.of("plain", "deep", "both-ways", "no-bias", "time-first", "both-ways-no-bias")) {
      add(
          form,
          () -> shaped(RNN.builder().setActivation(RNN.Activation.TANH), form).build(),
          "F(2,3,4)");
      add(form, () -> shaped(GRU.builder(), form).build(), "F(2,3,4)");
      add(form, () -> shaped(LSTM.builder(), form).build(), "F(2,3,4)");
    }
    add("default", () -> shaped(RNN.builder(), "plain").build(), "F(2,3,4)", "F(2,3,4)&F(1,2,2)");
    add("given-state", () -> shaped(LSTM.builder(), "plain").build(), "F(2,3,4)&F(1,2,2)&F(1,2,2)");
  }

  private static <T extends RecurrentBlock.BaseBuilder<T>> T shaped(T builder, String form) {
    return builder
        .setStateSize(2)
        .setNumLayers(form.equals("deep") ? 2 : 1)
        .optBidirectional(form.startsWith("both-ways"))
        .optHasBiases(!form.endsWith("no-bias"))
        .optBatchFirst(!form.equals("time-first"))
        .optReturnState(true);
  }

  private static BertBlock.Builder bert() {
    return BertBlock.builder()
        .setTokenDictionarySize(5)
        .optEmbeddingSize(4)
        .optHiddenSize(6)
        .optAttentionHeadCount(2)
        .optTransformerBlockCount(1)
        .optMaxSequenceLength(3)
        .optHiddenDropoutProbability(0);
  }

  private void addTransformers() {
    add(
        "",
        () ->
            ScaledDotProductAttentionBlock.builder()
                .setEmbeddingSize(4)
                .setHeadCount(2)
                .optAttentionProbsDropoutProb(0)
                .build(),
        "F(2,3,4)",
        "F(2,3,4)&i32(2,3,3)=1,1,0,1");
    add("", () -> new PointwiseFeedForwardBlock(List.of(5), 4, Activation::relu), "F(2,3,4)");
    add("", () -> new TransformerEncoderBlock(4, 2, 6, 0, Activation::gelu), "F(2,3,4)");
    String tokens = "i32(2,3)=0,4,2,1&i32(2,3)=0,1&i32(2,3)=1,1,1,1,1,0";
    add("", () -> bert().build(), tokens);
    add("", () -> new BertPretrainingBlock(bert()), tokens + "&i32(2,1)=2,0");
    add("", BertNextSentenceBlock::new, "F(2,4)");
    add(
        "",
        () -> new BertMaskedLanguageModelBlock(bert().build(), Activation::gelu),
        "F(2,3,4)&i32(2,1)=2,0&F(5,4)");
  }

  /** In an input, F stands for the floating type of the parameters. */
  private void add(String form, Supplier<Block> maker, String... inputs) {
    add(maker.get().getClass(), form, manager -> maker.get(), inputs);
  }

  private void add(Class<?> type, String form, Function<NDManager, Block> maker, String... inputs) {
    for (String dtype : TrainingCases.FLOATS) {
      for (String input : inputs) {
        String words = input.replace("F", dtype);
        String name =
            String.join(" ", type.getSimpleName(), form.isEmpty() ? "plain" : form, dtype, words);
        for (boolean training : List.of(false, true)) {
          Case.Body body =
              (m, unused) -> run(m, maker.apply(m), Samples.type(dtype), words, training);
          cases.add(new Case((training ? "train " : "predict ") + name, type, body));
        }
      }
    }
  }

  static NDList arrays(NDManager manager, String words) {
    return (NDList) new Arguments(manager, manager).make("{" + words + "}", NDList.class);
  }

  /** Gives the parameters the same values on every engine. */
  static void fill(Block block) {
    int[] seed = {0};
    for (Parameter parameter : block.getParameters().values()) {
      boolean positive = parameter.getType() == Parameter.Type.RUNNING_VAR;
      int own = ++seed[0];
      parameter.setInitializer(
          (manager, shape, type) -> {
            double[] values = new double[(int) shape.size()];
            Arrays.setAll(values, i -> Samples.value(type, i, own, positive) / 4);
            return Samples.array(manager, shape, type, values);
          });
    }
  }

  private static String run(
      NDManager manager, Block block, DataType type, String words, boolean training) {
    NDList inputs = arrays(manager, words);
    fill(block);
    block.initialize(manager, type, inputs.getShapes());
    ParameterStore store = new ParameterStore(manager, false);
    if (!training) {
      return Outcome.of(block.forward(store, inputs, false));
    }
    boolean isVariable =
        !block.getClass().getName().contains("Embedding") && inputs.head().getDataType() == type;
    if (isVariable) {
      inputs.head().setRequiresGradient(true);
    }
    NDList results = new NDList();
    try (GradientCollector collector = manager.getEngine().newGradientCollector()) {
      results.addAll(block.forward(store, inputs, true));
      MethodCases.backward(collector, results.head());
    }
    if (isVariable) {
      results.add(inputs.head().getGradient());
    }
    for (Parameter parameter : block.getParameters().values()) {
      results.add(
          parameter.requiresGradient() ? parameter.getArray().getGradient() : parameter.getArray());
    }
    return Outcome.of(results);
  }
}

import ai.djl.basicmodelzoo.cv.classification.GoogLeNet;
import ai.djl.basicmodelzoo.cv.classification.MobileNetV2;
import ai.djl.basicmodelzoo.cv.classification.ResNetV1;
import ai.djl.basicmodelzoo.cv.classification.SqueezeNet;
import ai.djl.basicmodelzoo.cv.object_detection.ssd.SingleShotDetection;
import ai.djl.basicmodelzoo.cv.object_detection.yolo.YOLOV3;
import ai.djl.basicmodelzoo.nlp.SimpleTextDecoder;
import ai.djl.basicmodelzoo.tabular.TabNet;
import ai.djl.engine.Engine;
import ai.djl.modality.nlp.DefaultVocabulary;
import ai.djl.modality.nlp.embedding.TrainableTextEmbedding;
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
import ai.djl.nn.ParallelBlock;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv1d;
import ai.djl.nn.convolutional.Conv1dTranspose;
import ai.djl.nn.convolutional.Conv2dTranspose;
import ai.djl.nn.convolutional.Conv3d;
import ai.djl.nn.core.ConstantEmbedding;
import ai.djl.nn.core.Linear;
import ai.djl.nn.core.LinearCollection;
import ai.djl.nn.core.Multiplication;
import ai.djl.nn.core.SparseMax;
import ai.djl.nn.norm.GhostBatchNorm;
import ai.djl.nn.norm.LayerNorm;
import ai.djl.nn.pooling.Pool;
import ai.djl.nn.recurrent.GRU;
import ai.djl.nn.recurrent.LSTM;
import ai.djl.nn.recurrent.RNN;
import ai.djl.nn.transformer.BertBlock;
import ai.djl.nn.transformer.BertPretrainingBlock;
import ai.djl.nn.transformer.IdEmbedding;
import ai.djl.nn.transformer.TransformerEncoderBlock;
import ai.djl.training.ParameterStore;
import ai.djl.training.initializer.ConstantInitializer;
import dev.tenon.djl.Onnx;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.function.LongFunction;

/**
 * Exports DJL's own blocks and networks to a folder. Beside NAME.onnx, each NAME-SIZE.npz holds the
 * inputs of a batch of that size, and then the block's outputs for them.
 */
public final class ExportBlocks {
  /** Export traces none of these. */
  private static final long[] BATCH_SIZES = {1, 11};

  private static final int TOKENS = 1000;
  private static final int WIDTH = 128;

  private final Path folder;
  private final NDManager manager;

  private ExportBlocks(Path folder, NDManager manager) {
    this.folder = folder;
    this.manager = manager;
  }

  /** Takes the folder. */
  public static void main(String[] args) throws IOException {
    Engine.getInstance().setRandomSeed(1);
    try (NDManager manager = NDManager.newBaseManager()) {
      ExportBlocks all = new ExportBlocks(Path.of(args[0]), manager);
      all.exportLayers();
      all.exportSequenceNetworks();
      all.exportZooNetworks();
    }
  }

  /** The blocks that none of the networks below holds. */
  private void exportLayers() throws IOException {
    Shape two = new Shape(2);
    Block prelu = Activation.preluBlock();
    prelu.setInitializer(new ConstantInitializer(0.25f), Parameter.Type.WEIGHT);
    Block signals =
        new SequentialBlock()
            .add(Conv1d.builder().setKernelShape(two).setFilters(4).build())
            .add(prelu)
            .add(Conv1dTranspose.builder().setKernelShape(two).setFilters(3).build())
            .add(Pool.lpPool1dBlock(2, two))
            .add(LinearCollection.builder().setUnits(5).build())
            .add(LayerNorm.builder().build())
            .add(new SparseMax());
    export("signals", signals, noise(2, 12));

    Shape cube = new Shape(2, 2, 2);
    Block volumes =
        new SequentialBlock()
            .add(Conv3d.builder().setKernelShape(cube).setFilters(4).build())
            .add(Pool.avgPool3dBlock(cube))
            .addSingleton(x -> x.mean(new int[] {2}))
            .add(Conv2dTranspose.builder().setKernelShape(new Shape(3, 3)).setFilters(3).build())
            .add(GhostBatchNorm.builder().build())
            .add(Pool.globalMaxPool2dBlock())
            .add(Multiplication.builder().setUnits(2).build());
    export("volumes", volumes, noise(2, 5, 7, 7));

    List<Block> activations =
        List.of(
            Activation.eluBlock(0.5f),
            Activation.leakyReluBlock(0.1f),
            Activation.mishBlock(),
            Activation.seluBlock(),
            Activation.sigmoidBlock(),
            Activation.softPlusBlock(),
            Activation.softSignBlock(),
            Activation.swishBlock(2),
            Activation.tanhBlock(),
            Blocks.identityBlock());
    export("activations", new ParallelBlock(ExportBlocks::stacked, activations), noise(6));
    export("constant", new ConstantEmbedding(manager.arange(3f)), tokens(4));
  }

  private static NDList stacked(List<NDList> branches) {
    NDList heads = new NDList();
    branches.forEach(branch -> heads.add(branch.head()));
    return new NDList(NDArrays.stack(heads, 1));
  }

  private void exportSequenceNetworks() throws IOException {
    Block lstm =
        LSTM.builder()
            .setStateSize(64)
            .setNumLayers(2)
            .optBidirectional(true)
            .optDropRate(0.1f)
            .optReturnState(true)
            .build();
    export("lstm", lstm, noise(20, 32));
    Block rnn =
        RNN.builder().setStateSize(8).setNumLayers(2).setActivation(RNN.Activation.RELU).build();
    export("rnn", rnn, noise(6, 4));

    Block transformer =
        new SequentialBlock()
            .add(
                new IdEmbedding.Builder().setDictionarySize(TOKENS).setEmbeddingSize(WIDTH).build())
            .add(new TransformerEncoderBlock(WIDTH, 4, 4 * WIDTH, 0.1f, Activation::gelu))
            .add(Linear.builder().setUnits(TOKENS).build());
    export("transformer", transformer, tokens(24));

    Block bert =
        new BertPretrainingBlock(
            BertBlock.builder().nano().setTokenDictionarySize(TOKENS).optMaxSequenceLength(16));
    LongFunction<NDList> sentences =
        n -> new NDList(below(TOKENS, n, 16), below(2, n, 16), below(2, n, 16), below(16, n, 3));
    // DJL's own block squeezes a batch of 1 away.
    export("bert", bert, sentences, 4, 11);

    List<String> words = List.of("a", "b", "c", "d", "e");
    Block decoder =
        new SimpleTextDecoder(
            new TrainableTextEmbedding(new TrainableWordEmbedding(new DefaultVocabulary(words), 8)),
            GRU.builder().setStateSize(8).setNumLayers(1).build(),
            words.size());
    export("greedy_decoder", decoder, n -> new NDList(below(words.size(), n, 1)));
  }

  private void exportZooNetworks() throws IOException {
    export("lenet", LeNet.create(), noise(1, 28, 28));
    Shape image = new Shape(3, 64, 64);
    LongFunction<NDList> images = noise(image.getShape());
    export(
        "resnet50",
        ResNetV1.builder().setImageShape(image).setNumLayers(50).setOutSize(10).build(),
        images);
    export("mobilenet_v2", MobileNetV2.builder().setOutSize(10).build(), images);
    export("googlenet", GoogLeNet.builder().build(), images);
    export("squeezenet", SqueezeNet.squeezenet(10), images);
    export("yolo_v3", YOLOV3.builder().setNumClasses(3).build(), images);
    Block ssd =
        SingleShotDetection.builder()
            .setNumClasses(3)
            .setNumFeatures(2)
            .optGlobalPool(true)
            .setSizes(Collections.nCopies(4, List.of(0.2f, 0.4f)))
            .setRatios(Collections.nCopies(4, List.of(1f, 2f)))
            .setBaseNetwork(SingleShotDetection.getDownSamplingBlock(16))
            .build();
    export("ssd", ssd, images);
    export("tabnet", TabNet.builder().setInputDim(8).setOutDim(2).build(), noise(8));
  }

  private LongFunction<NDList> noise(long... item) {
    return n -> new NDList(manager.randomNormal(new Shape(n).add(item)));
  }

  private LongFunction<NDList> tokens(long length) {
    return n -> new NDList(below(TOKENS, n, length));
  }

  private NDArray below(long end, long... shape) {
    return manager.randomInteger(0, end, new Shape(shape), DataType.INT64);
  }

  private void export(String name, Block block, LongFunction<NDList> batch) throws IOException {
    export(name, block, batch, BATCH_SIZES);
  }

  private void export(String name, Block block, LongFunction<NDList> batch, long... sizes)
      throws IOException {
    try (NDManager weights = manager.newSubManager()) {
      NDList example = batch.apply(sizes[0]);
      block.initialize(weights, DataType.FLOAT32, example.getShapes());
      // As they start, biases and running statistics would hide a mix-up among them.
      for (Parameter parameter : block.getParameters().values()) {
        NDArray array = parameter.getArray();
        if (array.getShape().dimension() == 1) {
          array.addi(weights.randomUniform(-0.1f, 0.1f, array.getShape()));
        }
      }
      Onnx.export(block, folder.resolve(name + ".onnx"), example);

      for (long size : sizes) {
        NDList inputs = batch.apply(size);
        inputs.attach(weights);
        NDList arrays = new NDList(inputs);
        arrays.addAll(block.forward(new ParameterStore(weights, false), inputs, false));
        write(arrays, folder.resolve(name + "-" + size + ".npz"));
      }
    }
  }

  private static void write(NDList arrays, Path file) throws IOException {
    for (int i = 0; i < arrays.size(); i++) {
      arrays.get(i).setName("array_" + i);
    }
    try (OutputStream out = Files.newOutputStream(file)) {
      arrays.encode(out, NDList.Encoding.NPZ);
    }
  }
}

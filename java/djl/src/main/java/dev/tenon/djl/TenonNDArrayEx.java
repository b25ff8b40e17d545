package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDArrayIndexer;
import ai.djl.ndarray.internal.NDArrayEx;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import ai.djl.nn.recurrent.RNN;
import dev.tenon.Scope;
import java.util.List;
import java.util.Locale;

/**
 * The layers, optimisers and transforms that DJL calls on an array. DJL passes a layer's input both
 * as this array and as an argument.
 */
final class TenonNDArrayEx implements NDArrayEx {
  /** As on DJL's PyTorch engine, shrinking an image averages all the pixels that it covers. */
  private static final boolean ANTIALIAS = true;

  private final TenonNDArray array;

  TenonNDArrayEx(TenonNDArray array) {
    this.array = array;
  }

  @Override
  public NDArray getArray() {
    return array;
  }

  @Override
  public NDArrayIndexer getIndexer(NDManager manager) {
    return new TenonIndexer(manager);
  }

  @Override
  public NDArray where(NDArray condition, NDArray other) {
    return array.compose(x -> Selection.where(read(condition), x, read(other)));
  }

  /** Call it in a scope. */
  private dev.tenon.NDArray read(NDArray argument) {
    return ForeignArrays.read(argument, array.value().device());
  }

  @Override
  public NDArray stack(NDList others, int axis) {
    return array.op("stack", new NDList(array).addAll(others), axis);
  }

  @Override
  public NDArray concat(NDList others, int axis) {
    return array.op("concatenate", Shapes.joinable(new NDList(array).addAll(others)), axis);
  }

  // ---- Reversed arithmetic

  @Override
  public NDArray rsub(Number n) {
    return array.op("subtract", n, array);
  }

  @Override
  public NDArray rsubi(Number n) {
    return array.inPlace("subtract", n, array);
  }

  @Override
  public NDArray rsub(NDArray other) {
    return array.op("subtract", other, array);
  }

  @Override
  public NDArray rsubi(NDArray other) {
    return reversedInPlace("subtract", other);
  }

  @Override
  public NDArray rdiv(Number n) {
    return array.op("divide", n, array);
  }

  @Override
  public NDArray rdivi(Number n) {
    return array.inPlace("divide", n, array);
  }

  @Override
  public NDArray rdiv(NDArray other) {
    return array.op("divide", other, array);
  }

  @Override
  public NDArray rdivi(NDArray other) {
    return reversedInPlace("divide", other);
  }

  @Override
  public NDArray rmod(Number n) {
    return array.op("remainder", n, array);
  }

  @Override
  public NDArray rmodi(Number n) {
    return array.inPlace("remainder", n, array);
  }

  @Override
  public NDArray rmod(NDArray other) {
    return array.op("remainder", other, array);
  }

  @Override
  public NDArray rmodi(NDArray other) {
    return reversedInPlace("remainder", other);
  }

  @Override
  public NDArray rpow(Number n) {
    return array.op("power", n, array);
  }

  @Override
  public NDArray rpowi(Number n) {
    return array.inPlace("power", n, array);
  }

  /** An in-place op writes to its first array, which here would be the wrong one. */
  private NDArray reversedInPlace(String name, NDArray other) {
    Scope.run(() -> array.inPlace("assign", array, Ops.op(name, other, array)));
    return array;
  }

  // ---- Activations

  @Override
  public NDArray relu() {
    return array.op("relu", array);
  }

  @Override
  public NDArray sigmoid() {
    return array.op("sigmoid", array);
  }

  @Override
  public NDArray tanh() {
    return array.op("tanh", array);
  }

  @Override
  public NDArray softPlus() {
    return array.op("softplus", array);
  }

  @Override
  public NDArray softSign() {
    return array.op("softsign", array);
  }

  @Override
  public NDArray selu() {
    return array.op("selu", array);
  }

  @Override
  public NDArray gelu() {
    return array.op("gelu", array);
  }

  @Override
  public NDArray leakyRelu(float slope) {
    return array.op("leaky_relu", array, slope);
  }

  @Override
  public NDArray elu(float alpha) {
    return array.op("elu", array, alpha);
  }

  @Override
  public NDList prelu(NDArray input, NDArray slope) {
    return new NDList(array.compose(x -> LayerForms.prelu(read(input), read(slope))));
  }

  // ---- Pooling

  @Override
  public NDArray maxPool(Shape window, Shape stride, Shape padding, boolean ceilMode) {
    return array.compose(
        x ->
            LayerForms.onIntegersToo(
                x, each -> Ops.op("max_pool", each, window, stride, padding, ceilMode)));
  }

  @Override
  public NDArray avgPool(
      Shape window, Shape stride, Shape padding, boolean ceilMode, boolean countPadding) {
    return array.compose(
        x -> LayerForms.avgPool(x, window, stride, padding, ceilMode, countPadding));
  }

  @Override
  public NDArray lpPool(float p, Shape window, Shape stride, Shape padding, boolean ceilMode) {
    return array.compose(
        x -> Ops.op("lp_pool", LayerForms.floating(x), p, window, stride, padding, ceilMode));
  }

  @Override
  public NDArray globalMaxPool() {
    return array.compose(x -> LayerForms.onIntegersToo(x, each -> Ops.op("global_max_pool", each)));
  }

  @Override
  public NDArray globalAvgPool() {
    return array.op("global_avg_pool", array);
  }

  @Override
  public NDArray globalLpPool(float p) {
    return array.compose(x -> Ops.op("global_lp_pool", LayerForms.floating(x), p));
  }

  // ---- Layers

  @Override
  public NDList linear(NDArray input, NDArray weight, NDArray bias) {
    return new NDList(array.compose(x -> LayerForms.linear(read(input), read(weight), read(bias))));
  }

  @Override
  public NDList convolution(
      NDArray input,
      NDArray weight,
      NDArray bias,
      Shape stride,
      Shape padding,
      Shape dilation,
      int groups) {
    return new NDList(
        array.compose(
            x ->
                LayerForms.convolution(
                    read(input), read(weight), read(bias), stride, padding, dilation, groups)));
  }

  @Override
  public NDList deconvolution(
      NDArray input,
      NDArray weight,
      NDArray bias,
      Shape stride,
      Shape padding,
      Shape outPadding,
      Shape dilation,
      int groups) {
    return new NDList(
        array.compose(
            x ->
                Ops.op(
                    "transposed_convolution",
                    input,
                    Shapes.channelsFirst(read(weight), read(input), groups),
                    bias,
                    stride,
                    padding,
                    outPadding,
                    dilation,
                    groups)));
  }

  @Override
  public NDList batchNorm(
      NDArray input,
      NDArray mean,
      NDArray variance,
      NDArray gamma,
      NDArray beta,
      int axis,
      float momentum,
      float epsilon,
      boolean training) {
    return training
        ? normalized(
            "batch_norm_train", input, mean, variance, gamma, beta, momentum, epsilon, axis)
        : normalized("batch_norm", input, mean, variance, gamma, beta, epsilon, axis);
  }

  private NDList normalized(String name, Object... arguments) {
    return new NDList(array.compose(x -> LayerForms.asNarrowAs(x, Ops.op(name, arguments))));
  }

  @Override
  public NDList layerNorm(
      NDArray input, Shape normalized, NDArray gamma, NDArray beta, float epsilon) {
    return normalized("layer_norm", input, normalized, gamma, beta, epsilon);
  }

  @Override
  public NDList dropout(NDArray input, float rate, boolean training) {
    return training ? array.opAll("dropout", input, rate) : array.opAll("copy", input);
  }

  /** The format only says how the gradient may be stored, and dense is always right. */
  @Override
  public NDList embedding(NDArray input, NDArray weight, SparseFormat format) {
    return new NDList(
        array.compose(x -> Ops.op("embedding", Selection.positions(input, x), weight)));
  }

  // ---- Recurrent layers

  @Override
  public NDList rnn(
      NDArray input,
      NDArray state,
      NDList parameters,
      boolean hasBiases,
      int layers,
      RNN.Activation activation,
      double dropRate,
      boolean training,
      boolean bidirectional,
      boolean batchFirst) {
    NDList ordered = Recurrent.ordered(parameters, hasBiases, layers, bidirectional);
    // DJL's builder leaves the activation unset by default, which means ReLU.
    String function = activation == null ? "relu" : activation.name().toLowerCase(Locale.ROOT);
    return array.opAll(
        "rnn",
        input,
        ordered,
        state,
        layers,
        bidirectional,
        batchFirst,
        training ? dropRate : 0,
        function);
  }

  @Override
  public NDList gru(
      NDArray input,
      NDArray state,
      NDList parameters,
      boolean hasBiases,
      int layers,
      double dropRate,
      boolean training,
      boolean bidirectional,
      boolean batchFirst) {
    NDList ordered = Recurrent.ordered(parameters, hasBiases, layers, bidirectional);
    return array.opAll(
        "gru", input, ordered, state, layers, bidirectional, batchFirst, training ? dropRate : 0);
  }

  @Override
  public NDList lstm(
      NDArray input,
      NDList states,
      NDList parameters,
      boolean hasBiases,
      int layers,
      double dropRate,
      boolean training,
      boolean bidirectional,
      boolean batchFirst) {
    requireCount("lstm", states, 2, "a hidden state and a cell state");
    NDList ordered = Recurrent.ordered(parameters, hasBiases, layers, bidirectional);
    return array.opAll(
        "lstm",
        input,
        ordered,
        states.get(0),
        states.get(1),
        layers,
        bidirectional,
        batchFirst,
        training ? dropRate : 0);
  }

  // ---- Optimisers

  @Override
  public void sgdUpdate(
      NDList inputs,
      NDList weights,
      float rate,
      float decay,
      float rescale,
      float clip,
      float momentum,
      boolean lazy) {
    Updates.run("sgd_update", inputs, 1, rate, momentum, decay, rescale, clip);
  }

  @Override
  public void adamUpdate(
      NDList inputs,
      NDList weights,
      float rate,
      float correctedRate,
      float decay,
      float rescale,
      float clip,
      float beta1,
      float beta2,
      float epsilon,
      boolean lazy,
      boolean adamW) {
    // AdamW shrinks the weight instead of adding to the gradient.
    double coupled = adamW ? 0 : decay;
    double shrink = adamW ? (double) rate * decay : 0;
    Updates.run(
        "adam_update",
        inputs,
        2,
        correctedRate,
        beta1,
        beta2,
        epsilon,
        coupled,
        rescale,
        clip,
        shrink);
  }

  @Override
  public void nagUpdate(
      NDList inputs,
      NDList weights,
      float rate,
      float decay,
      float rescale,
      float clip,
      float momentum) {
    Updates.run("nag_update", inputs, 1, rate, momentum, decay, rescale, clip);
  }

  @Override
  public void adagradUpdate(
      NDList inputs,
      NDList weights,
      float rate,
      float decay,
      float rescale,
      float clip,
      float epsilon) {
    Updates.run("adagrad_update", inputs, 1, rate, epsilon, decay, rescale, clip);
  }

  @Override
  public void rmspropUpdate(
      NDList inputs,
      NDList weights,
      float rate,
      float decay,
      float rescale,
      float clip,
      float rho,
      float momentum,
      float epsilon,
      boolean centered) {
    // DJL keeps a velocity only for the centred form.
    float kept = centered ? momentum : 0;
    Updates.run("rmsprop_update", inputs, 3, rate, rho, kept, epsilon, decay, rescale, clip);
  }

  @Override
  public void adadeltaUpdate(
      NDList inputs,
      NDList weights,
      float decay,
      float rescale,
      float clip,
      float rho,
      float epsilon) {
    Updates.run("adadelta_update", inputs, 2, rho, epsilon, decay, rescale, clip);
  }

  // ---- Images

  @Override
  public NDArray toTensor() {
    return array.compose(Images::toTensor);
  }

  @Override
  public NDArray normalize(float[] means, float[] deviations) {
    return array.compose(x -> Images.normalize(x, means, deviations));
  }

  @Override
  public NDArray randomFlipLeftRight() {
    return array.op("random_flip", array, false);
  }

  @Override
  public NDArray randomFlipTopBottom() {
    return array.op("random_flip", array, true);
  }

  @Override
  public NDArray randomBrightness(float spread) {
    return randomColorJitter(spread, 0, 0, 0);
  }

  @Override
  public NDArray randomHue(float spread) {
    return randomColorJitter(0, 0, 0, spread);
  }

  @Override
  public NDArray randomColorJitter(float brightness, float contrast, float saturation, float hue) {
    return array.op("random_color_jitter", array, brightness, contrast, saturation, hue);
  }

  @Override
  public NDArray resize(int width, int height, int mode) {
    return array.op(
        "resize_image", array, new int[] {height, width}, Images.mode(mode), false, ANTIALIAS);
  }

  @Override
  public NDArray interpolation(long[] size, int mode, boolean alignCorners) {
    return array.op("interpolate", array, size, Images.mode(mode), alignCorners, ANTIALIAS);
  }

  // ---- Detection

  @Override
  public NDList multiBoxPrior(
      List<Float> sizes, List<Float> ratios, List<Float> steps, List<Float> offsets, boolean clip) {
    return array.opAll(
        "multibox_prior",
        Shapes.heightAndWidth("multiBoxPrior", array.value()),
        reals(sizes),
        reals(ratios),
        reals(steps),
        reals(offsets),
        clip,
        null,
        array.getDevice());
  }

  @Override
  public NDList multiBoxTarget(
      NDList inputs,
      float iouThreshold,
      float ignoreLabel,
      float miningRatio,
      float miningThreshold,
      int minNegatives) {
    requireCount("multiBoxTarget", inputs, 3, "anchors, labels and class scores");
    return array.opAll(
        "multibox_target",
        inputs.get(0),
        inputs.get(1),
        inputs.get(2),
        iouThreshold,
        ignoreLabel,
        miningRatio,
        miningThreshold,
        minNegatives);
  }

  @Override
  public NDList multiBoxDetection(
      NDList inputs,
      boolean clip,
      float threshold,
      int background,
      float nmsThreshold,
      boolean forceSuppress,
      int topK) {
    requireCount("multiBoxDetection", inputs, 3, "class probabilities, offsets and anchors");
    return array.opAll(
        "multibox_detection",
        inputs.get(0),
        inputs.get(1),
        inputs.get(2),
        clip,
        threshold,
        background,
        nmsThreshold,
        forceSuppress,
        topK);
  }

  private static double[] reals(List<Float> values) {
    return values == null ? null : values.stream().mapToDouble(Float::doubleValue).toArray();
  }

  private static void requireCount(String method, NDList arrays, int count, String wanted) {
    if (arrays.size() != count) {
      throw Errors.badArgument("%s: needs %s, but got %d arrays", method, wanted, arrays.size());
    }
  }
}

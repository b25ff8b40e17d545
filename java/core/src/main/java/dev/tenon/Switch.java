package dev.tenon;

import java.util.Locale;

/**
 * The on-or-off settings of the whole process. Each starts from a system property such as {@code
 * -Dtenon.gpu.fallback=true}, or else from a variable such as {@code TENON_GPU_FALLBACK=1}.
 */
public enum Switch {
  /** GPU products and convolutions may round float32 inputs to 11 bits, for speed. */
  TF32,
  /** GPU convolutions use cuDNN, if the search found a usable one. It is on by default. */
  CUDNN,
  /** CUDA is looked for in the given paths alone: see {@link Tenon#addCudaPath}. */
  CUDA_PATH_ONLY,
  /** If no GPU is usable, a request for one gets the CPU, and a warning. */
  GPU_FALLBACK,
  /** Each GPU op is repeated on the CPU, and fails if the two disagree. */
  VERIFY,
  /** An op or gradient that makes a NaN or an infinity fails. */
  CHECK_FINITE,
  /** A model's constants are folded and its patterns fused before it runs. It is on by default. */
  OPTIMIZE_MODELS,
  /** {@link MixedPrecision} uses float16 even where it could use bfloat16. */
  MIXED_FLOAT16;

  /** Whether it is on. */
  public boolean isOn() {
    Frame frame = Frame.open(Frame.sizeOf(nativeName()));
    CApi.check(CApi.LIB.tn_switch_get(frame.put(nativeName()), frame.address));
    return frame.bytes.getInt(0) != 0;
  }

  /** Turns it on or off. */
  public void set(boolean on) {
    Frame frame = Frame.open(Frame.sizeOf(nativeName()));
    CApi.check(CApi.LIB.tn_switch_set(frame.put(nativeName()), on ? 1 : 0));
  }

  String nativeName() {
    return name().toLowerCase(Locale.ROOT);
  }
}

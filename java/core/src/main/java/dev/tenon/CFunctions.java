package dev.tenon;

/** The functions of tenon.h that Java calls. Pointers travel as {@code long}. */
interface CFunctions {
  long tn_version();

  long tn_last_error();

  int tn_log_set_level(long level);

  int tn_gpu_count(long count);

  int tn_gpu_count_present(long count);

  int tn_cuda_add_path(long paths);

  int tn_switch_set(long name, int on);

  int tn_switch_get(long name, long on);

  int tn_doctor_report(int flags, long text, long capacity, long length);

  int tn_doctor_write(int flags, long path, long working);

  int tn_device_check(int device);

  int tn_device_synchronize(int device);

  int tn_cpu_threads(long count);

  int tn_cpu_set_threads(int count);

  long tn_cpu_simd_targets();

  long tn_cpu_simd();

  int tn_cpu_set_simd(long target);

  int tn_memory_stat(int device, int stat, long value);

  int tn_memory_reset_peak(int device);

  int tn_memory_trim(int device);

  int tn_memory_set_limit(int device, long bytes);

  int tn_array_create(int dtype, long shape, int rank, long data, long bytes, int device, long out);

  int tn_array_read(long array, long data, long bytes);

  int tn_array_write(long array, long data, long bytes);

  int tn_array_describe(long array, long info);

  int tn_array_format(long array, long text, long capacity, long length);

  int tn_array_share(long array, long out);

  int tn_array_free(long array);

  int tn_array_live_count(long count);

  int tn_generator_create(long seed, long out);

  int tn_generator_state(long generator, long seed, long position);

  int tn_generator_set_state(long generator, long seed, long position);

  int tn_generator_free(long generator);

  int tn_op_count(long count);

  int tn_op_at(int index, long op);

  int tn_op_find(long name, long op);

  int tn_op_describe(int op, long info);

  int tn_op_describe_param(int op, int index, long info);

  int tn_invoke_described(long invocation);

  int tn_array_set_requires_grad(long array, int on);

  int tn_array_retain_grad(long array);

  int tn_backward(long root, long seed, long round, int flags);

  int tn_backward_scaled(long root, long seed, long scale, long round, int flags);

  int tn_release_held_graphs(int asConstants);

  int tn_array_grad_in_round(long array, long round, long out);

  int tn_array_zero_grad(long array);

  int tn_grad(long root, long seed, long inputs, int inputCount, int flags, long grads);

  int tn_custom_gradient(
      long gradient, long inputs, int inputCount, long values, int valueCount, long outs);

  int tn_optimizer_create(long rule, long weights, int weightCount, long out);

  int tn_optimizer_set(long optimizer, long setting, double value);

  int tn_optimizer_step(long optimizer);

  int tn_optimizer_minimize(long optimizer, long loss);

  int tn_optimizer_save(long optimizer, long path);

  int tn_optimizer_load(long optimizer, long path);

  int tn_optimizer_free(long optimizer);

  int tn_weights_open(long path, long out);

  int tn_weights_describe(long weights, long info);

  int tn_weights_describe_entry(long weights, int index, long entry);

  int tn_weights_metadata(long weights, int index, long key, long value);

  int tn_weights_load(long weights, long name, int device, long out);

  int tn_weights_free(long weights);

  int tn_weights_save(
      long path, long names, long arrays, int arrayCount, long keys, long values, int pairCount);

  int tn_model_load(long path, long weightsPath, int device, long out);

  int tn_model_describe(long model, long info);

  int tn_model_describe_value(long model, int which, int index, long value);

  int tn_model_metadata(long model, int index, long key, long value);

  int tn_model_select(long model, long names, int nameCount, long out);

  int tn_model_parameter(long model, long name, long out);

  int tn_model_set_parameter(long model, long name, long value);

  int tn_model_run(
      long model,
      int flags,
      long inputs,
      int inputCount,
      long parameters,
      int parameterCount,
      long outs,
      int outCount);

  int tn_model_save(long model, long path, long weightsPath, long parameters, int parameterCount);

  int tn_model_free(long model);

  int tn_array_summarize(long array, long summary);

  int tn_export_onnx(long network, long path);

  int tn_monitor_create(long interval, long pattern, int flags, long out);

  int tn_monitor_watch(long monitor, long name, long array);

  int tn_monitor_observe(long monitor, long name, long array);

  int tn_monitor_step(long monitor, long readingCount);

  int tn_monitor_reading(long monitor, int index, long reading);

  int tn_monitor_report(long monitor, long text, long capacity, long length);

  int tn_monitor_free(long monitor);

  int tn_job_join(long info);

  int tn_job_all_reduce(long arrays, int arrayCount, int reduction);

  int tn_job_broadcast(long arrays, int arrayCount, int root);

  int tn_job_all_gather(long array, long out);

  int tn_job_barrier(long label);

  int tn_profile_start();

  int tn_profile_stop();

  int tn_profile_report(long text, long capacity, long length);

  int tn_profile_write_trace(long path);
}

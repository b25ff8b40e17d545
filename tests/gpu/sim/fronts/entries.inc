// The entry points of each library. The core defines each NAME as sim_NAME.

#ifdef SIM_DRIVER
ENTRY(cuInit)
ENTRY(cuDriverGetVersion)
ENTRY(cuGetErrorName)
ENTRY(cuGetErrorString)
ENTRY(cuDeviceGetCount)
ENTRY(cuDeviceGet)
ENTRY(cuDeviceGetName)
ENTRY(cuDeviceGetAttribute)
ENTRY(cuDeviceTotalMem_v2)
ENTRY(cuDevicePrimaryCtxRetain)
ENTRY(cuDevicePrimaryCtxRelease_v2)
ENTRY(cuCtxGetCurrent)
ENTRY(cuCtxSetCurrent)
ENTRY(cuCtxPushCurrent_v2)
ENTRY(cuCtxPopCurrent_v2)
ENTRY(cuCtxSynchronize)
ENTRY(cuMemAlloc_v2)
ENTRY(cuMemFree_v2)
ENTRY(cuMemGetInfo_v2)
ENTRY(cuMemHostAlloc)
ENTRY(cuMemFreeHost)
ENTRY(cuMemcpyHtoDAsync_v2)
ENTRY(cuMemcpyDtoHAsync_v2)
ENTRY(cuMemcpyDtoDAsync_v2)
ENTRY(cuMemcpyPeerAsync)
ENTRY(cuMemsetD8Async)
ENTRY(cuStreamCreate)
ENTRY(cuStreamSynchronize)
ENTRY(cuStreamWaitEvent)
ENTRY(cuStreamDestroy_v2)
ENTRY(cuEventCreate)
ENTRY(cuEventRecord)
ENTRY(cuEventQuery)
ENTRY(cuEventSynchronize)
ENTRY(cuEventDestroy_v2)
ENTRY(cuModuleLoadData)
ENTRY(cuModuleGetFunction)
ENTRY(cuModuleUnload)
ENTRY(cuLaunchKernel)
#endif

#ifdef SIM_CONTROL
ENTRY(tenon_sim_set_fault)
ENTRY(tenon_sim_count)
#endif

#ifdef SIM_CUDART
ENTRY(cudaRuntimeGetVersion)
ENTRY(cudaDriverGetVersion)
#endif

#ifdef SIM_NVRTC
ENTRY(nvrtcVersion)
ENTRY(nvrtcGetErrorString)
ENTRY(nvrtcGetNumSupportedArchs)
ENTRY(nvrtcGetSupportedArchs)
ENTRY(nvrtcCreateProgram)
ENTRY(nvrtcCompileProgram)
ENTRY(nvrtcDestroyProgram)
ENTRY(nvrtcGetProgramLogSize)
ENTRY(nvrtcGetProgramLog)
ENTRY(nvrtcGetCUBINSize)
ENTRY(nvrtcGetCUBIN)
ENTRY(nvrtcGetPTXSize)
ENTRY(nvrtcGetPTX)
#endif

#ifdef SIM_CUBLAS
ENTRY(cublasCreate_v2)
ENTRY(cublasDestroy_v2)
ENTRY(cublasSetStream_v2)
ENTRY(cublasSetMathMode)
ENTRY(cublasGetProperty)
ENTRY(cublasGetCudartVersion)
ENTRY(cublasSgemm_v2)
ENTRY(cublasDgemm_v2)
ENTRY(cublasSgemmStridedBatched)
ENTRY(cublasDgemmStridedBatched)
#endif

#ifdef SIM_CUBLAS_LT
ENTRY(cublasLtCreate)
ENTRY(cublasLtMatmulDescCreate)
ENTRY(cublasLtMatmulDescDestroy)
ENTRY(cublasLtMatmulDescSetAttribute)
ENTRY(cublasLtMatrixLayoutCreate)
ENTRY(cublasLtMatrixLayoutDestroy)
ENTRY(cublasLtMatrixLayoutSetAttribute)
ENTRY(cublasLtMatmulPreferenceCreate)
ENTRY(cublasLtMatmulPreferenceDestroy)
ENTRY(cublasLtMatmulPreferenceSetAttribute)
ENTRY(cublasLtMatmulAlgoGetHeuristic)
ENTRY(cublasLtMatmul)
#endif

#ifdef SIM_CUDNN_VERSIONS
ENTRY_RETURNING(cudnnGetVersion, SIM_VERSION)
ENTRY_RETURNING(cudnnGetCudartVersion, SIM_CUDA)
#endif

#ifdef SIM_CUDNN_9
ENTRY(cudnnGetLastErrorString)
ENTRY(cudnnBackendCreateDescriptor)
ENTRY(cudnnBackendDestroyDescriptor)
ENTRY(cudnnBackendSetAttribute)
ENTRY(cudnnBackendGetAttribute)
ENTRY(cudnnBackendFinalize)
ENTRY(cudnnBackendExecute)
#endif

#ifdef SIM_CUDNN
ENTRY(cudnnGetErrorString)
ENTRY(cudnnCreate)
ENTRY(cudnnDestroy)
ENTRY(cudnnSetStream)
ENTRY(cudnnCreateTensorDescriptor)
ENTRY(cudnnDestroyTensorDescriptor)
ENTRY(cudnnCreateFilterDescriptor)
ENTRY(cudnnDestroyFilterDescriptor)
ENTRY(cudnnCreateConvolutionDescriptor)
ENTRY(cudnnDestroyConvolutionDescriptor)
ENTRY(cudnnSetTensorNdDescriptor)
ENTRY(cudnnSetFilterNdDescriptor)
ENTRY(cudnnSetConvolutionNdDescriptor)
ENTRY(cudnnSetConvolutionGroupCount)
ENTRY(cudnnSetConvolutionMathType)
ENTRY(cudnnGetConvolutionNdForwardOutputDim)
ENTRY(cudnnGetConvolutionForwardAlgorithm_v7)
ENTRY(cudnnGetConvolutionForwardWorkspaceSize)
ENTRY(cudnnConvolutionForward)
ENTRY(cudnnGetConvolutionBackwardDataAlgorithm_v7)
ENTRY(cudnnGetConvolutionBackwardDataWorkspaceSize)
ENTRY(cudnnConvolutionBackwardData)
ENTRY(cudnnGetConvolutionBackwardFilterAlgorithm_v7)
ENTRY(cudnnGetConvolutionBackwardFilterWorkspaceSize)
ENTRY(cudnnConvolutionBackwardFilter)
#endif

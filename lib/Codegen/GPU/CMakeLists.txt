rlx_add_library(RLXCodegenGPU
  AMD.cpp
  AttentionGenerator.cpp
  AttentionHead.cpp
  AxisGenerators.cpp
  GPUBuilder.cpp
  GPUTarget.cpp
  GenerateKernels.cpp
  GroupAttention.cpp
  GroupProduct.cpp
  LibraryMatmul.cpp
  LoopGenerator.cpp
  LowerKernels.cpp
  MatmulGenerator.cpp
  MatrixUnit.cpp
  NVIDIA.cpp
  OutlineKernels.cpp
  RetargetToHost.cpp
  TileLoader.cpp
  TileProduct.cpp
  WarpGroup.cpp
  DEPENDS RLXCodegenCPU)
set_property(SOURCE AMD.cpp PROPERTY COMPILE_DEFINITIONS
  RLX_LLVM_TOOLS_DIR="${LLVM_TOOLS_BINARY_DIR}"
  RLX_SYSTEM_LIBRARY_DIR="/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")

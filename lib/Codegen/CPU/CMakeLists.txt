rlx_add_library(RLXCodegenCPU
  AttentionGenerator.cpp
  AxisGenerators.cpp
  CPUTarget.cpp
  EmitSharedObject.cpp
  ExpandMath.cpp
  ExternalGenerator.cpp
  GenerateKernels.cpp
  HostToLLVM.cpp
  KernelBuilder.cpp
  KernelViews.cpp
  Link.cpp
  LoopGenerator.cpp
  LowerToLLVM.cpp
  MatmulGenerator.cpp
  MatmulTile.cpp
  OutlineTasks.cpp
  PackGenerator.cpp
  PackWeights.cpp
  RuntimeCalls.cpp
  SortGenerator.cpp
  Stage.cpp
  TileTransformGenerator.cpp
  DEPENDS RLXCodegenCommon RLXSupport ${CMAKE_DL_LIBS})
set_property(SOURCE Link.cpp PROPERTY COMPILE_DEFINITIONS
  RLX_LLVM_TOOLS_DIR="${LLVM_TOOLS_BINARY_DIR}")

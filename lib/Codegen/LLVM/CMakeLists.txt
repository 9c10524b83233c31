rlx_add_library(RLXCodegenLLVM
  EmitSharedObject.cpp
  EntryPoint.cpp
  ExpandMath.cpp
  ExpandSeries.cpp
  HostToLLVM.cpp
  Link.cpp
  LowerToLLVM.cpp
  Machine.cpp
  DEPENDS RLXCodegenCommon RLXSupport ${CMAKE_DL_LIBS})
set_property(SOURCE Link.cpp PROPERTY COMPILE_DEFINITIONS
  RLX_LLVM_TOOLS_DIR="${LLVM_TOOLS_BINARY_DIR}")

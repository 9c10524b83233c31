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

rlx_add_library(RLXCodegenCommon
  Bufferize.cpp
  Carries.cpp
  Contraction.cpp
  CreateEntryPoint.cpp
  FormKernels.cpp
  FuseElementwise.cpp
  Grouping.cpp
  HoistWeights.cpp
  InPlace.cpp
  MergeKernels.cpp
  PlanMemory.cpp
  Program.cpp
  SelectFunction.cpp
  DEPENDS RLXDialectUtils RLXExecDialect)

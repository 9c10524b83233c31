rlx_add_library(RLXCompilerDriver
  ArtifactWriter.cpp
  Backends.cpp
  Cache.cpp
  Compiler.cpp
  Opt.cpp
  Pipelines.cpp
  Plan.cpp
  Progress.cpp
  Registration.cpp
  Source.cpp
  TrainingStep.cpp
  DEPENDS RLXCodegenCommon RLXExport RLXLinalgToRLX RLXStableHLOToRLX RLXTorchToRLX RLXTransforms)

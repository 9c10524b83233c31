rlx_add_library(RLXCompilerDriver
  ArtifactWriter.cpp
  Cache.cpp
  Compiler.cpp
  Diagnostics.cpp
  Interpret.cpp
  Pipelines.cpp
  Plan.cpp
  Progress.cpp
  Registration.cpp
  Source.cpp
  TrainingStep.cpp
  DEPENDS RLXCodegenGPU RLXLinalgToRLX RLXStableHLOToRLX RLXToLinalg RLXTorchToRLX RLXTransforms)

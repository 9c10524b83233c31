add_library(RLXRuntimeCore STATIC
  Artifact.cpp
  CallContext.cpp
  Cgroup.cpp
  Chip.cpp
  Cores.cpp
  DeviceContext.cpp
  DeviceMemory.cpp
  DeviceSession.cpp
  Error.cpp
  Executor.cpp
  File.cpp
  FileKind.cpp
  HostCpu.cpp
  Interruption.cpp
  JSON.cpp
  Kernels.cpp
  Literal.cpp
  Loader.cpp
  MappingGuard.cpp
  Memory.cpp
  Npy.cpp
  Parameters.cpp
  Prepared.cpp
  Profile.cpp
  Program.cpp
  Session.cpp
  SharedObject.cpp
  ShortFloat.cpp
  Stage.cpp
  State.cpp
  TensorType.cpp
  ThreadPool.cpp
  Weights.cpp)
target_include_directories(RLXRuntimeCore SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(RLXRuntimeCore
  PUBLIC fmt::fmt-header-only Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_options(RLXRuntimeCore PRIVATE ${RLX_CALLS_GENERATED_CODE})

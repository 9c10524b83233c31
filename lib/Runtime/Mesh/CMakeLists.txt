add_library(RLXRuntimeMesh OBJECT
  Activation.cpp
  Board.cpp
  Caps.cpp
  Collectives.cpp
  Direct/Allocator.cpp
  Direct/Arena.cpp
  Direct/Build.cpp
  Direct/Channels.cpp
  Direct/Command.cpp
  Direct/Submit.cpp
  Direct/Topology.cpp
  Direct/Verify.cpp
  Direct/Window.cpp
  DirectTransport.cpp
  Environment.cpp
  Job.cpp
  JobMessages.cpp
  Mesh.cpp
  MessageTransport.cpp
  Pipeline.cpp
  Stream.cpp
  Training/Checkpoint.cpp
  Training/Safeguards.cpp
  Training/Shard.cpp
  Training/Training.cpp
  Training/TrainSpec.cpp
  WeightReader.cpp
  Worker.cpp)
target_include_directories(RLXRuntimeMesh SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
# Only MPI's C interface is used.
target_compile_definitions(RLXRuntimeMesh PUBLIC OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(RLXRuntimeMesh
  PUBLIC MPI::MPI_C RLXRuntime fmt::fmt-header-only
  PRIVATE nlohmann_json::nlohmann_json)

add_library(RLXMesh SHARED Mesh.cpp Pipeline.cpp Roles.cpp Training.cpp)
target_link_libraries(RLXMesh PUBLIC RLXRuntime PRIVATE RLXRuntimeMesh)
# It ends MPI at exit, and so cannot be unloaded.
target_link_options(RLXMesh PRIVATE ${RLX_LINK_COMPLETELY} LINKER:-z,nodelete)

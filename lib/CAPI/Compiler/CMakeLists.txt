get_property(libraries GLOBAL PROPERTY RLX_COMPILER_LIBRARIES)
add_library(RLXCompiler SHARED Builder.cpp Compiler.cpp Graph.cpp Stages.cpp)
target_link_libraries(RLXCompiler PUBLIC RLXRuntime
  PRIVATE ${libraries} fmt::fmt-header-only)
# These sources call the runtime, which throws.
set_source_files_properties(Builder.cpp Compiler.cpp Graph.cpp Stages.cpp
  PROPERTIES COMPILE_OPTIONS "-O2;-fexceptions")
# LLVM registers global state that cannot be unloaded. The compile cache tells
# builds apart by their ID.
target_link_options(RLXCompiler PRIVATE
  ${RLX_LINK_COMPLETELY} LINKER:-z,nodelete LINKER:--build-id=sha1)

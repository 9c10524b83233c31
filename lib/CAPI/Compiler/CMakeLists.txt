get_property(libraries GLOBAL PROPERTY RLX_COMPILER_LIBRARIES)
add_library(RLXCompilerAPI OBJECT Builder.cpp Compiler.cpp Graph.cpp Stages.cpp)
target_link_libraries(RLXCompilerAPI PRIVATE RLXRuntime ${libraries} fmt::fmt-header-only)
# These sources call the runtime, which throws.
set_source_files_properties(Builder.cpp Compiler.cpp Graph.cpp Stages.cpp
  PROPERTIES COMPILE_OPTIONS "-O2;-fexceptions")
list(APPEND libraries RLXCompilerAPI)

find_package(ZLIB REQUIRED)
find_library(RLX_ZSTD zstd REQUIRED)
set(linker ${RLX_LLD_ELF} ${RLX_LLD_Common} ZLIB::ZLIB ${RLX_ZSTD})
# LLVM registers global state that cannot be unloaded. The compile cache tells
# builds apart by their ID.
set(options ${RLX_LINK_COMPLETELY} LINKER:-z,nodelete LINKER:--build-id=sha1)

add_library(RLXCompiler SHARED)
target_link_libraries(RLXCompiler PUBLIC RLXRuntime PRIVATE ${linker} ${libraries})
target_link_options(RLXCompiler PRIVATE ${options} LINKER:--exclude-libs,ALL)
include(SelfContained)

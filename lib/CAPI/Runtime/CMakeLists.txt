add_library(RLXRuntime SHARED Array.cpp Error.cpp Program.cpp)
target_link_libraries(RLXRuntime PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,RLXRuntimeCore>)
target_include_directories(RLXRuntime INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# Its threads are never stopped, so it cannot be unloaded.
target_link_options(RLXRuntime PRIVATE LINKER:-z,defs LINKER:-z,nodelete)

add_library(RLXRuntime SHARED Array.cpp Error.cpp Program.cpp)
target_link_libraries(RLXRuntime PRIVATE RLXRuntimeDevices)
set_target_properties(RLXRuntime PROPERTIES
  LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,RLXRuntimeCore,RLXRuntimeDevices")
target_include_directories(RLXRuntime INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# Its threads are never stopped, so it cannot be unloaded.
target_link_options(RLXRuntime PRIVATE ${RLX_LINK_COMPLETELY} LINKER:-z,nodelete)

# rlx-compile and rlx-run load the compiler library only when they are given MLIR.
add_library(RLXTool STATIC common/Tool.cpp)
target_include_directories(RLXTool PUBLIC common)
target_link_libraries(RLXTool PUBLIC RLXRuntimeDevices CLI11::CLI11)
target_compile_definitions(RLXTool PRIVATE
  RLX_VERSION="${PROJECT_VERSION}"
  RLX_COMPILER_LIBRARY="${CMAKE_SHARED_LIBRARY_PREFIX}RLXCompiler${CMAKE_SHARED_LIBRARY_SUFFIX}"
  RLX_MESH_LIBRARY="${CMAKE_SHARED_LIBRARY_PREFIX}RLXMesh${CMAKE_SHARED_LIBRARY_SUFFIX}")

set(RLX_TOOLS rlx-run)
if(RLX_BUILD_COMPILER)
  list(APPEND RLX_TOOLS rlx-compile)
  add_executable(rlx-compile rlx-compile/rlx-compile.cpp)
  add_executable(rlx-opt rlx-opt/rlx-opt.cpp)
  target_link_libraries(rlx-opt PRIVATE RLXCompiler)
  install(TARGETS rlx-opt DESTINATION bin)
  target_compile_definitions(RLXTool PRIVATE RLX_HAS_EMULATOR)
endif()
add_executable(rlx-run rlx-run/Flags.cpp rlx-run/MeshRun.cpp rlx-run/Rank.cpp
  rlx-run/Values.cpp rlx-run/Verify.cpp rlx-run/rlx-run.cpp)
target_include_directories(rlx-run SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
if(TARGET RLXMesh)
  add_dependencies(rlx-run RLXMesh)
endif()
foreach(tool IN LISTS RLX_TOOLS)
  install(TARGETS ${tool} DESTINATION bin)
  target_link_libraries(${tool} PRIVATE RLXTool)
  set_target_properties(${tool} PROPERTIES BUILD_RPATH "$ORIGIN/../lib")
  if(TARGET ${RLX_COMPILER})
    add_dependencies(${tool} ${RLX_COMPILER})
  endif()
endforeach()

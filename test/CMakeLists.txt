find_package(GTest REQUIRED)
add_executable(rlx-unit-tests
  CAPI/CompilerTest.cpp
  CAPI/RuntimeTest.cpp
  CAPI/ThreadsTest.cpp
  Runtime/Core/ArtifactTest.cpp
  Runtime/Core/CgroupTest.cpp
  Runtime/Core/FileTest.cpp
  Runtime/Core/LimitsTest.cpp
  Runtime/Core/PreparedTest.cpp
  Runtime/Core/SessionTest.cpp
  Runtime/Core/TensorFormatsTest.cpp
  Runtime/Core/ThreadPoolTest.cpp
  Runtime/Devices/EmulatorTest.cpp)
target_include_directories(rlx-unit-tests PRIVATE .)
target_include_directories(rlx-unit-tests SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(rlx-unit-tests PRIVATE
  GTest::gtest_main RLXRuntime ${RLX_COMPILER} fmt::fmt-header-only)

if(RLX_SANITIZER STREQUAL "thread")
  # That has an operator new, and so does the test that counts allocations.
  target_link_options(rlx-unit-tests PRIVATE -fno-sanitize-link-c++-runtime)
endif()

# The header has to be C as well as C++.
target_sources(rlx-unit-tests PRIVATE CAPI/FromC.c)

add_executable(rlx-graph-tests CAPI/Graphs.c)
target_link_libraries(rlx-graph-tests PRIVATE RLX::Compiler)
target_compile_options(rlx-graph-tests PRIVATE -fsanitize=address -g)
target_link_options(rlx-graph-tests PRIVATE -fsanitize=address)

add_library(RLXWrongPlugin MODULE Conversion/Legalize/WrongPlugin.cpp)
target_link_libraries(RLXWrongPlugin PRIVATE RLX::Dialect)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/backend backend)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/c-api c-api)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/chip chip)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/custom-op custom-op)

add_subdirectory(Runtime/Devices)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_subdirectory(Fuzz)
endif()

if(RLX_SANITIZER STREQUAL "address" AND RLX_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Embed)
  add_executable(python python/Sanitized.c)
  # ASan looks for the C++ library's functions when it starts.
  set_target_properties(python PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(python PRIVATE Python::Python)
endif()

if(TARGET RLXMesh)
  add_executable(rlx-mesh-tests Runtime/Mesh/ChannelsTest.cpp)
  target_include_directories(rlx-mesh-tests PRIVATE .)
  target_compile_definitions(rlx-mesh-tests PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(rlx-mesh-tests PRIVATE
    GTest::gtest_main MPI::MPI_C RLXMesh fmt::fmt-header-only)
  add_executable(rlx-send-in-place Runtime/Mesh/SendInPlace.c)
  target_link_libraries(rlx-send-in-place PRIVATE RLXMesh)
  target_sources(rlx-unit-tests PRIVATE Runtime/Mesh/ProgramTest.cpp)
  target_link_libraries(rlx-unit-tests PRIVATE RLXMesh)
endif()
add_library(RLXTestFaults MODULE Runtime/Mesh/Faults.c)
# Its timer must not lose its code.
target_link_options(RLXTestFaults PRIVATE LINKER:-z,nodelete)
find_package(verilator QUIET)
if(verilator_FOUND)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/board board)
endif()

# build/test/lit is LLVM's own, which is seldom on PATH.
find_program(RLX_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
if(RLX_LIT)
  file(CREATE_LINK ${RLX_LIT} ${CMAKE_CURRENT_BINARY_DIR}/lit SYMBOLIC)
endif()
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

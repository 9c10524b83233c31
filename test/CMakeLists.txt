find_package(GTest REQUIRED)
add_executable(rlx-unit-tests
  CAPI/CompilerTest.cpp
  CAPI/RuntimeTest.cpp
  Runtime/ArtifactTest.cpp
  Runtime/SessionTest.cpp
  Runtime/TensorFormatsTest.cpp
  Runtime/ThreadPoolTest.cpp)
target_include_directories(rlx-unit-tests PRIVATE .)
target_link_libraries(rlx-unit-tests PRIVATE
  GTest::gtest_main RLXCompiler fmt::fmt-header-only)

# The header has to be C as well as C++.
target_sources(rlx-unit-tests PRIVATE CAPI/FromC.c)

add_executable(rlx-graph-tests CAPI/Graphs.c)
target_link_libraries(rlx-graph-tests PRIVATE RLX::Compiler)
target_compile_options(rlx-graph-tests PRIVATE -fsanitize=address -g)
target_link_options(rlx-graph-tests PRIVATE -fsanitize=address)

add_library(RLXWrongPlugin MODULE Conversion/Legalize/WrongPlugin.cpp)
target_link_libraries(RLXWrongPlugin PRIVATE RLX::Dialect)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/c-api c-api)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/custom-op custom-op)

# build/test/lit is LLVM's own, which is seldom on PATH.
find_program(RLX_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
if(RLX_LIT)
  file(CREATE_LINK ${RLX_LIT} ${CMAKE_CURRENT_BINARY_DIR}/lit SYMBOLIC)
endif()
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

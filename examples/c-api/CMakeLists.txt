# A project of its own, in plain C. See docs/embedding.md.
cmake_minimum_required(VERSION 3.25)
project(RLXCExample LANGUAGES C)

if(NOT TARGET RLX::Runtime)
  find_package(RLX REQUIRED CONFIG)
endif()

add_executable(example-run run.c)
target_link_libraries(example-run PRIVATE RLX::Runtime)

add_executable(example-generate generate.c)
target_link_libraries(example-generate PRIVATE RLX::Runtime)

add_executable(example-graph graph.c)
target_link_libraries(example-graph PRIVATE RLX::Compiler)

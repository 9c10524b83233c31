# A project of its own, which needs only a build of RLX. See README.md.
cmake_minimum_required(VERSION 3.25)
project(RLXCustomOpExample LANGUAGES C CXX)

if(NOT TARGET RLX::Dialect)
  find_package(RLX REQUIRED CONFIG)
endif()

add_library(ExamplePlugin MODULE Plugin.cpp)
target_link_libraries(ExamplePlugin PRIVATE RLX::Dialect)

add_library(ExampleKernels MODULE Kernels.c)
target_link_libraries(ExampleKernels PRIVATE RLX::Kernels)

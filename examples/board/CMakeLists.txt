cmake_minimum_required(VERSION 3.25)
project(RLXBoardExample LANGUAGES CXX)

if(NOT TARGET RLX::Kernels)
  find_package(RLX REQUIRED CONFIG)
endif()
find_package(verilator REQUIRED)
find_package(Threads REQUIRED)

# Apart, so that the driver's warnings are not turned on for generated code.
add_library(DenseReluCircuit STATIC)
verilate(DenseReluCircuit SOURCES dense_relu.v PREFIX Vdense_relu)
set_target_properties(DenseReluCircuit PROPERTIES POSITION_INDEPENDENT_CODE ON SYSTEM ON)
target_compile_options(DenseReluCircuit PRIVATE -w)

add_library(DenseReluBoard MODULE Driver.cpp)
target_compile_features(DenseReluBoard PRIVATE cxx_std_20)
target_link_libraries(DenseReluBoard PRIVATE DenseReluCircuit RLX::Kernels Threads::Threads)

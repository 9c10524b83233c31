rlx_add_library(RLXCodegenCPU
  Backend.cpp
  CPUTarget.cpp
  GenerateKernels.cpp
  Kernels/AttentionGenerator.cpp
  Kernels/AxisGenerators.cpp
  Kernels/BlockGenerator.cpp
  Kernels/CPUBuilder.cpp
  Kernels/DotGenerator.cpp
  Kernels/LoopGenerator.cpp
  Kernels/LoopSchedule.cpp
  Kernels/MatmulGenerator.cpp
  Kernels/MatmulSchedule.cpp
  Kernels/PackGenerator.cpp
  Kernels/ProductGenerator.cpp
  Kernels/QueryGenerator.cpp
  Kernels/RoutineGenerator.cpp
  Kernels/RowGenerator.cpp
  Kernels/SortGenerator.cpp
  Kernels/TileTransformGenerator.cpp
  MicroKernels/DepthGroup.cpp
  MicroKernels/MatmulTile.cpp
  OutlineTasks.cpp
  PackWeights.cpp
  Prepare/ChooseConvolutions.cpp
  Prepare/Winograd.cpp
  ScheduleKernels.cpp
  DEPENDS RLXCodegenLLVM RLXToLinalg RLXTransforms)

# The routines are bitcode, so LLVM's own Clang compiles them, whatever compiles
# the rest.
find_program(RLX_BITCODE_COMPILER clang++ PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
find_program(RLX_BITCODE_COMPILER clang++-${LLVM_VERSION_MAJOR} REQUIRED)
set(source ${CMAKE_CURRENT_SOURCE_DIR}/Routines/Routines.cpp)
set(quiet -Wno-c++23-lambda-attributes -Wno-psabi)
foreach(bytes 16 32 64)
  set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/Routines${bytes}.bc)
  add_custom_command(OUTPUT ${bitcode}
    COMMAND ${RLX_BITCODE_COMPILER} -std=c++20 -O2 -fPIC -emit-llvm -c
      -fno-exceptions -fno-math-errno -fno-stack-protector -fno-strict-aliasing
      -fno-unroll-loops -fno-vectorize -fno-slp-vectorize ${quiet}
      -DRLX_VECTOR_BYTES=${bytes} -I${PROJECT_SOURCE_DIR}/include
      -MD -MF ${bitcode}.d ${source} -o ${bitcode}
    DEPENDS ${source} DEPFILE ${bitcode}.d)
  list(APPEND bitcodes ${bitcode})
endforeach()
set_source_files_properties(Kernels/RoutineGenerator.cpp PROPERTIES
  OBJECT_DEPENDS "${bitcodes}"
  COMPILE_DEFINITIONS RLX_BITCODE_DIR="${CMAKE_CURRENT_BINARY_DIR}")

# Nothing links this. It tells clang-tidy and editors how to read the file.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_library(RLXRoutinesForTools OBJECT ${source})
  target_compile_definitions(RLXRoutinesForTools PRIVATE RLX_VECTOR_BYTES=16)
  target_compile_options(RLXRoutinesForTools PRIVATE -O0 ${quiet})
endif()

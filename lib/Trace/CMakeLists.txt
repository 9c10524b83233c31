# What each op takes comes from its definition, so a new op needs nothing here.
set(generator ${PROJECT_SOURCE_DIR}/cmake/generate_op_bindings.py)
set(include ${PROJECT_SOURCE_DIR}/include)
file(GLOB definitions CONFIGURE_DEPENDS ${include}/rlx/Dialect/RLX/IR/*.td)
add_custom_command(OUTPUT OpSchemas.inc ${PROJECT_BINARY_DIR}/ops.py
  COMMAND llvm-tblgen --dump-json -I${include} -I${MLIR_INCLUDE_DIRS}
    ${include}/rlx/Dialect/RLX/IR/RLXOps.td -o ops.json
  COMMAND Python::Interpreter ${generator}
    ops.json OpSchemas.inc ${PROJECT_BINARY_DIR}/ops.py
  DEPENDS ${generator} ${definitions})

rlx_add_library(RLXTrace Arguments.cpp OpSchemas.inc Schema.cpp Trace.cpp
  DEPENDS RLXLegalize RLXSupport RLXTransforms)
target_include_directories(RLXTrace SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

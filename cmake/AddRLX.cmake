# Helpers for the parts of RLX that are built on MLIR. The runtime uses none.

add_custom_target(RLXGeneratedHeaders)
add_custom_target(RLXReference ALL)

# NDEBUG changes the layout of some of LLVM's classes.
set(RLX_MATCH_LLVM_ASSERTIONS
  "$<IF:$<BOOL:${LLVM_ENABLE_ASSERTIONS}>,-UNDEBUG,-DNDEBUG>")

# What everything that includes MLIR is compiled and linked with.
add_library(RLXUsesMLIR INTERFACE)
target_include_directories(RLXUsesMLIR SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/include)
# Nearly all compile time is spent inside the MLIR and LLVM libraries, so -O1
# costs users nothing and shortens the build.
target_compile_options(RLXUsesMLIR INTERFACE -O1 -fno-exceptions
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>"
  "$<$<CXX_COMPILER_ID:Clang>:-fpch-instantiate-templates>"
  ${RLX_MATCH_LLVM_ASSERTIONS})
target_link_libraries(RLXUsesMLIR INTERFACE MLIR LLVM)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(RLXPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(RLXPrecompiled PRIVATE RLXUsesMLIR)
add_dependencies(RLXPrecompiled RLXGeneratedHeaders)
target_precompile_headers(RLXPrecompiled PRIVATE
  ${CMAKE_CURRENT_LIST_DIR}/Precompiled.h)

# rlx_add_library(<name> <source>... [DEPENDS <library>...])
#
# Adds one folder of the compiler. All of them end up in libRLXCompiler.so.
function(rlx_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" DEPENDS)
  add_library(${name} OBJECT ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC RLXUsesMLIR ${ARG_DEPENDS})
  target_precompile_headers(${name} REUSE_FROM RLXPrecompiled)
  add_dependencies(${name} RLXGeneratedHeaders)
  set_property(GLOBAL APPEND PROPERTY RLX_COMPILER_LIBRARIES ${name})
endfunction()

# Runs mlir-tblgen on `source`. Each further argument is a string of an output
# file and its flags. The outputs become part of `parent`.
function(rlx_tablegen parent source)
  set(LLVM_TARGET_DEFINITIONS ${source})
  foreach(job IN LISTS ARGN)
    separate_arguments(job)
    mlir_tablegen(${job} -I${MLIR_INCLUDE_DIRS})
  endforeach()
  string(MAKE_C_IDENTIFIER "${parent}_${source}" target)
  add_custom_target(${target} DEPENDS ${TABLEGEN_OUTPUT})
  add_dependencies(${parent} ${target})
endfunction()

# rlx_generate_dialect(<folder> <Name> <dialect> [ENUMS] [ATTRS] [TYPES])
#
# Generates the headers of the dialect whose ops are in <folder>/<Name>Ops.td.
function(rlx_generate_dialect folder name dialect)
  cmake_parse_arguments(PARSE_ARGV 3 ARG "ENUMS;ATTRS;TYPES" "" "")
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  set(stem ${folder}/${name})
  set(jobs
    "${stem}Dialect.h.inc -gen-dialect-decls -dialect=${dialect}"
    "${stem}Dialect.cpp.inc -gen-dialect-defs -dialect=${dialect}"
    "${stem}Ops.h.inc -gen-op-decls"
    "${stem}Ops.cpp.inc -gen-op-defs")
  if(ARG_ENUMS)
    list(APPEND jobs
      "${stem}Enums.h.inc -gen-enum-decls"
      "${stem}Enums.cpp.inc -gen-enum-defs")
  endif()
  if(ARG_ATTRS)
    list(APPEND jobs
      "${stem}Attrs.h.inc -gen-attrdef-decls -attrdefs-dialect=${dialect}"
      "${stem}Attrs.cpp.inc -gen-attrdef-defs -attrdefs-dialect=${dialect}")
  endif()
  if(ARG_TYPES)
    list(APPEND jobs
      "${stem}Types.h.inc -gen-typedef-decls -typedefs-dialect=${dialect}"
      "${stem}Types.cpp.inc -gen-typedef-defs -typedefs-dialect=${dialect}")
  endif()
  rlx_tablegen(RLXGeneratedHeaders ${stem}Ops.td ${jobs})
endfunction()

# Generates the header of the passes in <folder>/Passes.td.
function(rlx_generate_passes folder group)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  rlx_tablegen(RLXGeneratedHeaders ${folder}/Passes.td
    "${folder}/Passes.h.inc -gen-pass-decls -name=${group}")
  rlx_tablegen(RLXReference ${folder}/Passes.td
    "${folder}/Passes.md -gen-pass-doc")
endfunction()

# What `find_package(RLX CONFIG)` gives, in the build folder and once installed:
#
#   RLX::Runtime   rlx-c/Runtime.h, which needs no LLVM
#   RLX::Compiler  rlx-c/Compiler.h and rlx-c/Graph.h as well
#   RLX::Mesh      rlx-c/Mesh.h, if RLX was built with MPI
#   RLX::Kernels   rlx-c/Kernels.h, Board.h and Device.h, which link to nothing
#   RLX::Dialect   the C++ headers and MLIR, for a tool or a plugin

add_library(RLXKernels INTERFACE)
target_include_directories(RLXKernels INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

foreach(name Compiler Kernels Mesh Runtime)
  if(TARGET RLX${name})
    set_target_properties(RLX${name} PROPERTIES EXPORT_NAME ${name})
    add_library(RLX::${name} ALIAS RLX${name})
    install(TARGETS RLX${name} EXPORT RLXTargets
      DESTINATION lib INCLUDES DESTINATION include)
  endif()
endforeach()
install(DIRECTORY include/rlx-c DESTINATION include)
set(exports RLXTargets)

if(RLX_BUILD_COMPILER)
  add_library(RLXDialectAPI INTERFACE)
  target_compile_features(RLXDialectAPI INTERFACE cxx_std_20)
  target_compile_options(RLXDialectAPI INTERFACE ${RLX_MATCH_LLVM_ASSERTIONS})
  target_include_directories(RLXDialectAPI SYSTEM INTERFACE
    ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS}
    $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
  target_link_libraries(RLXDialectAPI INTERFACE RLXCompiler MLIR LLVM)
  set_target_properties(RLXDialectAPI PROPERTIES EXPORT_NAME Dialect)
  add_library(RLX::Dialect ALIAS RLXDialectAPI)
  install(TARGETS RLXDialectAPI EXPORT RLXDialectTargets)
  install(DIRECTORY include/rlx ${PROJECT_BINARY_DIR}/include/rlx DESTINATION include
    FILES_MATCHING PATTERN *.h PATTERN *.h.inc PATTERN *.td
    PATTERN CMakeFiles EXCLUDE)
  list(APPEND exports RLXDialectTargets)
endif()

foreach(targets IN LISTS exports)
  export(EXPORT ${targets} NAMESPACE RLX:: FILE ${targets}.cmake)
  install(EXPORT ${targets} NAMESPACE RLX:: DESTINATION lib/cmake/RLX)
endforeach()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(RLXConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
configure_file(cmake/RLXConfig.cmake.in RLXConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/RLXConfig.cmake
  ${PROJECT_BINARY_DIR}/RLXConfigVersion.cmake DESTINATION lib/cmake/RLX)

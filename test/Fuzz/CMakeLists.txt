# One libFuzzer program for each parser. Every build has them, so that the tests
# can run their seeds, but only that of the preset `asan` guides them by coverage.

function(add_fuzzer name source)
  add_executable(fuzz-${name} ${source})
  target_link_libraries(fuzz-${name} PRIVATE ${ARGN})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz-${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
endfunction()

add_fuzzer(artifact Artifact.cpp RLXRuntimeCore)
target_include_directories(fuzz-artifact SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
add_fuzzer(literal Literal.cpp RLXRuntimeCore)
add_fuzzer(npy Npy.cpp RLXRuntimeCore)
add_fuzzer(safetensors Safetensors.cpp RLXRuntimeCore)
if(TARGET RLXMesh)
  add_fuzzer(commands Commands.cpp RLXMesh fmt::fmt-header-only)
  add_fuzzer(job Job.cpp RLXMesh fmt::fmt-header-only)
  target_include_directories(fuzz-job PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  add_fuzzer(messages Messages.cpp RLXMesh MPI::MPI_C fmt::fmt-header-only)
  target_compile_definitions(fuzz-messages PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endif()

# The two dialects differ only in their seeds.
add_library(RLXFuzzImport OBJECT Import.cpp MutateTokens.cpp)
target_link_libraries(RLXFuzzImport PUBLIC RLX::Dialect)
target_compile_options(RLXFuzzImport PRIVATE -O1)
add_fuzzer(stablehlo "" RLXFuzzImport)
add_fuzzer(torch "" RLXFuzzImport)
add_fuzzer(target Target.cpp RLX::Dialect)

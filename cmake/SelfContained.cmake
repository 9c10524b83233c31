# The compiler library for the wheel, from the same objects as the usual one. It
# has the parts of LLVM and MLIR that it uses inside it, and shows only its C
# API. So it needs neither, and can share a process with others' copies of both.

# LLD and MLIR start every target that LLVM was built with. These definitions
# keep the unused ones from being linked, and likewise Polly, which is for LTO.
set(unused ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM unused AArch64 AMDGPU NVPTX X86)
set(definitions "extern const bool kIsSelfContained = true;\n")
foreach(target IN LISTS unused)
  foreach(part AsmParser AsmPrinter Target TargetInfo TargetMC)
    string(APPEND definitions "void LLVMInitialize${target}${part}() {}\n")
  endforeach()
endforeach()
set(folder ${PROJECT_BINARY_DIR}/self-contained)
file(CONFIGURE OUTPUT ${folder}/Unused.cpp CONTENT
  "extern \"C\" {\n${definitions}}\nvoid getPollyPluginInfo() { __builtin_trap(); }\n")
file(CONFIGURE OUTPUT ${folder}/exports CONTENT
  "{ global: rlx[A-Z]*; extern \"C++\" { mlir::rlx::runOpt*; }; local: *; };\n")

# The linker takes from an archive only what is used.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libLLVM*.a ${LLVM_LIBRARY_DIR}/libMLIR*.a)
list(TRANSFORM libraries REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(RLXSelfContained SHARED EXCLUDE_FROM_ALL ${folder}/Unused.cpp ${objects})
target_link_libraries(RLXSelfContained PRIVATE RLXRuntime ${archives} ${linker})
target_link_options(RLXSelfContained PRIVATE ${options} -fuse-ld=lld -s
  LINKER:--gc-sections LINKER:--version-script=${folder}/exports)
set_target_properties(RLXSelfContained PROPERTIES
  OUTPUT_NAME RLXCompiler LIBRARY_OUTPUT_DIRECTORY ${folder} EXPORT_COMPILE_COMMANDS OFF)
install(TARGETS RLXSelfContained DESTINATION rlx/lib COMPONENT SelfContained EXCLUDE_FROM_ALL)

# What the presets `asan` and `tsan` choose. docs/developing.md says how to run them.

set(RLX_SANITIZER "" CACHE STRING
  "`address`, which is with UBSan and coverage for the fuzzers, or `thread`")
set(RLX_COMPILER RLXCompiler CACHE STRING
  "The compiler library for the tools and the tests, which may be another build's file")

# A sanitizer's runtime is in the program, and so undefined in each library.
set(RLX_LINK_COMPLETELY LINKER:-z,defs)
if(RLX_SANITIZER)
  set(RLX_LINK_COMPLETELY "")
endif()

if(RLX_SANITIZER STREQUAL "address")
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link
    -fno-sanitize-recover=all -fno-sanitize-coverage=stack-depth,indirect-calls
    -fno-omit-frame-pointer -gline-tables-only)
  add_link_options(-fsanitize=address,undefined)
  # This check reads the bytes before a function, and generated code has none.
  set(RLX_CALLS_GENERATED_CODE -fno-sanitize=function)
elseif(RLX_SANITIZER STREQUAL "thread")
  add_compile_options(-fsanitize=thread -gline-tables-only)
  add_link_options(-fsanitize=thread)
elseif(RLX_SANITIZER)
  message(FATAL_ERROR "RLX_SANITIZER is `address` or `thread`, not `${RLX_SANITIZER}`")
endif()

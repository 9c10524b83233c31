# pip runs no preset and no script, so what makes their build fast is chosen
# here: clang, lld and ccache, each where it is installed and nothing else is
# asked for.
if(NOT SKBUILD)
  return()
endif()

find_program(RLX_CLANG clang-22)
find_program(RLX_CLANGXX clang++-22)
if(RLX_CLANG AND RLX_CLANGXX AND NOT CMAKE_CXX_COMPILER
   AND NOT "$ENV{CXX}" MATCHES "^/|clang|-[0-9]")
  set(CMAKE_C_COMPILER ${RLX_CLANG})
  set(CMAKE_CXX_COMPILER ${RLX_CLANGXX})
  add_link_options(-fuse-ld=lld)
endif()

find_program(RLX_CCACHE ccache)
if(RLX_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR}
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    ${RLX_CCACHE})
endif()

# The component `Python` is the package `rlx`, with the tools and the libraries
# in its own bin/ and lib/.

add_subdirectory(native)
add_dependencies(rlx-python rlx-compile rlx-opt rlx-run)

set(component COMPONENT Python EXCLUDE_FROM_ALL)
foreach(name Runtime Compiler Mesh)
  if(TARGET RLX${name})
    install(TARGETS RLX${name} DESTINATION rlx/lib ${component})
  endif()
endforeach()
install(TARGETS rlx-compile rlx-opt rlx-run DESTINATION rlx/bin ${component})
install(FILES ${PROJECT_BINARY_DIR}/ops.py DESTINATION rlx ${component})
install(DIRECTORY rlx DESTINATION . ${component} PATTERN __pycache__ EXCLUDE)
